// ExternalEntities, with the Kong profile and a stand-in for its server. ./dev
// e2e has a real RabbitMQ.
#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "integration_tests/rig/built_in.h"

namespace trimtab::rig {
namespace {

using ::testing::AllOf;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;
using ::testing::Not;
using ::testing::SizeIs;
using ::testing::StartsWith;

constexpr char kApi[] = "ExternalAPI/$N";

class ExternalEntitiesTest : public BuiltInTest {
 protected:
  ExternalEntitiesTest() : url_(Serve("kong") + "/" + name_) {
    Token("open-sesame\\n");
    json::Value api = Yaml(Profile("kong"));
    json::MergePatch(api,
                     Yaml("{metadata: {name: $N}, spec: {requestsPerSecond: "
                          "1000, serviceAccount: {namespace: $N, name: robot}, "
                          "namespaceSelector: {matchLabels: {trimtab.io/kong: "
                          "null, kubernetes.io/metadata.name: $N}}}}"));
    json::Ensure(api, {"spec", "url"}) = url_;
    // The stand-in has pages where Konnect has a filter.
    json::Ensure(json::Ensure(api, {"spec", "types"}).get_array()[0],
                 {"find", "next"}) = "/next";
    EXPECT_EQ(TryApply(api), absl::OkStatus());
  }

  // Left there, they would call the server whenever the orchestrator starts.
  ~ExternalEntitiesTest() override {
    for (const std::string& name : Names("ExternalEntity"))
      Patch(Of(name), "{metadata: {annotations: {trimtab.io/paused: 'true'}}}");
  }

  static std::string Of(const std::string& name) {
    return "ExternalEntity/" + name;
  }

  void Token(const std::string& token) const {
    Apply("{kind: Secret, metadata: {name: konnect}, stringData: {token: \"" +
          token + "\"}}");
  }

  void Entity(const std::string& name, const std::string& type,
              const std::string& more = "") const {
    Apply(absl::StrCat("{kind: ExternalEntity, metadata: {name: ", name,
                       "}, spec: {api: $N, type: ", type, ", ", more, "}}"));
  }

  void Chain() const {
    Entity("route", "Route",
           "parents: {service: service}, fields: {paths: [/a]}");
    Entity("service", "Service",
           "parents: {controlPlane: plane}, fields: {host: a, tags: [mine]}");
    Entity("plane", "ControlPlane", "fields: {name: a, cluster_type: a}");
  }

  size_t Unready() const {
    return std::ranges::count_if(Names("ExternalEntity"),
                                 [&](const std::string& it) {
                                   return !Ready(Of(it)).starts_with("True");
                                 });
  }

  json::Value Server(const json::Value& changes = json::Object()) const {
    return json::Parse(
               Http("POST", url_ + "/control", json::Serialize(changes)).body)
        .value();
  }
  json::Object Things() const { return json::ObjectAt(Server(), {"things"}); }
  size_t Calls() const { return json::ArrayAt(Server(), {"log"}).size(); }

  // As JSON; empty if the server lacks it.
  std::string Thing(const std::string& name) const {
    const std::string id = Field(Of(name), "/status/id");
    for (const auto& [path, thing] : Things()) {
      if (json::StringAt(thing, {"id"}) == id)
        return json::SerializeSorted(thing);
    }
    return "";
  }

