#include <sys/resource.h>

#include <filesystem>
#include <random>

#include "absl/strings/str_cat.h"
#include "integration_tests/rig/audit.h"
#include "integration_tests/rig/history.h"
#include "integration_tests/rig/world.h"
#include "libs/json/yaml.h"
#include "libs/os/file.h"

namespace trimtab::rig {
namespace {

using ::testing::AllOf;
using ::testing::Contains;
using ::testing::Each;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;
using ::testing::Not;
using ::testing::SizeIs;
using ::testing::StartsWith;
using Code = absl::StatusCode;
using Write = api::Write;

constexpr char kEverything[] =
    "[{apiGroups: ['*'], resources: ['*'], verbs: ['*']}]";

class GatewayTest : public WorldTest {
 protected:
  static void SetUpTestSuite() { StartService({"gateway"}); }

  std::unique_ptr<cluster::Cluster> Client() const { return Gateway(token_); }

  static double Upstreams(const std::string& kind) {
    return Metric(
        "gateway",
        absl::StrCat("trimtab_gateway_upstream_watches{api_version=\"",
                     KindNamed(kind).api_version(), "\",kind=\"", kind, "\"}"));
  }

  api::GetRequest GetOf(const std::string& kind,
                        const std::string& name) const {
    api::GetRequest request;
    *request.mutable_kind() = KindNamed(kind);
    request.set_namespace_(name_);
    request.set_name(name);
    return request;
  }

  std::vector<std::string> Listed(const api::ListRequest& request) const {
    std::vector<std::string> names;
    EXPECT_EQ(cluster::ListAll(*client_, request, {},
                               [&](const std::string& text) {
                                 names.emplace_back(
                                     json::StringAt(json::Parse(text).value(),
                                                    {"metadata", "name"}));
                                 return absl::OkStatus();
                               }),
              absl::OkStatus());
    return names;
  }

