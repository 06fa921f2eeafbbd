#include "services/certificates/workloads.h"

#include "absl/status/status_macros.h"
#include "absl/strings/str_cat.h"
#include "libs/engine/problem.h"
#include "libs/engine/readiness.h"
#include "services/certificates/refusal.h"

namespace trimtab::certificates {
namespace {

// On a pod template, followed by the Certificate's name. It outlives a release.
constexpr char kContentAnnotationPrefix[] = "certificate.trimtab.io/";

}  // namespace

Workloads::Workloads(const Context& context, const json::Value& certificate,
                     const Placement& placement, const std::stop_token& stop)
    : certificate_(engine::ObjectId::Of(certificate)),
      placement_(placement),
      as_account_{.name = kCertificatesController,
                  .account = {certificate_.ns, placement.account}},
      writer_(context.host.gateway(), as_account_, context.host.leading(),
              stop) {}

absl::StatusOr<json::Value> Workloads::Read(const Workload& workload) {
  // Without an account, the gateway would act as the service.
  if (placement_.account.empty())
    return absl::InvalidArgumentError(
        "restart and perPod need a serviceAccountName");
  auto object = writer_.Read(workload.kind,
                             {workload.kind, certificate_.ns, workload.name});
  if (absl::IsPermissionDenied(object.status()))
    return Refusal("Forbidden", object.status().message());
  return object;
}

absl::StatusOr<std::string> Workloads::Roll(const json::Value& workload,
                                            const std::string& content) {
  const std::string name = engine::ObjectId::Of(workload).ToString();
  const std::string annotation =
      kContentAnnotationPrefix + engine::ParentLabel(certificate_.name);
  const json::Path path = {"spec", "template", "metadata", "annotations",
                           annotation};
  if (json::StringAt(workload, path) != content) {
    json::Value patch;
    json::Ensure(patch, path) = content;
    engine::Order order =
        engine::Order::On(workload, cluster::api::Write::VERB_MERGE_PATCH,
                          patch, nullptr, "restart");
    // Its status changes too often to wait for a quiet moment.
    order.write.mutable_preconditions()->clear_resource_version();
    ABSL_RETURN_IF_ERROR(writer_.Send(order).status());
  } else if (engine::IsReady(workload, true) &&
             json::IntAt(workload, {"status", "terminatingReplicas"}) == 0) {
    return "";
  }
  return name + " is rolling out";
}

absl::Status Workloads::Restart(const std::string& content,
                                ReconcileResponse& reply) {
  if (placement_.restart.empty()) return absl::OkStatus();
  if (content.empty()) {
    engine::AddCondition(reply, kRolledOutCondition, false, "RollingOut",
                         "the Secret is being updated");
    return absl::OkStatus();
  }
  std::vector<std::string> pending;
  std::vector<std::string> missing;
  bool failed = false;
  for (const Workload& workload : placement_.restart) {
    const absl::StatusOr<json::Value> object = Read(workload);
    if (object.ok() && object->is_null()) {
      missing.push_back(absl::StrCat(workload.kind.kind, " ", workload.name,
                                     " does not exist"));
      continue;
    }
    const absl::StatusOr<std::string> waiting =
        object.ok() ? Roll(*object, content) : object.status();
    if (!waiting.ok()) {
      if (engine::IsTransient(waiting.status()))
        return absl::UnavailableError(waiting.status().message());
      pending.emplace_back(waiting.status().message());
      failed = true;
    } else if (!waiting->empty()) {
      pending.push_back(*waiting);
    }
  }
  if (failed) engine::RequeueAfter(reply, kRightsRetry);
  if (!pending.empty()) {
    engine::AddCondition(reply, kRolledOutCondition, false,
                         failed ? "RestartFailed" : "RollingOut",
                         engine::Summarize(pending));
  } else if (!missing.empty()) {
    engine::AddCondition(reply, kRolledOutCondition, false, "WorkloadNotFound",
                         engine::Summarize(missing));
    reply.mutable_conditions()->rbegin()->set_status(
        engine::v1::Condition::STATUS_UNSPECIFIED);
  } else {
    engine::AddCondition(reply, kRolledOutCondition, true, "RolledOut",
                         "Every workload runs with the Secret as it is.");
  }
  return absl::OkStatus();
}

}  // namespace trimtab::certificates
