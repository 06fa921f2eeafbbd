// What hooks do to requests, through the real API server.
#include "integration_tests/rig/admission.h"

#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "integration_tests/rig/audit.h"
#include "libs/json/random_values.h"
#include "libs/os/file.h"
#include "libs/sandbox/example.h"

namespace trimtab::rig {
namespace {

using review::ReviewRequest;
using ::testing::AllOf;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;
using ::testing::Not;
using ::testing::SizeIs;
using ::testing::StartsWith;
using Code = absl::StatusCode;

[[maybe_unused]] const bool kEnrolled = UseTheCertificateService();

constexpr char kWidgets[] =
    "rules: [{apiGroups: [test.trimtab.io], resources: [widgets]}]";

json::Value ObjectOf(const ReviewRequest& request) {
  return json::Parse(request.object()).value_or(nullptr);
}

review::ReviewResponse RequireTeam(const ReviewRequest& request) {
  if (json::At(ObjectOf(request), {"metadata", "labels", "team"}).is_string())
    return Allow();
  review::ReviewResponse reply = Deny("it needs a team");
  review::Cause& cause = *reply.add_causes();
  cause.set_field("metadata.labels.team");
  cause.set_message("is missing");
  reply.add_warnings("ask\nthe platform team");
  return reply;
}

review::ReviewResponse Stamp(const ReviewRequest& request) {
  json::Value object = ObjectOf(request);
  json::Ensure(object, {"metadata", "labels", "example.com/stamp"}) = "yes";
  return Allow(object);
}

class AdmissionTest : public AdmissionFixture {
 protected:
  static void SetUpTestSuite() {
    StartCertificates();
    StartService({"gateway"});
    StartService({"admission"});
    ASSERT_OK(TheSuite().plane().Apply(
        "{apiVersion: v1, kind: Namespace, metadata: {name: handlers}}"));
  }

  std::string Trimtab(std::vector<std::string> arguments) const {
    arguments.insert(arguments.begin(), {"admission", "-n", name_});
    return TrimtabAsAdmin(std::move(arguments));
  }