  const kube::ServiceAccount account_ = Grant("user", kEverything);
  const std::string token_ = TokenOf(account_);
  const std::unique_ptr<cluster::Cluster> client_ = Client();
};

TEST_F(GatewayTest, AStreamIsASnapshotAMarkAndThenChanges) {
  Apply("{kind: ConfigMap, metadata: {name: a}}");
  const History history(Client(), QueryOf("ConfigMap"));
  ASSERT_EVENTUALLY(history.Current(), true);
  EXPECT_EQ(json::Parse(history.Object(name_ + "/a")).value(),
            Get("ConfigMap/a"));
  Patch("ConfigMap/a", "{data: {k: v}}");
  Delete("ConfigMap/a");
  Apply("{kind: ConfigMap, metadata: {name: a}}");
  ASSERT_EVENTUALLY(history.log(),
                    ElementsAre("START_OVER_NEW", "ADDED a", "SYNCED",
                                "MODIFIED a", "DELETED a", "ADDED a"));
}

TEST_F(GatewayTest, ALargeSnapshotComesInBoundedChunks) {
  ApplyMany(620, [&](int i) {
    return Yaml(absl::StrCat("{kind: ConfigMap, metadata: {name: m", i,
                             "}, data: {k: ", std::string(8000, 'x'), "}}"));
  });
  const History history(Client(), QueryOf("ConfigMap"));
  ASSERT_EVENTUALLY(history.Current(), true);
  EXPECT_THAT(history.view(), SizeIs(620));
  EXPECT_LT(history.largest_message(), 200'000U);
  EXPECT_LT(Metric("gateway", "trimtab_gateway_cached_bytes"), 620 * 800);
}

TEST_F(GatewayTest, SubscribersShareOneUpstreamWatchThatEndsWithTheLast) {
  const Audit audit;
  {
    std::vector<std::unique_ptr<History>> all;
    for (const char* selector : {"", "", "a=b", "", "c"}) {
      all.push_back(
          std::make_unique<History>(Client(), QueryOf("Widget", selector)));
      ASSERT_EVENTUALLY(all.back()->Current(), true);
    }
    Apply("{kind: Widget, metadata: {name: w, labels: {a: b}}}");
    for (const auto& history : all) ASSERT_EVENTUALLY(history->Current(), true);
    EXPECT_THAT(audit.Requests("watch", "widgets"), SizeIs(1));
    EXPECT_THAT(audit.Requests("list", "widgets"), SizeIs(1));
  }
  ASSERT_EVENTUALLY(Upstreams("Widget"), 0);
}

TEST_F(GatewayTest, ASelectorGoesUpstreamAndLeavingItIsNotDeletion) {
  for (const bool wider_cache : {false, true}) {
    std::optional<History> wide;
    if (wider_cache) {
      wide.emplace(Client(), QueryOf("Secret"));
      ASSERT_EVENTUALLY(wide->Current(), true);
    }
    Apply(
        "{kind: Secret, metadata: {name: a, labels: {x: one}}}\n---\n"
        "{kind: Secret, metadata: {name: b, labels: {x: one}}}");
    if (wide) ASSERT_EVENTUALLY(wide->Current(), true);
    const Audit audit;
    const History history(Client(), QueryOf("Secret", "x=one"));
    ASSERT_EVENTUALLY(history.Current(), true);
    Patch("Secret/a", "{metadata: {labels: {x: two}}}");
    Delete("Secret/b");
    ASSERT_EVENTUALLY(history.log(),
                      ElementsAre("START_OVER_NEW", "ADDED a", "ADDED b",
                                  "SYNCED", "LEFT a", "DELETED b"));
    EXPECT_THAT(audit.Requests("watch", "secrets"),
                AllOf(SizeIs(wider_cache ? 0 : 1),
                      Each(HasSubstr("labelSelector=x%3Done"))));
  }
}

TEST_F(GatewayTest, SelectorsAgreeWithTheApiServer) {
  const std::vector<std::string> values = {"1", "07", "x", "in", ""};
  std::mt19937 random(Seed());
  const auto pick = [&](const std::vector<std::string>& from) {
    return from[random() % from.size()];
  };
  ApplyMany(30, [&](int i) {
    json::Value object =
        Yaml(absl::StrCat("{kind: Gadget, metadata: {name: g", i + 10, "}}"));
    for (const char* key : {"a", "b.io/c", "in"}) {
      if (random() % 3 != 0)
        json::Ensure(object, {"metadata", "labels", key}) = pick(values);
    }
    return object;
  });
  const History cache(Client(), QueryOf("Gadget"));
  ASSERT_EVENTUALLY(cache.Current(), true);
  const std::vector<std::string> keys = {"a",    "b.io/c", "in",
                                         "none", "!a",     "! in"};
  const std::vector<std::string> tails = {
      "",       "",          "=1",          "== x",
      "!=in",   "=",         "!=",          ">1",
      "< 7",    ">x",        " in (1,x)",   " notin (in, 07)",
      " in ()", " in (,1)",  " notin (1,)", " in (1,,x)",
      "in(1)",  " in (1 x)", " in 1",       "=1=",
      ">-1",    ">",         " x",          "=é"};
  const std::vector<std::string> fields = {"",
                                           "",
                                           "metadata.name=g12",
                                           "metadata.name!=g12,",
                                           "metadata.name==g\\,",
                                           "metadata.namespace=" + name_,
                                           "metadata.name",
                                           "spec.x=1",
                                           " metadata.name=g12"};
  int accepted = 0;
  for (int i = 0; i < 400; ++i) {
    std::string selector = pick(keys) + pick(tails);
    if (random() % 3 == 0)
      absl::StrAppend(&selector, pick({",", " , ", ",,"}), pick(keys),
                      pick(tails));
    api::ListRequest request;
    *request.mutable_query() = QueryOf("Gadget", selector);
    request.mutable_query()->set_field_selector(pick(fields));
    request.set_allow_cached(true);
    SCOPED_TRACE(request.query().label_selector() + " | " +
                 request.query().field_selector());
    const auto truth = TheSuite().plane().client().Send(
        {.path = absl::StrCat("/apis/test.trimtab.io/v1/namespaces/", name_,
                              "/gadgets?labelSelector=", kube::Escape(selector),
                              "&fieldSelector=",
                              kube::Escape(request.query().field_selector()))});
    ASSERT_EQ(client_->List(request, {}).status().code(), truth.status().code())
        << truth.status();
    if (!truth.ok()) continue;
    ++accepted;
    const json::Value list = json::Parse(*truth).value();
    std::vector<std::string> expected;
    for (const auto& item : json::ArrayAt(list, {"items"}))
      expected.emplace_back(json::StringAt(item, {"metadata", "name"}));
    ASSERT_EQ(Listed(request), expected);
  }
  EXPECT_GT(accepted, 50);
}

TEST_F(GatewayTest, AFieldThatOnlyTheApiServerKnowsIsLeftToIt) {
  Apply(
      "{kind: Secret, metadata: {name: a}, type: example/a}\n---\n{kind: "
      "Secret, metadata: {name: b}}");
  api::Query query = QueryOf("Secret");
  const History wide(Client(), query);
  query.set_field_selector("type=example/a");
  const History typed(Client(), query);
  ASSERT_EVENTUALLY(typed.log(),
                    ElementsAre("START_OVER_NEW", "ADDED a", "SYNCED"));
  query.set_field_selector("colour=red");
  const History wrong(Client(), query);
  ASSERT_EVENTUALLY(wrong.error(), Fails(Code::kInvalidArgument, "colour"));
}

TEST_F(GatewayTest, AProjectionHoldsItsFieldsAndSleepsThroughOthers) {
  Apply("{kind: Widget, metadata: {name: w}, spec: {a: 1, b: 1}}");
  api::Query query = QueryOf("Widget");
  query.add_fields("/spec/a");
  const History field(Client(), query);
  Apply("{kind: ConfigMap, metadata: {name: m}, data: {k: one}}");
  query = QueryOf("ConfigMap");
  query.add_fields("/metadata");
  const History metadata(Client(), query);
  ASSERT_EVENTUALLY(field.Current() && metadata.Current(), true);
  Patch("Widget/w", "{spec: {b: 2}}");
  Patch("Widget/w", "{spec: {a: 2}}");
  Patch("ConfigMap/m", "{data: {k: two}}");
  Patch("ConfigMap/m", "{metadata: {labels: {l: v}}}");
  ASSERT_EVENTUALLY(field.Current() && metadata.Current(), true);
  EXPECT_THAT(field.log(), Contains("MODIFIED w").Times(1));
  EXPECT_THAT(metadata.log(), Contains("MODIFIED m").Times(1));
  EXPECT_THAT(field.Object(name_ + "/w"), HasSubstr(R"("spec":{"a":2})"));
  EXPECT_THAT(metadata.Object(name_ + "/m"),
              AllOf(HasSubstr(R"("l":"v")"), Not(HasSubstr("two"))));
}

TEST_F(GatewayTest, ListPagesAndIndicesGiveTheSameWithAndWithoutACache) {
  ApplyMany(9, [&](int i) {
    return Yaml(absl::StrCat("{kind: Widget, metadata: {name: w", i,
                             "}, spec: {rules: [{host: h", i % 3,
                             "}, {host: all}]}}"));
  });
  api::ListRequest request;
  *request.mutable_query() = QueryOf("Widget");
  request.set_page_size(2);
  request.set_allow_cached(true);
  EXPECT_THAT(Listed(request), SizeIs(9));
  request.mutable_index()->set_name("/spec/rules/*/host");
  request.mutable_index()->set_value("h1");
  EXPECT_THAT(Listed(request), ElementsAre("w1", "w4", "w7"));

  const History cache(Client(), QueryOf("Widget"));
  ASSERT_EVENTUALLY(cache.Current(), true);
  const Audit audit;
  EXPECT_THAT(Listed(request), ElementsAre("w1", "w4", "w7"));
  Patch("Widget/w4", "{spec: {rules: []}}");
  ASSERT_EVENTUALLY(Listed(request), ElementsAre("w1", "w7"));
  api::GetRequest get = GetOf("Widget", "w1");
  get.set_allow_cached(true);
  EXPECT_EQ(json::Parse(client_->Get(get, {}).value().object()).value(),
            Get("Widget/w1"));
  EXPECT_THAT(audit.Requests("list", "widgets"), IsEmpty());
  EXPECT_THAT(audit.Requests("get", "widgets"), IsEmpty());
}

TEST_F(GatewayTest, TheCacheGivesNoMoreThanTheApiServerWould) {
  Apply(
      "{kind: Secret, metadata: {name: mine}}\n---\n{kind: Secret, metadata: "
      "{name: theirs}}");
  const History cache(Client(), QueryOf("Secret"));
  ASSERT_EVENTUALLY(cache.Current(), true);
  const std::string token =
      TokenOf(Grant("narrow",
                    "[{apiGroups: [''], resources: [secrets], resourceNames: "
                    "[mine], verbs: [get, list, watch]}]"));
  api::Query query = QueryOf("Secret");
  const History all(Gateway(token), query);
  query.set_field_selector("metadata.name=mine");
  const History one(Gateway(token), query);
  ASSERT_EVENTUALLY(one.log(),
                    ElementsAre("START_OVER_NEW", "ADDED mine", "SYNCED"));
  ASSERT_EVENTUALLY(all.state(),
                    AllOf(StartsWith("STATE_FORBIDDEN"),
                          HasSubstr("narrow cannot list secrets")));
  EXPECT_THAT(all.log(), IsEmpty());
  api::GetRequest get = GetOf("Secret", "theirs");
  get.set_allow_cached(true);
  EXPECT_THAT(Gateway(token)->Get(get, {}),
              Fails(Code::kPermissionDenied, "cannot get"));

  // A RoleBinding gives no right on a cluster-scoped kind, whatever the query
  // says.
  query = QueryOf("Planet");
  query.set_namespace_(name_);
  const History planets(Client(), query);
  ASSERT_EVENTUALLY(planets.error(),
                    Fails(Code::kInvalidArgument, "cluster-scoped"));
}

TEST_F(GatewayTest, WritesAreTheCallersAndEachHasItsOwnResult) {
  const Audit audit;
  api::WriteRequest request;
  *request.add_writes() =
      WriteOf(Write::VERB_APPLY, "Widget/a", "{spec: {big: 9007199254740993}}");
  *request.add_writes() = WriteOf(Write::VERB_CREATE, "ConfigMap/b");
  *request.add_writes() = WriteOf(Write::VERB_APPLY, "ConfigMap/default/c");
  *request.add_writes() = WriteOf(Write::VERB_APPLY, "LateKind/d");
  (*request.add_writes() = WriteOf(Write::VERB_APPLY, "ConfigMap/e"))
      .set_dry_run(true);
  const api::WriteResponse response = client_->Write(request, {}).value();
  EXPECT_THAT(response.results(0).object(), HasSubstr("9007199254740993"));
  ASSERT_OK(cluster::StatusOf(response.results(1)));
  EXPECT_THAT(cluster::StatusOf(response.results(2)),
              Fails(Code::kPermissionDenied, account_.User()));
  EXPECT_THAT(cluster::StatusOf(response.results(3)),
              Fails(Code::kFailedPrecondition, "does not serve LateKind"));
  ASSERT_OK(cluster::StatusOf(response.results(4)));
  EXPECT_THAT(Names("ConfigMap"), ElementsAre("b"));
  EXPECT_THAT(audit.Writers(),
              AllOf(SizeIs(3), Each(HasSubstr(" as " + account_.User()))));

  Write status = WriteOf(Write::VERB_JSON_PATCH, "Widget/a",
                         "[{op: add, path: /status, value: {count: 1}}]");
  status.set_subresource("status");
  ASSERT_OK(Send(*client_, status));
  EXPECT_EQ(Field("Widget/a", "/status/count"), "1");
  Write remove = WriteOf(Write::VERB_DELETE, "ConfigMap/b");
  remove.set_dry_run(true);
  ASSERT_OK(Send(*client_, remove));
  EXPECT_TRUE(Exists("ConfigMap/b"));
  remove.set_dry_run(false);
  EXPECT_EQ(Send(*client_, remove).value(), "");
  EXPECT_FALSE(Exists("ConfigMap/b"));
}

TEST_F(GatewayTest, PreconditionsKeepAWriteOffASuccessorAndBringNothingBack) {
  for (const std::string reference : {"ConfigMap/x", "Widget/x"}) {
    SCOPED_TRACE(reference);
    Write create = WriteOf(Write::VERB_APPLY, reference);
    create.mutable_preconditions()->set_absent(true);
    ASSERT_OK(Send(*client_, create));
    EXPECT_THAT(Send(*client_, create), Fails(Code::kAborted, ""));

    const std::string label = "{metadata: {labels: {late: write}}}";
    std::vector<Write> late = {
        WriteOf(Write::VERB_APPLY, reference, label),
        WriteOf(Write::VERB_MERGE_PATCH, reference, label),
        WriteOf(Write::VERB_JSON_PATCH, reference,
                "[{op: add, path: /metadata/labels, value: {late: write}}]"),
        WriteOf(Write::VERB_DELETE, reference)};
    for (Write& write : late)
      write.mutable_preconditions()->set_uid(Uid(reference));
    Delete(reference);
    for (const Write& write : late)
      EXPECT_THAT(Send(*client_, write).status().code(),
                  ::testing::AnyOf(Code::kAborted, Code::kNotFound));
    EXPECT_FALSE(Exists(reference));
    ASSERT_OK(Send(*client_, create));
    for (Write& write : late) {
      EXPECT_THAT(Send(*client_, write), Fails(Code::kAborted, ""))
          << write.verb();
      write.mutable_preconditions()->set_uid(Uid(reference));
      write.mutable_preconditions()->set_resource_version("2");
      EXPECT_THAT(Send(*client_, write), Fails(Code::kAborted, ""))
          << write.verb();
    }
    EXPECT_EQ(Field(reference, "/metadata/labels"), "");
  }
}

TEST_F(GatewayTest, AnErrorAboutASecretDoesNotQuoteIt) {
  for (const char* fields :
       {"{data: {k: {hunter2: hunter2}}}", "{stringData: {k: [hunter2]}}",
        "{data: {hunter2/: eA==}}"}) {
    for (const auto verb : {Write::VERB_APPLY, Write::VERB_CREATE}) {
      const absl::Status status =
          Send(*client_, WriteOf(verb, "Secret/s", fields)).status();
      EXPECT_FALSE(status.ok());
      // A key's name may be told; it is not data.
      if (std::string(fields).find("hunter2/") == std::string::npos)
        EXPECT_THAT(status.message(), Not(HasSubstr("hunter2")));
    }
  }
}

TEST_F(GatewayTest, APacedStreamGetsEveryChangeInFewerMessages) {
  api::WatchRequest request;
  *request.mutable_query() = QueryOf("ConfigMap");
  request.set_pace_milliseconds(1001);
  EXPECT_THAT(client_->Watch(request, {}, [](auto&) {}),
              Fails(Code::kInvalidArgument, "1,000"));
  request.set_pace_milliseconds(1000);
  std::atomic<int> messages = 0;
  std::atomic<int> events = 0;
  const std::jthread watch([&](const std::stop_token& stop) {
    client_
        ->Watch(request, stop,
                [&](const api::WatchResponse& message) {
                  ++messages;
                  events += message.events_size();
                })
        .IgnoreError();
  });
  ASSERT_EVENTUALLY(messages.load(), ::testing::Gt(0));
  for (int i = 0; i < 40; ++i)
    Apply(absl::StrCat("{kind: ConfigMap, metadata: {name: m", i, "}}"));
  ASSERT_EVENTUALLY(events.load(), 40);
  EXPECT_LT(messages, 20);
}

TEST_F(GatewayTest, InputPastALimitIsRefusedWithTheLimit) {
  Write write = WriteOf(Write::VERB_APPLY, "ConfigMap/x");
  api::WriteRequest many;
  for (int i = 0; i < 257; ++i) *many.add_writes() = write;
  EXPECT_THAT(client_->Write(many, {}), Fails(Code::kInvalidArgument, "256"));
  write.set_body(std::string(4 << 20, ' '));
  EXPECT_THAT(Send(*client_, write), Fails(Code::kInvalidArgument, "3 MiB"));
  write.set_body(std::string(100'000, '['));
  EXPECT_THAT(Send(*client_, write), Fails(Code::kInvalidArgument, "too deep"));
  write.set_body(std::string(9 << 20, ' '));
  EXPECT_THAT(Send(*client_, write),
              Fails(Code::kResourceExhausted, "larger than max"));
  api::ListRequest list;
  *list.mutable_query() = QueryOf("ConfigMap", std::string(5000, 'a'));
  EXPECT_THAT(client_->List(list, {}), Fails(Code::kInvalidArgument, "4 KiB"));
  EXPECT_THAT(client_->Get(GetOf("ConfigMap", "../secrets/x"), {}),
              Fails(Code::kInvalidArgument, "not a valid name"));
  api::WatchRequest watch;
  *watch.mutable_query() = QueryOf("ConfigMap");
  watch.set_resume_token("nonsense");
  const History history(Client(), watch);
  ASSERT_EVENTUALLY(history.error(),
                    Fails(Code::kInvalidArgument, "resume token"));
  ASSERT_OK(Send(*client_, WriteOf(Write::VERB_APPLY, "ConfigMap/x")));
}

TEST_F(GatewayTest,
       AFloodOfOversizedWritesUnderAMemoryCapLeavesOthersUnaffected) {
#if __has_feature(address_sanitizer)
  GTEST_SKIP() << "AddressSanitizer reserves terabytes";
#endif
  const History history(Client(), QueryOf("ConfigMap"));
  ASSERT_EVENTUALLY(history.Current(), true);
  const os::Process gateway = TheFolder().Find("gateway");
  const rlimit cap = {
      .rlim_cur = (gateway.Statistic("VmData") + (rlim_t{1} << 20)) << 10,
      .rlim_max = RLIM_INFINITY};
  const int64_t resident = gateway.Statistic("VmHWM");
  ASSERT_EQ(prlimit(gateway.id, RLIMIT_DATA, &cap, nullptr), 0);
  std::vector<std::jthread> senders;
  // Past the limit of a request, and within it but past that of a write.
  for (const int mebibytes : {60, 60, 60, 60, 7, 7, 7, 7}) {
    senders.emplace_back([&, mebibytes] {
      Write write = WriteOf(Write::VERB_APPLY, "ConfigMap/x");
      write.set_body(std::string(mebibytes << 20, '['));
      for (int i = 0; i < 5; ++i) {
        EXPECT_THAT(Send(*Client(), write),
                    ::testing::AnyOf(Fails(Code::kInvalidArgument, "3 MiB"),
                                     Fails(Code::kResourceExhausted, "")));
      }
    });
  }
  ASSERT_OK(Send(*client_, WriteOf(Write::VERB_APPLY, "ConfigMap/x")));
  senders.clear();
  ASSERT_EVENTUALLY(history.log(),
                    ElementsAre("START_OVER_NEW", "SYNCED", "ADDED x"));
  EXPECT_TRUE(gateway.Running());
  // gRPC never held the requests that were past its limit.
  EXPECT_LT(gateway.Statistic("VmHWM") - resident, 400 << 10);
  SetUpTestSuite();
}

TEST_F(GatewayTest,
       ActingAsAnotherTakesAVerbAndAnUnprotectedAccountThatExists) {
  Apply("{kind: ConfigMap, metadata: {name: m}}");
  api::GetRequest request = GetOf("ConfigMap", "m");
  const auto as = [&](cluster::Cluster& caller, const std::string& ns,
                      const std::string& name) {
    request.mutable_act_as()->set_namespace_(ns);
    request.mutable_act_as()->set_name(name);
    return caller.Get(request, {});
  };
  const auto plain = Gateway(TokenOf(Grant("plain", "[]")));
  EXPECT_THAT(as(*plain, name_, "user"),
              Fails(Code::kPermissionDenied, "cannot act-as"));
  const auto agent =
      Gateway(TokenOf(Grant("agent",
                            "[{apiGroups: [trimtab.io], resources: "
                            "[serviceaccounts], verbs: [act-as]}]",
                            true)));
  ASSERT_OK(as(*agent, name_, "user"));
  EXPECT_THAT(as(*agent, name_, "plain"),
              Fails(Code::kPermissionDenied, "cannot get resource"));
  EXPECT_THAT(as(*agent, name_, "ghost"),
              Fails(Code::kPermissionDenied, "does not exist"));
  EXPECT_THAT(as(*agent, "kube-system", "default"),
              Fails(Code::kPermissionDenied, "protected"));
  EXPECT_THAT(as(*agent, "trimtab-system", "trimtab-gateway"),
              Fails(Code::kPermissionDenied, "protected"));
  EXPECT_THAT(as(*agent, name_, "user\r\nImpersonate-Group: x"),
              Fails(Code::kInvalidArgument, "act_as"));
}

TEST_F(GatewayTest,
       AbandonTakesOnlyOurFinalizerAndOnlyInANamespaceThatIsBeingDeleted) {
  const auto janitor =
      Gateway(TokenOf({"trimtab-system", "trimtab-orchestrator"}));
  Apply(
      "{kind: Widget, metadata: {name: w, finalizers: [example.com/a, "
      "trimtab.io/c]}}");
  Delete("Widget/w");
  api::AbandonRequest request;
  *request.mutable_kind() = KindNamed("Widget");
  request.set_namespace_(name_);
  request.set_finalizer("trimtab.io/c");
  EXPECT_THAT(janitor->Abandon(request, {}).value().held(),
              ElementsAre(name_ + "/w"));
  request.add_names("w");
  EXPECT_THAT(janitor->Abandon(request, {}),
              Fails(Code::kFailedPrecondition, "not being deleted"));
  Delete("Namespace/$N");
  ASSERT_OK(janitor->Abandon(request, {}));
  request.set_finalizer("example.com/a");
  EXPECT_THAT(janitor->Abandon(request, {}),
              Fails(Code::kInvalidArgument, "trimtab.io/"));
  EXPECT_EQ(Field("Widget/w", "/metadata/finalizers"), R"(["example.com/a"])");
}

TEST_F(GatewayTest, RealUsersCrdsPassThroughAsKubectlReadsThem) {
  const std::string data = os::Environment("TRIMTAB_PEER_DATA");
  if (data.empty()) GTEST_SKIP() << "TRIMTAB_PEER_DATA is not set";
  const std::string token = TokenOf(Grant("installer", kEverything, true));
  const History history(Gateway(token), QueryOf("CustomResourceDefinition"));
  int count = 0;
  for (const auto& file : std::filesystem::directory_iterator(data + "/crds")) {
    if (file.path().extension() != ".yaml") continue;
    SCOPED_TRACE(file.path());
    const json::Value crd =
        json::ParseYaml(os::ReadFile(file.path()).value()).value().at(0);
    EXPECT_TRUE(crd == json::Parse(TheSuite()
                                       .plane()
                                       .Kubectl({"create", "--dry-run=client",
                                                 "--validate=false", "-o",
                                                 "json", "-f", file.path()})
                                       .value())
                           .value());
    Write write =
        WriteOf(Write::VERB_APPLY,
                absl::StrCat("CustomResourceDefinition/",
                             json::StringAt(crd, {"metadata", "name"})));
    write.set_body(json::Serialize(crd));
    ASSERT_OK(Send(*Gateway(token), write));
    ASSERT_EVENTUALLY(
        json::Parse(history.Object("/" + write.name())).value_or(nullptr) ==
            Get("CustomResourceDefinition/" + write.name()),
        true);
    ++count;
  }
  EXPECT_GT(count, 0);
}

// The client that every service uses, with kubeconfigs as people have them.
class KubeconfigTest : public WorldTest {
 protected:
  std::unique_ptr<kube::Client> ClientWith(const std::string& user) {
    const std::string path = TheFolder().Path(name_ + ".kubeconfig");
    EXPECT_EQ(TheSuite().plane().WriteKubeconfig(
                  path, TheSuite().plane().address(), user),
              absl::OkStatus());
    return std::make_unique<kube::Client>(
        kube::LoadConfig({.kubeconfig = path}).value());
  }

  static std::string WhoAmI(kube::Client& client) {
    const auto body = client.Send(
        {.method = "POST",
         .path = "/apis/authentication.k8s.io/v1/selfsubjectreviews",
         .body = "{}"});
    if (!body.ok()) return body.status().ToString();
    return std::string(json::StringAt(json::Parse(*body).value(),
                                      {"status", "userInfo", "username"}));
  }

  void Save(const std::string& file, const std::string& text) const {
    ASSERT_OK(os::WriteFile(TheFolder().Path(file), text));
  }
  std::string ApiToken(const std::string& name) const {
    return TheSuite().plane().Token(Grant(name, "[]"), "").value();
  }
};

TEST_F(KubeconfigTest, ATokenFileIsReadAgainWhenTheOldTokenIsRefused) {
  Save("rotating", ApiToken("first") + "\r\n");
  const auto client = ClientWith("{tokenFile: rotating}");
  EXPECT_THAT(WhoAmI(*client), HasSubstr(":first"));
  Save("rotating", "expired");
  const auto late = ClientWith("{tokenFile: rotating}");
  EXPECT_THAT(WhoAmI(*late), HasSubstr("rejected our credentials"));
  Save("rotating", ApiToken("second"));
  EXPECT_THAT(WhoAmI(*late), HasSubstr(":second"));
  ASSERT_EVENTUALLY(WhoAmI(*client), HasSubstr(":second"));
}

TEST_F(KubeconfigTest, APodNeedsNone) {
  const std::string& address = TheSuite().plane().address();
  Save("token", ApiToken("pod"));
  Save("ca.crt", TheSuite().plane().authority().certificate_pem);
  Save("namespace", name_);
  setenv("KUBERNETES_SERVICE_HOST", TheFolder().host().c_str(), 1);
  setenv("KUBERNETES_SERVICE_PORT",
         address.substr(address.find(':') + 1).c_str(), 1);
  const auto config = kube::LoadConfig({.pod_folder = TheFolder().Path("")});
  unsetenv("KUBERNETES_SERVICE_HOST");
  ASSERT_OK(config);
  kube::Client client(*config);
  EXPECT_THAT(WhoAmI(client), HasSubstr(name_ + ":pod"));
}

TEST_F(KubeconfigTest, AClientCertificateMayBeInFiles) {
  ASSERT_OK(sandbox::SaveKeyPair(
      TheFolder().Path("alice"),
      TheSuite().plane().MakeLeaf({.subject = {{"CN", "alice"}}}).value()));
  EXPECT_EQ(WhoAmI(*ClientWith(
                "{client-certificate: alice.crt, client-key: ./alice.key}")),
            "alice");
}

TEST_F(KubeconfigTest, AnExecPluginRunsAgainOnlyWhenItsCredentialHasExpired) {
  Save("plugin",
       "#!/bin/sh\ncd \"$(dirname \"$0\")\"; echo \"$KUBERNETES_EXEC_INFO "
       "$HINT\" >>plugin.runs; cat \"$1\"\n");
  std::filesystem::permissions(TheFolder().Path("plugin"),
                               std::filesystem::perms::owner_all);
  const auto credential = [&](const std::string& name,
                              const std::string& expiry) {
    Save("credential",
         absl::StrCat(R"({"status":{"token":")", ApiToken(name),
                      R"(","expirationTimestamp":")", expiry, "\"}}"));
  };
  credential("first", "2000-01-01T00:00:00Z");
  const auto client = ClientWith(
      "{exec: {apiVersion: client.authentication.k8s.io/v1, command: ./plugin, "
      "args: [credential], "
      "env: [{name: HINT, value: hello}], provideClusterInfo: true}}");
  EXPECT_THAT(WhoAmI(*client), HasSubstr(":first"));
  credential("second", "2999-01-01T00:00:00Z");
  EXPECT_THAT(WhoAmI(*client), HasSubstr(":second"));
  credential("third", "2999-01-01T00:00:00Z");
  EXPECT_THAT(WhoAmI(*client), HasSubstr(":second"));
  EXPECT_THAT(
      os::ReadFile(TheFolder().Path("plugin.runs")).value(),
      AllOf(HasSubstr(TheSuite().plane().address()), HasSubstr("} hello")));
}

TEST_F(KubeconfigTest, TheServerIsVerifiedByItsAuthorityAndName) {
  kube::Config config = TheSuite().plane().client().config();
  config.tls_server_name = "kubernetes.default.svc";
  const auto who = [&] {
    kube::Client client(config);
    return WhoAmI(client);
  };
  EXPECT_EQ(who(), "admin");
  config.tls_server_name = "other.example";
  EXPECT_THAT(who(), HasSubstr("other.example"));
  config.tls_server_name = "";
  config.ca_pem = os::ReadFile(TheSuite().ca_file()).value();
  EXPECT_THAT(who(), HasSubstr("certificate"));
}

TEST_F(KubeconfigTest, AProxyUrlCarriesTheConnection) {
  const std::string address = AddressOf("http-proxy");
  ASSERT_OK(TheFolder().Start(
      "http-proxy",
      {{"python", "-u",
        TheSuite().root() + "/integration_tests/rig/connect_proxy.py",
        address}}));
  ASSERT_EVENTUALLY(TheFolder().Log("http-proxy"), HasSubstr("listening"));
  kube::Config config = TheSuite().plane().client().config();
  config.proxy_url = "http://" + address;
  kube::Client client(config);
  EXPECT_EQ(WhoAmI(client), "admin");
  EXPECT_THAT(TheFolder().Log("http-proxy"),
              HasSubstr("CONNECT " + TheSuite().plane().address()));
}

}  // namespace
}  // namespace trimtab::rig