  const std::string url_;
};

TEST_F(ExternalEntitiesTest,
       EveryTypeOfTheProfileIsMadeAfterItsParentsAndGoesWithItsNamespace) {
  const json::Array types = json::ArrayAt(Get(kApi), {"spec", "types"});
  const auto name_of = [](std::string_view type) {
    return absl::AsciiStrToLower(type);
  };
  for (auto type = types.rbegin(); type != types.rend(); ++type) {
    json::Object parents;
    for (const json::Value& each : json::ArrayAt(*type, {"parents"}))
      parents[json::StringAt(each, {"name"})] =
          name_of(json::StringAt(each, {"type"}));
    const std::string name(json::StringAt(*type, {"name"}));
    Entity(name_of(name), name,
           "fields: {key: k, secret: s}, parents: " + json::Serialize(parents));
  }
  ASSERT_EVENTUALLY(Unready(), 0);
  EXPECT_THAT(Things(), SizeIs(types.size()));
  EXPECT_THAT(Thing("route"),
              AllOf(HasSubstr(Field(Of("service"), "/status/id")),
                    HasSubstr(Field(Of("route"), "/status/tag"))));
  EXPECT_THAT(Field(Of("sni"), "/status/scope"),
              HasSubstr(Field(Of("controlplane"), "/status/id")));
  AwaitRest("external-entities");
  const size_t calls = Calls();
  AwaitRest("external-entities");
  EXPECT_EQ(Calls(), calls);
  ExpectSilence({"external-apis", "external-entities"});

  // The credentials are elsewhere in real life.
  Patch("Secret/konnect", "{metadata: {finalizers: [test.trimtab.io/keep]}}");
  Delete("Namespace/$N");
  ASSERT_EVENTUALLY(Names("ExternalEntity"), IsEmpty());
  EXPECT_THAT(Things(), IsEmpty());
}

TEST_F(ExternalEntitiesTest, DriftIsRepairedWithNoWriteToTheCluster) {
  Patch(kApi, "{spec: {syncPeriodSeconds: 1}}");
  Chain();
  ASSERT_EVENTUALLY(Unready(), 0);
  const json::Object sound = Things();
  AwaitRest("external-entities");
  const Audit audit;
  json::Object drifted;
  for (const auto& [path, thing] : sound) {
    if (absl::StrContains(path, "/routes/")) continue;
    json::MergePatch(
        drifted[path] = thing,
        Yaml(absl::StrContains(path, "/services/") ? "{host: b, port: 1}"
                                                   : "{labels: null}"));
  }
  Server(json::Object{{"things", drifted}});
  ASSERT_EVENTUALLY(Things(), sound);
  EXPECT_THAT(audit.Writes(), IsEmpty());

  const std::string before = Field(Of("plane"), "/status/id");
  Server(json::Object{{"things", json::Object()}});
  ASSERT_EVENTUALLY(Things(), SizeIs(3));
  ASSERT_EVENTUALLY(Field(Of("route"), "/status/scope"),
                    Not(HasSubstr(before)));
}

TEST_F(ExternalEntitiesTest,
       ARestoreAdoptsAndADeletionWithNoStatusLeaksNothing) {
  Entity("decoy", "ControlPlane");
  ASSERT_EVENTUALLY(Unready(), 0);
  Chain();
  ASSERT_EVENTUALLY(Unready(), 0);
  const json::Object before = Things();
  Restore({"ExternalEntity"}, {"external-entities"});
  ASSERT_EVENTUALLY(Unready(), 0);
  EXPECT_EQ(Things(), before);

  KillLeader("orchestrator");
  for (const char* name : {"plane", "service", "route"}) {
    Patch(Of(name), "{status: null}", "status");
    Delete(Of(name));
  }
  StartService({"orchestrator"});
  ASSERT_EVENTUALLY(Names("ExternalEntity"), ElementsAre("decoy"));
  EXPECT_THAT(Things(), SizeIs(1));
}

TEST_F(ExternalEntitiesTest, WhatIsInUseStaysAndABindingGoesWithEitherEnd) {
  Chain();
  Entity("ada", "Consumer", "parents: {controlPlane: plane}");
  Entity("limit", "Plugin", "parents: {consumer: ada, route: route}");
  Entity("cors", "Plugin", "parents: {route: route}");
  ASSERT_EVENTUALLY(Unready(), 0);
  Delete(Of("service"));
  Delete(kApi);
  ASSERT_EVENTUALLY(Ready(Of("service")),
                    AllOf(HasSubstr("in use by"), HasSubstr("/route")));
  ASSERT_EVENTUALLY(Ready(kApi), HasSubstr("in use by"));
  StartService({"orchestrator"});
  Delete(Of("ada"));
  ASSERT_EVENTUALLY(Names("ExternalEntity"),
                    ElementsAre("cors", "plane", "route", "service"));
  EXPECT_THAT(Things(), SizeIs(4));
  // What stays on the server keeps its plugins.
  for (const char* name : {"route", "service"})
    Patch(Of(name), "{spec: {deletionPolicy: Retain}}");
  Delete(Of("route"));
  ASSERT_EVENTUALLY(Names("ExternalEntity"), ElementsAre("plane"));
  EXPECT_THAT(Things(), SizeIs(4));
  Patch(Of("plane"), "{spec: {deletionPolicy: Retain}}");
  Delete(Of("plane"));
  ASSERT_EVENTUALLY(Exists(kApi), false);
}

TEST_F(ExternalEntitiesTest, AValueFollowsItsSecretAndReachesNoMessage) {
  Entity("ada", "Consumer");
  const std::string spec =
      "parents: {consumer: ada}, serviceAccountName: robot, valuesFrom: "
      "[{field: /key, secretKeyRef: {name: key, key: it}}]";
  Entity("key", "APIKey", spec);
  ASSERT_EVENTUALLY(Ready(Of("key")), StartsWith("False SecretNotFound"));
  for (const char* value : {"s3c", "r3t"}) {
    Apply(absl::StrCat(
        "{kind: Secret, metadata: {name: key}, stringData: {it: ", value,
        "}}"));
    ASSERT_EVENTUALLY(Thing("key"), HasSubstr(value));
  }
  Entity("key", "APIKey", spec + ", fields: {invalid: true}");
  ASSERT_EVENTUALLY(Ready(Of("key")),
                    AllOf(StartsWith("False Refused"), Not(HasSubstr("r3t"))));
  // The same content would be refused again.
  const size_t calls = Calls();
  AwaitRest("external-entities");
  EXPECT_EQ(Calls(), calls);
  Entity("ada", "Consumer", "fields: {invalid: true}");
  ASSERT_EVENTUALLY(Ready(Of("ada")), HasSubstr("schema violation"));
}

TEST_F(ExternalEntitiesTest, ATenantCannotReachWhatIsNotItsOwn) {
  for (const auto& [fields, why] :
       {std::pair{"{id: x}", "not yours to choose"},
        {"{service: {name: theirs}}", "comes from spec.parents"},
        {"{tags: [trimtab-0]}", "with nothing like trimtab-"}}) {
    Entity("route", "Route", absl::StrCat("fields: ", fields));
    ASSERT_EVENTUALLY(Ready(Of("route")), HasSubstr(why));
  }
  Entity("target", "Target", "parents: {upstream: route}");
  ASSERT_EVENTUALLY(Ready(Of("target")), StartsWith("False InvalidParent"));
  const Corner other(Admin(), name_ + "-other");
  other.Apply(
      "{kind: ExternalEntity, metadata: {name: a}, spec: {type: Service, "
      "api: " +
      name_ + "}}");
  ASSERT_EVENTUALLY(other.Ready(Of("a")),
                    StartsWith("False NamespaceNotAllowed"));
  EXPECT_EQ(other.Field(Of("a"), "/metadata/finalizers"), "");

  // Its status outlasts the thing, whose name someone else may take.
  Entity("dead", "Upstream");
  ASSERT_EVENTUALLY(Ready(Of("dead")), StartsWith("True"));
  Apply(
      "{kind: ExternalEntity, metadata: {name: dead, finalizers: "
      "[test.trimtab.io/keep]}}",
      "keeper");
  Delete(Of("dead"));
  ASSERT_EVENTUALLY(Field(Of("dead"), "/metadata/finalizers"),
                    Not(HasSubstr("suite")));
  Entity("late", "Target", "parents: {upstream: dead}");
  ASSERT_EVENTUALLY(Ready(Of("late")), StartsWith("False WaitingForParent"));
  EXPECT_THAT(Things(), IsEmpty());
  EXPECT_THAT(Send(Admin(), WriteOf(api::Write::VERB_MERGE_PATCH, Of("target"),
                                    "{spec: {parents: {upstream: b}}}")),
              Fails(absl::StatusCode::kInvalidArgument, "cannot change"));
}

TEST_F(ExternalEntitiesTest,
       ItBacksOffTogetherAndRefusedCredentialsHoldADeletionUp) {
  ASSERT_EVENTUALLY(Ready(kApi), StartsWith("True"));
  Server(Yaml("{log: [], options: {code: 429, retryAfter: 3}}"));
  const absl::Time start = absl::Now();
  Entity("a", "Service");
  ASSERT_EVENTUALLY(Ready(Of("a")), StartsWith("False RateLimited"));
  Entity("b", "Service");
  ASSERT_EVENTUALLY(Ready(Of("b")), StartsWith("False RateLimited"));
  const size_t refused = Calls();
  EXPECT_LE(refused, 1 + ((absl::Now() - start) / absl::Seconds(3)));
  Server(Yaml("{options: {code: 500}}"));
  ASSERT_EVENTUALLY(Ready(Of("a")), HasSubstr("answered 500"));
  Server(Yaml("{options: {}}"));
  ASSERT_EVENTUALLY(Unready(), 0);

  Server(Yaml("{options: {token: rotated}}"));
  Delete(Of("a"));
  ASSERT_EVENTUALLY(Ready(Of("a")), AllOf(HasSubstr("answered 401"),
                                          Not(HasSubstr("open-sesame"))));
  Token("rotated");
  ASSERT_EVENTUALLY(Exists(Of("a")), false);
  EXPECT_THAT(Things(), SizeIs(1));
}

TEST_F(ExternalEntitiesTest, ATypeThatCouldLeakOrTakeOverIsRefused) {
  for (const auto& [type, why] :
       {std::pair{"id: Server, collection: /a", "could make a duplicate"},
        {"id: Name", "could take over"},
        {"id: Derived, parents: [{name: a, type: A}]", "must come earlier"},
        {"id: Derived, scope: '/${x}'", "not always known"}}) {
    Patch(kApi, absl::StrCat("{spec: {types: [{name: A, path: '/a/${id}', ",
                             type, "}]}}"));
    ASSERT_EVENTUALLY(Ready(kApi), HasSubstr(why));
  }
}

class EntityKillsTest : public ExternalEntitiesTest {
 protected:
  // With `at_once`, they are deleted as soon as the orchestrator has died.
  void Lifetime(const std::function<bool()>& died,
                const KillTrials::Revive& revive, bool at_once) const {
    Entity("service", "Service", "parents: {controlPlane: plane}");
    Entity("plane", "ControlPlane");
    const auto cut = [&] {
      if (!at_once) revive();
      return at_once && died();
    };
    ASSERT_EVENTUALLY(cut() || Unready() == 0, true);
    if (!cut()) ASSERT_THAT(Things(), SizeIs(2));
    Delete(Of("plane"));
    Delete(Of("service"));
    ASSERT_EVENTUALLY((revive(), Names("ExternalEntity")), IsEmpty());
    ASSERT_THAT(Things(), IsEmpty());
  }

