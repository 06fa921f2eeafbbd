// Claims under kills and restores.
#include <random>

#include "absl/strings/str_cat.h"
#include "integration_tests/rig/audit.h"
#include "integration_tests/rig/backup.h"
#include "integration_tests/rig/claims.h"
#include "integration_tests/rig/kill_trials.h"
#include "integration_tests/rig/rpc.h"

namespace trimtab::rig {
namespace {

using ::testing::Contains;
using ::testing::HasSubstr;
using ::testing::Not;
using ::testing::SizeIs;
using ::testing::StartsWith;

constexpr char kSpec[] =
    "{maps: {one: {k: v}}, password: true, compositeDeletePolicy: Foreground, "
    "writeConnectionSecretToRef: {name: login}}";

class ClaimFaultTest : public ClaimsTest {
 protected:
  std::string State() const {
    std::string state = Ready("Db/a");
    for (const char* kind : {"Db", "XDb", "ConfigMap", "Secret"}) {
      for (const json::Value& object : List(kind)) {
        absl::StrAppend(
            &state, "\n", kind, " ",
            json::StringAt(object, {"metadata", "name"}),
            json::Serialize(json::At(object, {"metadata", "finalizers"})));
      }
    }
    std::set<std::string> passwords;
    for (const json::Value& secret : List("Secret"))
      passwords.emplace(json::StringAt(secret, {"data", "password"}));
    return absl::StrCat(state, "\npasswords: ", passwords.size());
  }

  KillTrials trials_;
};

TEST_F(ClaimFaultTest, BindingAndDeletingSurviveAKillAtEveryWrite) {
  Offer();
  const std::string empty = State();
  ReadyClaim("a", kSpec);
  const std::string bound = State();
  ASSERT_THAT(bound, HasSubstr("passwords: 1"));
  Delete("Db/a");
  ASSERT_EVENTUALLY(State(), empty);
  trials_.KillAtEveryWrite(15, [&](const auto& revive) {
    const Audit audit;
    Claim("a", kSpec);
    ASSERT_EVENTUALLY((revive(), State()), bound);
    EXPECT_THAT(audit.Writes(),
                Contains(::testing::MatchesRegex(".* xdbs .* 201")).Times(1));
    Delete("Db/a");
    ASSERT_EVENTUALLY((revive(), State()), empty);
  });
}

TEST_F(ClaimFaultTest, ATeardownSurvivesAKillAtEveryWrite) {
  const auto prepare = [&] {
    Offer("{onDelete: DeleteInstances}");
    ReadyClaim("a", "{maps: {one: {}}}");
  };
  trials_.KillAtEveryWrite(
      12,
      [&](const auto& revive) {
        Delete(kDefinition);
        ASSERT_EVENTUALLY((revive(), Exists(kDefinition)), false);
        for (const char* kind :
             {"CustomResourceDefinition", "ClusterRole", "ClusterRoleBinding"})
          EXPECT_THAT(Names(kind, "trimtab.io/parent=xdbs.$N.example.org"),
                      SizeIs(0));
        EXPECT_THAT(Names("ConfigMap"), SizeIs(0));
      },
      prepare);
}

TEST_F(ClaimFaultTest, ARestoreInAnyOrderMakesNoSecondCompositeOrPassword) {
  Offer();
  ReadyClaim("a", kSpec);
  // A selector or a default must not choose again.
  Compose("$N-other");
  const std::string state = State();
  const std::string password = Field("Secret/login", "/data/password");
  std::mt19937 random(Seed());
  for (int round = 0; round < (FullRun() ? 12 : 4); ++round) {
    ExpectBothAtRest();
    KillLeader("orchestrator");
    std::vector<json::Value> backup;
    for (const std::string kind : {"ConfigMap", "Secret", "XDb", "Db"}) {
      for (const json::Value& object : List(kind)) {
        backup.push_back(Exported(object));
        const std::string reference = absl::StrCat(
            kind, "/", json::StringAt(object, {"metadata", "name"}));
        Patch(reference, "{metadata: {finalizers: null}}");
        Delete(reference);
      }
    }
    // The hardest order is the claim first, and its password last.
    std::ranges::reverse(backup);
    if (round > 0) std::ranges::shuffle(backup, random);
    trials_.Restart();
    const Audit audit;
    for (const json::Value& object : backup) {
      SCOPED_TRACE(json::Serialize(json::At(object, {"metadata", "name"})));
      api::Write write =
          WriteOf(api::Write::VERB_CREATE,
                  absl::StrCat(json::StringAt(object, {"kind"}), "/",
                               json::StringAt(object, {"metadata", "name"})));
      write.set_body(json::Serialize(object));
      const absl::Status status = Send(Admin(), write).status();
      // The claim's copy is made again, with the same content.
      if (json::StringAt(object, {"metadata", "name"}) != "login")
        ASSERT_OK(status);
      for (const char* role : {"claim", "composite"})
        AwaitRest(Controller(role));
    }
    ASSERT_EVENTUALLY(State(), state);
    EXPECT_EQ(Field("Secret/login", "/data/password"), password);
    EXPECT_THAT(audit.Writes(), Not(Contains(StartsWith("delete"))));
  }
}

TEST_F(ClaimFaultTest, ARestoredCompositePrunesNothingThatItHasNotWantedSince) {
  Offer();
  Apply(
      "{kind: XDb, metadata: {name: x, labels: {crossplane.io/claim-namespace: "
      "$N}}, spec: {maps: {one: {}, two: {}}}}");
  ASSERT_EVENTUALLY(Ready("XDb/x"), StartsWith("True"));
  KillLeader("orchestrator");
  json::Value composite = Exported(Get("XDb/x"));
  for (const std::string& name : Names("ConfigMap"))
    Patch("ConfigMap/" + name, "{metadata: {ownerReferences: null}}");
  Patch("XDb/x", "{metadata: {finalizers: null}}");
  Delete("XDb/x");
  // As a function would that finds no status.
  json::Erase(composite, {"spec", "maps", "two"});
  Create(json::Serialize(composite));
  trials_.Restart();
  ASSERT_EVENTUALLY(Synced("XDb/x"),
                    HasSubstr("has not been asked for since the restore"));
  EXPECT_THAT(Names("ConfigMap"), SizeIs(2));
  Patch("XDb/x", "{spec: {maps: {two: {}}}}");
  ASSERT_EVENTUALLY(Synced("XDb/x"), StartsWith("True"));
  Patch("XDb/x", "{spec: {maps: {two: null}}}");
  ASSERT_EVENTUALLY(Names("ConfigMap"), SizeIs(1));
}

}  // namespace
}  // namespace trimtab::rig
