#include "libs/engine/plan.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "libs/engine/managed_fields.h"
#include "libs/engine/problem.h"
#include "libs/engine/readiness.h"
#include "libs/engine/status.h"
#include "libs/json/yaml.h"

namespace trimtab::engine {
namespace {

using Action = Step::Action;
using ::testing::HasSubstr;

json::Value Yaml(const std::string& text) {
  return json::ParseYaml(text).value().at(0);
}

json::Value Merged(json::Value value, const std::string& patch) {
  json::MergePatch(value, Yaml(patch));
  return value;
}

json::Value Managed(json::Value object, const std::string& ours,
                    const std::string& theirs = "{}") {
  json::Ensure(object, {"metadata", "managedFields"}) =
      Yaml("[{manager: trimtab-c, operation: Apply, fieldsV1: " + ours +
           "}, {manager: other, operation: Update, fieldsV1: " + theirs + "}]");
  return object;
}

class PlanTest : public ::testing::Test {
 protected:
  absl::StatusOr<std::vector<DesiredChild>> Read(
      const std::vector<std::string>& objects) {
    v1::ReconcileResponse reply;
    for (const std::string& text : objects)
      reply.add_children()->set_object(json::Serialize(Yaml(text)));
    return ReadChildren(spec_, parent_, reply, [](const Kind& kind) {
      return KindFacts{.namespaced = kind.kind != "Node"};
    });
  }

  // As the API server would hold the child "a".
  json::Value Live() { return Merged(child_.object, "{metadata: {uid: u}}"); }
  Step Plan(const json::Value& live) {
    return PlanChild(spec_, parent_, child_, &live);
  }