  static bool Dead() { return !TheFolder().Find("orchestrator").Running(); }
};

TEST_F(EntityKillsTest, AKillAtEveryWriteLeavesNoDuplicateAndNoLeak) {
  KillTrials trials;
  for (const bool at_once : {false, true}) {
    trials.KillAtEveryWrite(
        6, [&](const auto& revive) { Lifetime(Dead, revive, at_once); },
        [] { AwaitRest("external-entities"); });
  }
}

TEST_F(EntityKillsTest, NorDoesOneBeforeOrAfterEveryCall) {
  for (const auto& [after, at_once] :
       {std::pair{false, false}, {true, false}, {true, true}}) {
    for (int nth = 1;; ++nth) {
      SCOPED_TRACE(absl::StrCat(after ? "after" : "before", " call ", nth,
                                at_once ? ", deleted at once" : ""));
      AwaitRest("external-apis");
      Server({{"log", json::Array()},
              {"options",
               {{"killAt", nth},
                {"after", after},
                {"process", TheFolder().Find("orchestrator").id}}}});
      bool revived = false;
      const auto revive = [&] {
        if (!Dead()) return;
        revived = true;
        KillLeader("orchestrator");
        StartService({"orchestrator"});
      };
      ASSERT_NO_FATAL_FAILURE(Lifetime(Dead, revive, at_once));
      // The fatal call may be a repeat that came after the entities had gone.
      if (std::ssize(json::ArrayAt(Server(Yaml("{options: {}}")), {"log"})) >=
          nth) {
        ASSERT_EVENTUALLY((revive(), revived), true);
        continue;
      }
      EXPECT_GT(nth, 6);
      break;
    }
  }
}

}  // namespace
}  // namespace trimtab::rig