  double Reviews(const std::string& result) const {
    return Metric("admission",
                  absl::StrCat("trimtab_admission_reviews_total{hook=\"", name_,
                               "\",result=\"", result, "\"}"));
  }
};

TEST_F(AdmissionTest, AHookIsInForceOnceItIsReadyAndGoesWithItsRegistration) {
  const ScriptedHandler handler(name_, RequireTeam);
  ReadyHook(name_);
  EXPECT_THAT(Kubectl({"create", "configmap", "bad"}),
              AllOf(HasSubstr("denied the request: it needs a team; "
                              "metadata.labels.team: is missing"),
                    HasSubstr("Warning: ask the platform team")));
  ASSERT_OK(Submit("ConfigMap/good", "{metadata: {labels: {team: a}}}"));
  ASSERT_OK(Submit("ConfigMap/good", "{metadata: {labels: {team: b}}}"));
  ASSERT_OK(Submit("ConfigMap/default/$N"));
  const ReviewRequest last = handler.requests().back();
  EXPECT_EQ(
      absl::StrCat(last.hook(), " ", last.operation(), " ", last.api_version(),
                   " ", last.kind(), " ", last.resource(), " ",
                   last.namespace_(), "/", last.name(), " ", last.user().name(),
                   " ", last.user().groups(0), " ", last.dry_run()),
      absl::StrReplaceAll(
          "$N UPDATE v1 ConfigMap configmaps $N/good admin system:masters 0",
          {{"$N", name_}}));
  EXPECT_THAT(last.old_object(), HasSubstr(R"("team":"a")"));
  EXPECT_EQ(Reviews("denied"), 1);

  ReadyHook(
      name_,
      R"({objectSelector: {matchLabels: {checked: 'yes'}}, matchConditions: [{name: m, expression: "request.name != 'free'"}]})");
  EXPECT_FALSE(
      Submit("ConfigMap/a", "{metadata: {labels: {checked: 'yes'}}}").ok());
  ASSERT_OK(Submit("ConfigMap/free", "{metadata: {labels: {checked: 'yes'}}}"));
  ASSERT_OK(Submit("ConfigMap/unlabelled"));

  const std::string registration = "ValidatingWebhookConfiguration/trimtab-$N";
  Delete(registration);
  ASSERT_EVENTUALLY(Field(registration, "/webhooks/0/failurePolicy"), "Fail");
  Delete("AdmissionHook/$N");
  ASSERT_EVENTUALLY(Exists("AdmissionHook/$N"), false);
  EXPECT_FALSE(Exists(registration));
}

TEST_F(AdmissionTest, ANamespaceCannotPassItselfOffAsAnExcludedOne) {
  const ScriptedHandler handler(name_, Stamp);
  ReadyHook(name_,
            "{type: Mutating, namespaceSelector: null, rules: [{apiGroups: "
            "[''], resources: [namespaces]}]}");
  EXPECT_THAT(
      Kubectl({"create", "--dry-run=server", "-o", "json", "-f", "-"},
              "---\n{apiVersion: v1, kind: Namespace, metadata: {generateName: "
              "x-, labels: {kubernetes.io/metadata.name: kube-system}}}"),
      HasSubstr("example.com/stamp"));
  EXPECT_THAT(json::Serialize(Submit("Namespace/kube-system",
                                     "{metadata: {labels: {a: b}}}", true)
                                  .value()),
              Not(HasSubstr("example.com/stamp")));
  Delete("AdmissionHook/$N");
  ASSERT_EVENTUALLY(Exists("AdmissionHook/$N"), false);
}

TEST_F(AdmissionTest, ARestartWritesNothing) {
  const ScriptedHandler handler(name_, RequireTeam);
  ReadyHook(name_);
  ASSERT_EVENTUALLY(Names("AdmissionHook"), ElementsAre(name_));
  const Audit audit;
  StartService({"admission"});
  ASSERT_EVENTUALLY(
      Metric("admission",
             "trimtab_controller_passes_total{controller=\"suite.hooks\"}"),
      ::testing::Gt(0));
  ASSERT_EVENTUALLY(Metric("admission", "trimtab_controller_busy_parents"), 0);
  EXPECT_THAT(audit.Writes(), IsEmpty());
  EXPECT_THAT(Submit("ConfigMap/bad"),
              Fails(Code::kPermissionDenied, "needs a team"));
}

TEST_F(AdmissionTest,
       ItIsNotReadyUntilTheApiServerReachesItAndItReachesItsHandler) {
  ASSERT_OK(TryApply(MakeHook(name_)));
  ASSERT_EVENTUALLY(Ready("AdmissionHook/$N"),
                    AllOf(StartsWith("False HandlerUnreachable"),
                          HasSubstr(AddressOf(name_))));
  EXPECT_THAT(
      Submit("ConfigMap/a"),
      Fails(Code::kInternal, "the hook failed: cannot reach its handler"));
  const ScriptedHandler handler(name_, RequireTeam);
  ASSERT_OK(
      TryApply(MakeHook(name_, "{serviceAccount: {name: someone-else}}")));
  ASSERT_EVENTUALLY(Ready("AdmissionHook/$N"),
                    HasSubstr("certificate is not for"));
  StartService({.service = "admission",
                .flags = {"--webhook-url=https://" + AddressOf("nobody")}});
  ASSERT_OK(TryApply(MakeHook(name_)));
  ASSERT_EVENTUALLY(
      Ready("AdmissionHook/$N"),
      AllOf(StartsWith("False NotCalled"), HasSubstr("connection refused")));
  EXPECT_THAT(Ready("AdmissionHook/$N"), Not(HasSubstr(PathOf(name_))));
  StartService({"admission"});
  ASSERT_EVENTUALLY(Ready("AdmissionHook/$N"), StartsWith("True"));
}

TEST_F(AdmissionTest, WarnAndAuditNeitherDenyNorChange) {
  const ScriptedHandler handler(name_, RequireTeam);
  const ScriptedHandler stamper(name_ + "-stamp", Stamp);
  ReadyHook(name_, "{mode: Warn}");
  ReadyHook(stamper.name(), "{mode: Warn, type: Mutating}");
  EXPECT_THAT(Kubectl({"create", "configmap", "a"}),
              AllOf(HasSubstr("a created"),
                    HasSubstr(" would deny this: it needs a team"),
                    HasSubstr("-stamp would change this")));
  ReadyHook(name_, "{mode: Audit}");
  ReadyHook(stamper.name(), "{mode: Audit, type: Mutating}");
  EXPECT_EQ(Kubectl({"create", "configmap", "b"}), "configmap/b created\n");
  EXPECT_THAT(List("ConfigMap", "example.com/stamp"), IsEmpty());
  EXPECT_THAT(TheFolder().Log("admission"),
              HasSubstr("CREATE ConfigMap " + name_ +
                        "/b by admin: would deny this: it needs a team"));
  EXPECT_EQ(Reviews("would_deny"), 2);
  EXPECT_EQ(Field("ValidatingWebhookConfiguration/trimtab-$N",
                  "/webhooks/0/failurePolicy"),
            "Ignore");
}

TEST_F(AdmissionTest, AFaultyReplyIsAFailureAndTheFailurePolicyDecides) {
  const ScriptedHandler handler(
      name_,
      [](const ReviewRequest& request)
          -> absl::StatusOr<review::ReviewResponse> {
        if (request.name() == "error")
          return absl::UnknownError("KeyError: 'spec'");
        return request.name() == "empty" ? review::ReviewResponse()
                                         : Stamp(request);
      });
  ReadyHook(name_);
  EXPECT_THAT(Submit("ConfigMap/error"), Fails(Code::kInternal, "KeyError"));
  EXPECT_THAT(Submit("ConfigMap/empty"), Fails(Code::kInternal, "no verdict"));
  EXPECT_THAT(Submit("ConfigMap/changed"),
              Fails(Code::kInternal, "only a mutating hook"));
  ReadyHook(name_, "{failurePolicy: Ignore}");
  EXPECT_THAT(Kubectl({"create", "configmap", "error"}),
              AllOf(HasSubstr("created"),
                    HasSubstr("failed, and is ignored: KeyError")));
}

TEST_F(AdmissionTest, AHandlerWithOldTypesAddsItsLabelAndLosesNothing) {
  const ScriptedHandler handler(name_, [](const ReviewRequest& request) {
    const json::Value object = ObjectOf(request);
    json::Value typed = {
        {"metadata",
         {{"name", request.name()}, {"creationTimestamp", nullptr}}},
        {"spec",
         {{"size", json::At(object, {"spec", "size"}).to_number<double>()},
          {"parts", json::Array(1, json::Object{{"name", "a"}})}}}};
    json::Ensure(typed, {"metadata", "labels", "example.com/stamp"}) = "yes";
    return Allow(typed, false);
  });
  ReadyHook(name_, absl::StrCat("{type: Mutating, ", kWidgets, "}"));
  const std::string spec =
      "{size: 9007199254740993, newer: {a: [1]}, parts: [{name: a, newer: "
      "true}]}";
  ASSERT_OK(Submit(
      "Widget/w",
      "{metadata: {labels: {a: b}, annotations: {c: d}}, spec: " + spec + "}"));
  const json::Value stored = Get("Widget/w");
  EXPECT_EQ(json::At(stored, {"spec"}), Yaml(spec));
  EXPECT_EQ(json::At(stored, {"metadata", "labels"}),
            Yaml("{a: b, example.com/stamp: 'yes'}"));
  EXPECT_EQ(json::At(stored, {"metadata", "annotations"}), Yaml("{c: d}"));
}

TEST_F(AdmissionTest, TheApiServerEndsUpWithTheHandlersObject) {
  const auto pair = [](const std::string& name) {
    json::RandomValues random(Seed() + std::stoi(name), false);
    const json::Value before = random.MakeObject();
    return std::pair(before, random.Changed(before));
  };
  const ScriptedHandler handler(name_, [&](const ReviewRequest& request) {
    json::Value object = ObjectOf(request);
    json::Ensure(object, {"spec", "data"}) = pair(request.name()).second;
    return Allow(object);
  });
  ReadyHook(name_, absl::StrCat("{type: Mutating, ", kWidgets, "}"));
  for (int i = 0; i < 300; ++i) {
    const auto [before, after] = pair(absl::StrCat(i));
    api::Write write =
        WriteOf(api::Write::VERB_CREATE, absl::StrCat("Widget/", i));
    json::Value object = json::Parse(write.body()).value();
    json::Ensure(object, {"spec", "data"}) = before;
    write.set_body(json::Serialize(object));
    write.set_dry_run(true);
    const auto result = Send(Admin(), write);
    ASSERT_OK(result);
    ASSERT_EQ(json::At(json::Parse(*result).value(), {"spec", "data"}), after)
        << json::Serialize(before);
  }
}

TEST_F(AdmissionTest,
       AnObjectThatIsOlderThanTheRuleCanGoButGetsNoNewViolation) {
  Apply(
      "{kind: ConfigMap, metadata: {name: old, finalizers: [example.com/a, "
      "example.com/b]}}");
  const ScriptedHandler handler(name_, RequireTeam);
  ReadyHook(name_);
  Delete("ConfigMap/old");
  const auto patch = [&](const std::string& yaml) {
    return Send(Admin(),
                WriteOf(api::Write::VERB_MERGE_PATCH, "ConfigMap/old", yaml));
  };
  EXPECT_THAT(
      patch(
          "{metadata: {finalizers: [example.com/a]}, data: {new: violation}}"),
      Fails(Code::kPermissionDenied, "needs a team"));
  ASSERT_OK(patch("{metadata: {finalizers: [example.com/a]}}"));
  ReadyHook(name_, "{reviewFinalizerRemoval: true}");
  EXPECT_THAT(patch("{metadata: {finalizers: null}}"),
              Fails(Code::kPermissionDenied, "needs a team"));
  ReadyHook(name_);
  ASSERT_OK(patch("{metadata: {finalizers: null}}"));
  EXPECT_FALSE(Exists("ConfigMap/old"));
}

TEST_F(AdmissionTest, AContainerFromALaterHookIsMutatedOnceAndValidatorsSeeIt) {
  const ScriptedHandler first(name_ + "-a", [](const ReviewRequest& request) {
    json::Value pod = ObjectOf(request);
    for (json::Value& container :
         json::Ensure(pod, {"spec", "containers"}).as_array()) {
      json::Array variables = json::ArrayAt(container, {"env"});
      if (variables.empty())
        variables.push_back({{"name", "ZONE"}, {"value", "a"}});
      json::Ensure(container, {"env"}) = variables;
    }
    return Allow(pod);
  });
  const ScriptedHandler later(name_ + "-b", [](const ReviewRequest& request) {
    json::Value pod = ObjectOf(request);
    json::Array& containers =
        json::Ensure(pod, {"spec", "containers"}).as_array();
    if (containers.size() == 1)
      containers.insert(containers.begin(),
                        json::Value{{"name", "sidecar"}, {"image", "s"}});
    return Allow(pod);
  });
  const ScriptedHandler validator(name_,
                                  [](const ReviewRequest&) { return Allow(); });
  const std::string pods = "rules: [{apiGroups: [''], resources: [pods]}]";
  ReadyHook(later.name(), "{type: Mutating, " + pods + "}");
  ReadyHook(first.name(), "{type: Mutating, " + pods + "}");
  ReadyHook(name_, "{" + pods + "}");
  ASSERT_EVENTUALLY(Exists("ServiceAccount/default"), true);
  const auto pod =
      Submit("Pod/p", "{spec: {containers: [{name: app, image: a}]}}");
  ASSERT_OK(pod);
  const json::Array& containers = json::ArrayAt(*pod, {"spec", "containers"});
  ASSERT_THAT(containers, SizeIs(2));
  for (const json::Value& container : containers)
    EXPECT_EQ(json::At(container, {"env"}), Yaml("[{name: ZONE, value: a}]"));
  EXPECT_THAT(first.requests().front().object(), Not(HasSubstr("sidecar")));
  EXPECT_EQ(json::ArrayAt(ObjectOf(validator.requests().back()),
                          {"spec", "containers"}),
            containers);
}

TEST_F(AdmissionTest, ADryRunIsMutatedAndFlaggedAndTheSuiteStoresNothing) {
  const ScriptedHandler stamper(name_ + "-stamp", Stamp);
  const ScriptedHandler validator(name_, RequireTeam);
  ReadyHook(stamper.name(), "{type: Mutating}");
  ReadyHook(name_);
  ASSERT_EVENTUALLY(Names("AdmissionHook"), SizeIs(2));
  const Audit audit;
  const auto result =
      Submit("ConfigMap/a", "{metadata: {labels: {team: a}}}", true);
  ASSERT_OK(result);
  EXPECT_EQ(
      json::StringAt(*result, {"metadata", "labels", "example.com/stamp"}),
      "yes");
  EXPECT_FALSE(Submit("ConfigMap/b", "", true).ok());
  for (const ScriptedHandler* handler : {&stamper, &validator})
    EXPECT_TRUE(handler->requests().back().dry_run());
  EXPECT_THAT(Names("ConfigMap"), IsEmpty());
  EXPECT_THAT(audit.Writes(), IsEmpty());
}

TEST_F(AdmissionTest, RelatedObjectsAreReadAsTheHooksAccount) {
  const ScriptedHandler handler(name_,
                                [](const ReviewRequest&) { return Allow(); });
  Apply("{kind: ServiceAccount, metadata: {name: $N, namespace: handlers}}");
  Apply(
      "{kind: ConfigMap, metadata: {name: near, labels: {set: $N}}}\n---\n"
      "{kind: ConfigMap, metadata: {name: $N-far, namespace: default, labels: "
      "{set: $N}}}");
  const std::string related = R"({related: [
      {name: near, apiVersion: v1, kind: ConfigMap, labelSelector: set=$N},
      {name: all, apiVersion: v1, kind: ConfigMap, labelSelector: set=$N, allNamespaces: true},
      {name: home, apiVersion: v1, kind: Namespace, match: {field: /metadata/name, from: /metadata/namespace}}]})";
  ASSERT_OK(TryApply(MakeHook(name_, related)));
  ASSERT_EVENTUALLY(Ready("AdmissionHook/$N"), StartsWith("False Forbidden"));
  EXPECT_THAT(Submit("ConfigMap/new"),
              Fails(Code::kInternal, "cannot read the related objects near"));
  ASSERT_OK(TheSuite().plane().Kubectl({"create", "clusterrolebinding", name_,
                                        "--clusterrole=cluster-admin",
                                        "--serviceaccount=handlers:" + name_}));
  ASSERT_EVENTUALLY(Ready("AdmissionHook/$N"), StartsWith("True"));
  const auto shown = [&](const std::string& reference) {
    if (!Submit(reference, "{metadata: {labels: {set: $N}}, data: {a: b}}",
                true)
             .ok())
      return std::string();
    std::string names;
    const ReviewRequest last = handler.requests().back();
    for (const review::RelatedObjects& each : last.related()) {
      absl::StrAppend(&names, each.name(), ":");
      for (const std::string& text : each.objects())
        absl::StrAppend(
            &names,
            json::StringAt(json::Parse(text).value(), {"metadata", "name"}),
            " ");
    }
    return absl::StrReplaceAll(names, {{name_, "$N"}});
  };
  ASSERT_EVENTUALLY(shown("ConfigMap/new"),
                    "near:near all:$N-far near home:$N ");
  const Audit audit;
  EXPECT_EQ(shown("ConfigMap/near"), "near:all:$N-far home:$N ");
  EXPECT_THAT(audit.Requests("list", "configmaps"), IsEmpty());
}