  Spec spec_{.name = "c", .parent = {"x.io/v1", "P"}};
  Parent parent_{
      Yaml("{apiVersion: x.io/v1, kind: P, metadata: {name: p, namespace: ns, "
           "uid: p1, generation: 2}}")};
  DesiredChild child_ =
      Read({"{apiVersion: v1, kind: ConfigMap, metadata: {name: a}}"})
          .value()[0];
};

TEST_F(PlanTest, AFaultyReplyIsRefusedWhole) {
  const std::string good =
      "{apiVersion: v1, kind: ConfigMap, metadata: {name: a}}";
  for (const auto& [bad, cause] : {
           std::pair{good.c_str(), "twice"},
           {"[1]", "child 2 is not a JSON object"},
           {"{apiVersion: v1, kind: ConfigMap, metadata: {generateName: a}}",
            "metadata.name"},
           {"{apiVersion: v1, kind: Pod, metadata: {name: a, namespace: far}}",
            "allowedNamespaces"},
           {"{apiVersion: v1, kind: Node, metadata: {name: a}}",
            "allowClusterScoped"},
           {"{apiVersion: x.io/v2, kind: P, metadata: {name: p}}",
            "its own child"},
       }) {
    const absl::Status status = Read({good, bad}).status();
    EXPECT_EQ(ReasonOf(status), Reason::kInvalidReply) << bad;
    EXPECT_THAT(status.message(), HasSubstr(cause));
  }
}

TEST_F(PlanTest, AChildHandedBackIsTheSameChild) {
  EXPECT_EQ(
      json::SerializeSorted(Read({json::Serialize(Live())}).value()[0].object),
      json::SerializeSorted(child_.object));
}

TEST_F(PlanTest, OnlyOurOwnIsOurs) {
  const auto owner = [&](const std::string& patch) {
    return OwnershipOf(spec_, parent_, Merged(Live(), patch)).owner;
  };
  EXPECT_EQ(owner("{}"), Owner::kUs);
  EXPECT_EQ(owner("{metadata: {ownerReferences: null}}"), Owner::kUs);
  EXPECT_EQ(owner("{metadata: {name: a-copy}}"), Owner::kNobody);
  EXPECT_EQ(owner("{metadata: {annotations: null, ownerReferences: null}}"),
            Owner::kNobody);
  EXPECT_EQ(owner("{metadata: {labels: {trimtab.io/controller: d}}}"),
            Owner::kSomeoneElse);
  EXPECT_EQ(owner("{metadata: {ownerReferences: null, labels: "
                  "{trimtab.io/parent: q}}}"),
            Owner::kSomeoneElse);
  EXPECT_EQ(owner("{metadata: {ownerReferences: [{kind: Q, name: p, "
                  "controller: true}]}}"),
            Owner::kSomeoneElse);
}

TEST_F(PlanTest, LabelsInAnotherNamespaceMakeNoChild) {
  const json::Value forged =
      Merged(Live(),
             "{metadata: {namespace: far, annotations: {trimtab.io/child: "
             "ConfigMap/far/a}, ownerReferences: null, labels: "
             "{trimtab.io/parent-namespace: ns}}}");
  EXPECT_FALSE(IsChild(spec_, parent_, forged));
  spec_.allowed_namespaces = {"far"};
  EXPECT_TRUE(IsChild(spec_, parent_, forged));
}

TEST_F(PlanTest, NobodysObjectIsTakenOnlyByOptInAndAnothersNever) {
  const json::Value nobodys = Yaml(
      "{apiVersion: v1, kind: ConfigMap, metadata: {name: a, namespace: ns}}");
  EXPECT_EQ(Plan(nobodys).action, Action::kConflict);
  spec_.adopt = true;
  EXPECT_EQ(Plan(nobodys).action, Action::kUpdate);
  EXPECT_THAT(Plan(Merged(nobodys,
                          "{metadata: {ownerReferences: [{kind: Q, name: q, "
                          "controller: true}]}}"))
                  .note,
              HasSubstr("belongs to Q q"));
}

TEST_F(PlanTest, AReferenceToAnEarlierParentIsMendedFirst) {
  const Step step =
      Plan(Merged(Live(),
                  "{metadata: {ownerReferences: [{apiVersion: x.io/v1, kind: "
                  "P, name: p, uid: p0, controller: true}]}}"));
  ASSERT_EQ(step.action, Action::kMend);
  EXPECT_EQ(json::ArrayAt(step.patch, {"metadata", "ownerReferences"}),
            json::Array(1, parent_.OwnerReference()));
}

TEST_F(PlanTest, AKeptChildGetsItsReferenceBackAndAWaitingOneIsNotRecorded) {
  child_.update = v1::Child::UPDATE_KEEP;
  EXPECT_EQ(Plan(Live()).action, Action::kNothing);
  EXPECT_EQ(Plan(Merged(Live(), "{metadata: {ownerReferences: null}}")).action,
            Action::kMend);
  child_.update = v1::Child::UPDATE_CREATE_ONLY;
  child_.irreplaceable = true;
  for (const Action action : {Action::kWait, Action::kCreate}) {
    const Step step{action};
    EXPECT_EQ(PlanRecord(spec_, {}, {&child_, 1}, {&step, 1}, {})
                  .irreplaceable.size(),
              action == Action::kCreate ? 1U : 0U);
  }
}

TEST_F(PlanTest, ARecordKnowsARestoreFromACopy) {
  const Record record{.irreplaceable = {child_.id}};
  json::Value marked = parent_.object();
  json::Ensure(marked, {"metadata", "annotations", "record.trimtab.io/c"}) =
      record.Serialize(parent_);
  EXPECT_EQ(Record::Of(spec_, Parent(marked)), record);
  EXPECT_EQ(
      Record::Of(spec_,
                 Parent(Merged(marked, "{metadata: {name: copy, uid: p2}}"))),
      Record());
  const Record moved = Record::Of(
      spec_, Parent(Merged(marked, "{metadata: {namespace: new, uid: p2}}")));
  EXPECT_TRUE(moved.restored);
  EXPECT_EQ(moved.irreplaceable.begin()->ns, "new");
}

TEST_F(PlanTest, AStatusIsWrittenOnlyWhenItDiffers) {
  const StatusWish wish{
      .fields = Yaml("{n: 1, none: [], nothing: null}").as_object(),
      .conditions = std::vector<v1::Condition>()};
  json::Value stored = parent_.object();
  json::Ensure(stored, {"status"}) =
      *PlanStatus(spec_, parent_, wish, absl::OkStatus(), absl::UnixEpoch());
  const Parent settled(Merged(
      stored,
      R"({status: {none: null, nothing: null, theirs: 2}, metadata: {managedFields: [{
      manager: trimtab-c, operation: Apply, subresource: status,
      fieldsV1: {"f:status": {"f:n": {}, "f:conditions": {}}}}]}})"));
  EXPECT_FALSE(PlanStatus(spec_, settled, wish, absl::OkStatus(), absl::Now()));

  const json::Value failed =
      *PlanStatus(spec_, settled, {},
                  Problem(Reason::kReconcilerFailed, "boom"), absl::Now());
  EXPECT_EQ(json::IntAt(failed, {"n"}), 1);
  EXPECT_TRUE(json::At(failed, {"theirs"}).is_null());
  EXPECT_EQ(
      json::StringAt(json::ArrayAt(failed, {"conditions"})[0], {"message"}),
      "boom");
}

