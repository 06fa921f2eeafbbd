// The version manager, as a sync controller calls it.
#include <thread>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "integration_tests/rig/federation.h"
#include "integration_tests/rig/rpc.h"
#include "libs/serving/call.h"
#include "libs/serving/channel.h"
#include "trimtab/federation/v1/versions.grpc.pb.h"

namespace trimtab::rig {
namespace {

namespace v1 = federation::v1;
using Stub = v1::VersionManager::Stub;
using Code = absl::StatusCode;
using ::testing::ElementsAre;
using ::testing::IsEmpty;

// Such as "a=1 b=2".
std::string Text(const auto& message) {
  return absl::StrJoin(message.versions(), " ",
                       [](std::string* out, const v1::ClusterVersion& it) {
                         absl::StrAppend(out, it.cluster_name(), "=",
                                         it.version());
                       });
}

class VersionsTest : public FederationTest {
 protected:
  VersionsTest()
      : token_(TokenOf(
            Grant("syncer",
                  "[{apiGroups: [trimtab.io], resources: [propagatedversions, "
                  "clusterpropagatedversions], verbs: ['*']}]",
                  true))) {}

  static Stub Connect(const std::string& process) {
    return Stub(serving::Dial(
        {.address = AddressOf(process),
         .peer_id = sandbox::IdOf("federation"),
         .identity =
             serving::Identity::Trusting(TheSuite().Trust().value()).value()}));
  }

  template <typename Request, typename Response>
  absl::StatusOr<Response> Call(
      serving::Method<Stub, Request, Response> method, const Request& request,
      const std::string& process = "federation") const {
    Stub stub = Connect(process);
    return serving::Call(stub, method, request, {.token = token_});
  }

  // Makes the object too.
  v1::UpdateRequest UpdateOf(const std::string& kind, const std::string& name,
                             const std::map<std::string, std::string>& versions,
                             const std::vector<std::string>& selected = {
                                 "a", "b", "c"}) const {
    Apply(absl::StrCat("{kind: ", kind, ", metadata: {name: '", name, "'}}"));
    const std::string reference = absl::StrCat(kind, "/", name);
    v1::UpdateRequest request;
    v1::Object& object = *request.mutable_object();
    object.set_api_version(KindNamed(kind).api_version());
    object.set_kind(kind);
    object.set_namespace_(Field(reference, "/metadata/namespace"));
    object.set_name(name);
    object.set_uid(Uid(reference));
    request.set_template_hash("t1");
    request.mutable_selected_clusters()->Assign(selected.begin(),
                                                selected.end());
    for (const auto& [cluster, version] : versions) {
      request.add_versions()->set_cluster_name(cluster);
      request.mutable_versions()->rbegin()->set_version(version);
    }
    return request;
  }

  static v1::GetRequest GetOf(const v1::UpdateRequest& update) {
    v1::GetRequest request;
    *request.mutable_object() = update.object();
    request.set_template_hash(update.template_hash());
    return request;
  }