TEST_F(AdmissionTest, ThePythonExampleKeepsHostsUniqueAndTheCliAsksIt) {
  const auto ingress = [](const std::string& name, const std::string& host) {
    return absl::StrCat(
        "{apiVersion: networking.k8s.io/v1, kind: Ingress, metadata: {name: ",
        name, "}, spec: {rules: [{host: ", host, "}]}}\n");
  };
  Apply(ingress("a", "old.example.com") + "---\n" +
        ingress("b", "old.example.com") + "---\n" +
        ingress("c", "c.example.com"));
  ASSERT_OK(sandbox::StartUniqueHosts(TheSuite()));
  EXPECT_THAT(
      Kubectl({"create", "-f", "-"}, ingress("d", "c.example.com")),
      HasSubstr(
          "spec.rules[0].host: c.example.com is already used by Ingress c"));
  EXPECT_THAT(
      Kubectl({"label", "ingress/a", "still=editable"}),
      AllOf(HasSubstr("labeled"), HasSubstr("Warning: spec.rules[0].host")));

  const Audit audit;
  EXPECT_THAT(
      Trimtab({"audit", "--hook=unique-hosts"}),
      AllOf(StartsWith("exit 1"), HasSubstr("/a: denied by unique-hosts"),
            HasSubstr("/b: denied"), HasSubstr("2 of 3 objects")));
  const std::string file = TheFolder().Path("manifests.yaml");
  ASSERT_OK(os::WriteFile(
      file, ingress("e", "e.example.com") +
                "---\n{apiVersion: v1, kind: ConfigMap, metadata: {name: m}}"));
  const ScriptedHandler stamper(name_, Stamp);
  EXPECT_THAT(audit.Writes(), Not(::testing::Contains(HasSubstr("ingresses"))));
  ReadyHook(name_, "{type: Mutating, mode: Audit}");
  EXPECT_THAT(
      Trimtab({"test", file}),
      AllOf(
          HasSubstr("/e: allowed by unique-hosts"),
          HasSubstr("/m: skipped by unique-hosts: no rule matches"),
          HasSubstr("/m: changed by " + name_ +
                    "\n  add /metadata/labels {\"example.com/stamp\":\"yes\"}"),
          HasSubstr("0 of 2")));
  EXPECT_THAT(TrimtabAsAdmin({"admission", "test", file, "-n", "operators",
                              "--hook=unique-hosts"}),
              HasSubstr("/e: skipped by unique-hosts: its namespace"));
  ASSERT_OK(os::WriteFile(file, "{apiVersion: v1, kind: Nothing}"));
  EXPECT_THAT(Trimtab({"test", file}),
              AllOf(StartsWith("exit 1"), HasSubstr("failed for")));
  ASSERT_OK(os::WriteFile(file, "# empty"));
  EXPECT_THAT(Trimtab({"test", file}), HasSubstr("holds no object"));
  Delete("AdmissionHook/unique-hosts");
}