TEST(StillOwns, SeesLostFieldsAndReorderedLists) {
  const json::Value applied =
      Yaml("{ports: [{port: 1}, {port: 1, protocol: UDP}], args: []}");
  const std::string ours =
      R"({"f:ports": {'k:{"port":1,"protocol":"UDP"}': {".": {}, "f:port": {}, "f:protocol": {}},
                                          'k:{"port":1,"protocol":"TCP"}': {".": {}, "f:port": {}}}})";
  const json::Value live = Yaml(
      "{ports: [{port: 1, protocol: TCP}, {port: 9, protocol: TCP}, {port: 1, "
      "protocol: UDP}]}");
  const auto owns = [&](const json::Value& object) {
    return StillOwns(applied, object, "trimtab-c");
  };
  EXPECT_TRUE(owns(Managed(live, ours)));
  EXPECT_FALSE(owns(Managed(live, "{\"f:other\": {}}")));
  EXPECT_FALSE(owns(Managed(
      Yaml("{ports: [{port: 1, protocol: UDP}, {port: 1, protocol: TCP}]}"),
      ours)));
  // Someone filled a list that we want empty: drift if atomic, their own
  // business if keyed.
  EXPECT_FALSE(
      owns(Managed(Merged(live, "{args: [x]}"), ours, R"({"f:args": {}})")));
  EXPECT_TRUE(owns(Managed(Merged(live, "{args: [x]}"), ours,
                           R"({"f:args": {'v:"x"': {}}})")));
}

TEST(Unshare, TakesOnlyWhatWeApplyAndSettles) {
  json::Value live = Managed({}, R"({"f:data": {"f:a": {}}})",
                             R"({"f:data": {".": {}, "f:a": {}, "f:b": {}}})");
  const json::Array entries = Unshare(live, "trimtab-c").value();
  EXPECT_EQ(json::At(entries[1], {"fieldsV1"}),
            Yaml(R"({"f:data": {".": {}, "f:b": {}}})"));
  json::Ensure(live, {"metadata", "managedFields"}) = entries;
  EXPECT_FALSE(Unshare(live, "trimtab-c"));
}

TEST(IsReady, FollowsEachKindsOwnSign) {
  const std::string deployment =
      "{apiVersion: apps/v1, kind: Deployment, metadata: {generation: 2}, "
      "spec: {replicas: 1}, status: ";
  const std::string custom =
      "{apiVersion: x.io/v1, kind: X, metadata: {generation: 2}, status: ";
  for (const auto& [text, ready] : {
           std::pair{deployment + "{}}", false},
           {deployment + "{observedGeneration: 1, replicas: 1, "
                         "updatedReplicas: 1, availableReplicas: 1}}",
            false},
           {deployment + "{observedGeneration: 2, replicas: 2, "
                         "updatedReplicas: 1, availableReplicas: 1}}",
            false},
           {deployment + "{observedGeneration: 2, replicas: 1, "
                         "updatedReplicas: 1, availableReplicas: 1}}",
            true},
           {custom + "{}}", false},
           {custom + "{conditions: [{type: Ready, status: 'True', "
                     "observedGeneration: 1}]}}",
            false},
           {custom + "{conditions: [{type: Ready, status: 'True'}]}}", true},
           {"{apiVersion: v1, kind: Service}", true},
           {"{apiVersion: v1, kind: PersistentVolumeClaim, status: {phase: "
            "Pending}}",
            false},
           {"{apiVersion: batch/v1, kind: Job}", false},
       }) {
    EXPECT_EQ(IsReady(Yaml(text), true), ready) << text;
  }
}

TEST(Shorten, KeepsCharactersWhole) { EXPECT_EQ(Shorten("aéééé", 7), "aé..."); }

}  // namespace
}  // namespace trimtab::engine