  std::string token_;
};

TEST_F(VersionsTest, AnUpdateIsStoredOnceAndEveryReplicaKnowsIt) {
  StartService({.service = "federation", .name = "federation-2"});
  const Audit audit;
  v1::UpdateRequest update =
      UpdateOf("ConfigMap", "m", {{"a", "1"}, {"b", "1"}, {"c", "1"}});
  EXPECT_TRUE(Call(&Stub::Update, update)->changed());
  EXPECT_FALSE(Call(&Stub::Update, update, "federation-2")->changed());
  EXPECT_THAT(
      audit.Writers(),
      ::testing::Contains(
          ::testing::EndsWith(" as system:serviceaccount:" + name_ + ":syncer"))
          .Times(1));
  update = UpdateOf("ConfigMap", "m", {{"b", "2"}}, {"a", "b"});
  EXPECT_EQ(Text(*Call(&Stub::Update, update, "federation-2")), "a=1 b=2");
  Kill("federation-2");
  v1::GetRequest get = GetOf(update);
  EXPECT_EQ(Text(*Call(&Stub::Get, get)), "a=1 b=2");
  get.set_allow_cached(true);
  ASSERT_EVENTUALLY(Text(*Call(&Stub::Get, get)), "a=1 b=2");
  EXPECT_TRUE(Call(&Stub::HasSynced, v1::HasSyncedRequest())->synced());
  get.set_override_hash("o2");
  EXPECT_EQ(Text(*Call(&Stub::Get, get)), "");

  // The record goes with its object, and says nothing of a namesake.
  get = GetOf(update);
  get.mutable_object()->set_uid("another");
  EXPECT_EQ(Text(*Call(&Stub::Get, get)), "");
  Delete("ConfigMap/m");
  ASSERT_EVENTUALLY(Names("PropagatedVersion"), IsEmpty());
}

TEST_F(VersionsTest, OverlappingUpdatesLoseNothing) {
  std::vector<std::string> clusters;
  clusters.reserve(12);
  for (char name = 'a'; name < 'a' + 12; ++name) clusters.emplace_back(1, name);
  // Its name would not do for a record.
  const std::string name =
      absl::StrCat("system:", name_, ":", std::string(230, 'X'));
  {
    std::vector<std::jthread> callers;
    callers.reserve(clusters.size());
    for (const std::string& cluster : clusters) {
      callers.emplace_back(
          [this,
           update = UpdateOf("ClusterRole", name, {{cluster, "1"}}, clusters)] {
            ASSERT_OK(Call(&Stub::Update, update));
          });
    }
  }
  const v1::UpdateRequest update = UpdateOf("ClusterRole", name, {});
  EXPECT_EQ(Call(&Stub::Get, GetOf(update))->versions_size(), 12);
  v1::DeleteRequest removal;
  *removal.mutable_object() = update.object();
  for (int i = 0; i < 2; ++i) ASSERT_OK(Call(&Stub::Delete, removal));
  EXPECT_EQ(Call(&Stub::Get, GetOf(update))->versions_size(), 0);
}

TEST_F(VersionsTest, BatchesHaveAResultForEachAndAWatchSeesThem) {
  v1::WatchRequest watch;
  watch.set_api_version("v1");
  watch.set_kind("ConfigMap");
  watch.set_namespace_(name_);
  // Reads a stream until it has that many events after the mark.
  const auto follow = [&](size_t count) {
    Stub stub = Connect("federation");
    serving::CallContext context({.token = token_, .timeout = kPatience});
    const auto reader = stub.Watch(context.get(), watch);
    std::vector<std::string> seen;
    bool synced = false;
    for (v1::WatchResponse message;
         (!synced || seen.size() < count) && reader->Read(&message);) {
      EXPECT_TRUE(!message.start_over() || watch.resume_token().empty());
      for (const v1::Event& event : message.events())
        seen.push_back(absl::StrCat(event.deleted() ? "-" : "+",
                                    event.record().object().name(), " ",
                                    Text(event.record())));
      synced |= message.synced();
      watch.set_resume_token(message.resume_token());
    }
    context.get()->TryCancel();
    return seen;
  };
  // This keeps the gateway's history between the others.
  Stub holder = Connect("federation");
  serving::CallContext holding({.token = token_, .timeout = kPatience});
  const auto held = holder.Watch(holding.get(), watch);

  v1::BatchUpdateRequest updates;
  *updates.add_requests() = UpdateOf("ConfigMap", "m", {{"a", "1"}});
  *updates.add_requests() = UpdateOf("Secret", "m", {{"a", "2"}});
  *updates.add_requests() = UpdateOf("ConfigMap", "bad", {{"", "3"}});
  const auto updated = Call(&Stub::BatchUpdate, updates).value();
  EXPECT_EQ(Text(updated.results(1)), "a=2");
  EXPECT_EQ(updated.results(2).code(),
            static_cast<int>(Code::kInvalidArgument));
  EXPECT_THAT(follow(1), ElementsAre("+m a=1"));

  v1::BatchGetRequest gets;
  v1::BatchDeleteRequest deletes;
  for (const v1::UpdateRequest& update : updates.requests()) {
    *gets.add_requests() = GetOf(update);
    *deletes.add_requests()->mutable_object() = update.object();
  }
  const auto got = Call(&Stub::BatchGet, gets).value();
  EXPECT_EQ(Text(got.results(0)) + "," + Text(got.results(1)) + "," +
                Text(got.results(2)),
            "a=1,a=2,");
  ASSERT_OK(Call(&Stub::BatchDelete, deletes));
  EXPECT_THAT(Names("PropagatedVersion"), IsEmpty());
  EXPECT_THAT(follow(1), ElementsAre("-m a=1"));

  *updates.add_requests() = updates.requests(0);
  EXPECT_THAT(Call(&Stub::BatchUpdate, updates),
              Fails(Code::kInvalidArgument, "two updates for m"));
  while (gets.requests_size() <= 256) gets.add_requests();
  EXPECT_THAT(Call(&Stub::BatchGet, gets),
              Fails(Code::kInvalidArgument, "256"));

  Delete("ClusterRoleBinding/$N-syncer");
  for (v1::WatchResponse message; held->Read(&message);) {
  }
  EXPECT_EQ(held->Finish().error_code(), grpc::StatusCode::PERMISSION_DENIED);
}

TEST_F(VersionsTest, EveryCallRefusesACallerWithoutATokenOrTheRight) {
  ASSERT_OK(Call(&Stub::Update, UpdateOf("ConfigMap", "m", {{"a", "1"}})));
  const json::Value one = Yaml(
      "{object: {api_version: v1, kind: ConfigMap, namespace: $N, name: m, "
      "uid: " +
      Uid("ConfigMap/m") + "}}");
  json::Value cached = one;
  json::Ensure(cached, {"allow_cached"}) = true;
  const json::Value batch = json::Object{{"requests", json::Array(1, one)}};
  const std::string powerless = TokenOf({name_, "deployer"});
  const std::string for_kubernetes =
      TheSuite().plane().Token({name_, "syncer"}, "").value();
  for (const auto& [method, request] :
       std::vector<std::pair<std::string, json::Value>>{
           {"Get", one},
           {"Get", cached},
           {"Update", one},
           {"Delete", one},
           {"BatchGet", batch},
           {"BatchUpdate", batch},
           {"BatchDelete", batch},
           {"HasSynced", json::Object()},
           {"Watch",
            Yaml("{api_version: v1, kind: ConfigMap, namespace: $N}")}}) {
    SCOPED_TRACE(method);
    const auto call = [&](const std::string& token) {
      return Rpc("federation", "trimtab.federation.v1.VersionManager/" + method,
                 token, request);
    };
    EXPECT_THAT(call(""), Fails(Code::kUnauthenticated, ""));
    EXPECT_THAT(call(for_kubernetes),
                Fails(Code::kUnauthenticated, "audience"));
    if (method.starts_with("Batch")) {
      EXPECT_EQ(
          json::IntAt(call(powerless)->at_pointer("/results/0"), {"code"}),
          static_cast<int>(Code::kPermissionDenied));
    } else {
      EXPECT_THAT(call(powerless),
                  Fails(Code::kPermissionDenied, "propagatedversions"));
    }
  }
  EXPECT_EQ(Names("PropagatedVersion").size(), 1);
}

}  // namespace
}  // namespace trimtab::rig