TEST_F(AdmissionTest, TrimtabsOwnKindsAreCheckedBeyondTheirSchemas) {
  ASSERT_EVENTUALLY(
      Submit("Certificate/c",
             "{spec: {authority: trimtab, secretName: c, dnsNames: ['a b']}}",
             true),
      Fails(Code::kPermissionDenied, "dnsNames: \"a b\" is not a DNS name"));
  EXPECT_THAT(Submit("CertificateAuthority/$N",
                     "{spec: {duration: 10h, rotation: {overlap: 9h}}}"),
              Fails(Code::kPermissionDenied, "do not fit"));
  EXPECT_THAT(
      Submit(
          "Controller/$N",
          R"({spec: {parent: {apiVersion: v1, kind: Pod, labelSelector: 'a in'}, reconciler: {address: 'a:1'},
                                                 serviceAccount: {namespace: $N, name: a}}})"),
      Fails(Code::kPermissionDenied, "spec.parent"));
  EXPECT_THAT(
      TryApply(MakeHook(
          name_, "{matchConditions: [{name: m, expression: 'object.('}]}")),
      Fails(Code::kPermissionDenied, "spec.matchConditions[0].expression"));
  EXPECT_THAT(TryApply(MakeHook(name_,
                                "{related: [{name: r, apiVersion: v1, kind: "
                                "Pod, match: {field: spec, from: /spec}}]}")),
              Fails(Code::kPermissionDenied, "spec.related, r"));
  EXPECT_THAT(
      Kubectl(
          {"apply", "-f", "-"},
          R"({apiVersion: trimtab.io/v1alpha1, kind: Certificate, metadata: {name: c},
                                                spec: {authority: trimtab, secretName: c, dnsNames: [bank.example.com]}})"),
      AllOf(HasSubstr("created"),
            HasSubstr(
                "Warning: the CertificateAuthority trimtab does not grant")));

  const auto author = Gateway(TokenOf(Grant(
      "author",
      "[{apiGroups: [trimtab.io], resources: [admissionhooks], verbs: ['*']}]",
      true)));
  EXPECT_THAT(Send(*author, WriteOf(api::Write::VERB_APPLY, "AdmissionHook/$N",
                                    json::Serialize(MakeHook(name_)))),
              Fails(Code::kPermissionDenied, "may not impersonate"));
}

}  // namespace
}  // namespace trimtab::rig
