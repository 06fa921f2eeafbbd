#include "integration_tests/rig/built_in.h"

#include <algorithm>
#include <random>

#include "absl/log/check.h"
#include "integration_tests/rig/backup.h"
#include "libs/engine/readiness.h"
#include "libs/engine/status.h"
#include "libs/os/file.h"

namespace trimtab::rig {

web::Response Http(const std::string& method, const std::string& url,
                   const std::string& body, const std::string& content_type) {
  return web::Client()
      .Send({.origins = {url}},
            {.method = method,
             .url = url,
             .headers = {{"Content-Type", content_type}},
             .body = body},
            {})
      .value_or(web::Response());
}

std::string Serve(const std::string& name, std::vector<std::string> arguments) {
  std::string url = "http://" + AddressOf(name);
  if (TheFolder().Find(name).Running()) return url;
  arguments.insert(
      arguments.begin(),
      {"python",
       absl::StrCat(TheSuite().root(), "/integration_tests/rig/", name, ".py"),
       AddressOf(name)});
  CHECK_OK(TheFolder().Start(name, {std::move(arguments)}));
  CHECK_OK(TheFolder().Await(name, [&] {
    return Http("GET", url + "/control").ok()
               ? absl::OkStatus()
               : absl::UnavailableError("it does not answer");
  }));
  return url;
}

std::string Profile(const std::string& name) {
  return os::ReadFile(
             absl::StrCat(TheSuite().root(), "/profiles/", name, ".yaml"))
      .value();
}

void PlayKubernetes(const Corner& corner) {
  const auto first = [](const json::Value& workload) {
    return json::ArrayAt(workload, {"spec", "template", "spec", "containers"})
        .at(0);
  };
  for (const json::Value& deployment : corner.List("Deployment")) {
    const int64_t generation =
        json::IntAt(deployment, {"metadata", "generation"});
    if (json::IntAt(deployment, {"status", "observedGeneration"}) == generation)
      continue;
    const std::string image(json::StringAt(first(deployment), {"image"}));
    const int64_t size = json::IntAt(deployment, {"spec", "replicas"});
    const int64_t up = image == "slow" || image == "bad" ? 0 : size;
    // It may have gone meanwhile.
    api::Write write = corner.WriteOf(
        api::Write::VERB_MERGE_PATCH,
        "Deployment/" + engine::ObjectId::Of(deployment).name,
        absl::StrCat(
            "{status: {observedGeneration: ", generation, ", replicas: ", size,
            ", updatedReplicas: ", size, ", readyReplicas: ", up,
            ", availableReplicas: ", up, ", conditions: [{type: Progressing, ",
            image == "bad" ? "status: 'False', reason: ProgressDeadlineExceeded"
                           : "status: 'True'",
            "}]}}"));
    write.set_subresource("status");
    write.mutable_preconditions()->set_resource_version(
        json::StringAt(deployment, {"metadata", "resourceVersion"}));
    Corner::Send(Admin(), write).IgnoreError();
  }
  for (const json::Value& job : corner.List("Job")) {
    const std::vector<std::string> command =
        json::StringsAt(first(job), {"command"});
    if (json::ArrayAt(job, {"status", "conditions"}).empty() &&
        command.size() == 1 && (command[0] == "true" || command[0] == "false"))
      EndJob(corner, engine::ObjectId::Of(job).name, command[0] == "true");
  }
}

void EndJob(const Corner& corner, const std::string& name, bool success,
            const std::string& reason) {
  const std::string now = "'" + engine::Timestamp(absl::Now()) + "'";
  const std::string rest = absl::StrCat(", status: 'True', reason: '", reason,
                                        "', lastTransitionTime: ", now, "}");
  const auto write = [&](bool announced) {
    const std::string first = absl::StrCat(
        "{type: ", success ? "SuccessCriteriaMet" : "FailureTarget", rest,
        ", ");
    api::Write patch = corner.WriteOf(
        api::Write::VERB_MERGE_PATCH, "Job/" + name,
        absl::StrCat("{status: {startTime: ", now,
                     success ? ", completionTime: " + now : "",
                     ", conditions: [", announced ? first : "",
                     "{type: ", success ? "Complete" : "Failed", rest, "]}}"));
    patch.set_subresource("status");
    return Corner::Send(Admin(), patch).status();
  };
  // Kubernetes 1.30 refuses the first condition, which later ones demand.
  if (!write(true).ok()) ASSERT_OK(write(false));
}

BuiltInTest::BuiltInTest() {
  Apply("{kind: ServiceAccount, metadata: {name: robot}}");
  for (const char* role :
       {"builds", "external-entities", "image-streams", "rollouts"}) {
    Apply(absl::StrCat("{kind: RoleBinding, metadata: {name: ", role,
                       "}, roleRef: {kind: ClusterRole, name: trimtab-for-",
                       role,
                       "}, subjects: [{kind: ServiceAccount, name: robot}]}"));
  }
}

void BuiltInTest::ExpectSilence(
    const std::vector<std::string>& controllers) const {
  // Twice, since one may set another off.
  for (int round = 0; round < 2; ++round) {
    for (const std::string& each : controllers) AwaitRest(each);
  }
  const Audit audit;
  StartService({"orchestrator"});
  for (const std::string& each : controllers) AwaitRest(each);
  EXPECT_THAT(audit.Writes(), ::testing::IsEmpty());
}

void BuiltInTest::Restore(const std::vector<std::string>& kinds,
                          const std::vector<std::string>& controllers) const {
  KillLeader("orchestrator");
  std::vector<json::Value> backup;
  for (const std::string& kind : kinds) {
    for (const json::Value& object : List(kind))
      backup.push_back(Exported(object));
  }
  const auto reference = [](const json::Value& it) {
    return engine::Kind::Of(it).kind + "/" + engine::ObjectId::Of(it).name;
  };
  for (const json::Value& object : backup)
    Patch(reference(object),
          "{metadata: {finalizers: null, ownerReferences: null}}");
  for (const json::Value& object : backup) Delete(reference(object));
  StartService({"orchestrator"});
  std::ranges::shuffle(backup, std::mt19937(Seed()));
  for (const json::Value& object : backup) {
    // Such a tool leaves alone what is there already.
    if (!Exists(reference(object)))
      Send(Admin(), WriteOf(api::Write::VERB_CREATE, reference(object),
                            json::Serialize(object)))
          .IgnoreError();
    ASSERT_TRUE(Exists(reference(object)));
    for (const std::string& each : controllers) AwaitRest(each);
  }
}

}  // namespace trimtab::rig
