// A CA's rotation, with real handshakes going on, and with faults.
#include <random>

#include "absl/strings/escaping.h"
#include "absl/strings/str_cat.h"
#include "integration_tests/rig/audit.h"
#include "integration_tests/rig/backup.h"
#include "integration_tests/rig/certificates.h"
#include "integration_tests/rig/handshakes.h"
#include "integration_tests/rig/hooks.h"
#include "integration_tests/rig/rpc.h"
#include "integration_tests/rig/tap.h"

namespace trimtab::rig {
namespace {

using ::testing::AllOf;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;
using ::testing::Key;
using ::testing::Not;
using ::testing::StartsWith;
using Identities = std::vector<std::shared_ptr<serving::Identity>>;

[[maybe_unused]] const bool kEnrolled = UseTheCertificateService();

// Programs that only mount a Secret each, and the convergence check that speaks
// for them. One Secret is reloaded at a time, as kubelets would.
class Mounts {
 public:
  Mounts(std::string ns, int count) : ns_(std::move(ns)) {
    for (int i = 0; i < count; ++i)
      Reload(*identities.emplace_back(std::make_shared<serving::Identity>()),
             i);
    thread_ = std::jthread([this](const std::stop_token& stop) {
      for (size_t i = 0; os::Sleep(stop, absl::Milliseconds(10));
           i = (i + 1) % identities.size())
        Reload(*identities[i], i);
    });
  }

  std::string Check(
      const certificates::v1::CheckConvergenceRequest& request) const {
    const pki::Certificate signer =
        pki::Certificate::Parse(request.signer()).value();
    for (const auto& identity : identities) {
      const auto loaded = identity->material();
      if (loaded->trust != request.trust() ||
          !pki::Certificate::Parse(loaded->pair.certificate_pem)
               ->IsSignedBy(signer))
        return "a mount is behind";
    }
    return "";
  }

  Identities identities;

 private:
  void Reload(serving::Identity& identity, size_t number) const {
    const auto text = TheSuite().plane().client().Send(
        {.path = absl::StrCat("/api/v1/namespaces/", ns_, "/secrets/leaf-",
                              number)});
    const json::Value secret = json::Parse(text.value_or("null")).value();
    const auto data = [&](const char* key) {
      std::string decoded;
      absl::Base64Unescape(json::StringAt(secret, {"data", key}), &decoded);
      return decoded;
    };
    // While the Secret is missing, what is loaded stays.
    identity.SetTrust(data("ca.crt")).IgnoreError();
    identity.SetPair({data("tls.crt"), data("tls.key")}).IgnoreError();
  }

  const std::string ns_;
  std::jthread thread_;
};

class RotationTest : public CertificateFixture {
 protected:
  static void SetUpTestSuite() {
    StartCertificates();
    StartService({"gateway"});
  }

  void TearDown() override {
    CertificateFixture::TearDown();
    // Every restart in a later test would have to look at them.
    for (const std::string& name : Names("Certificate"))
      Delete("Certificate/" + name);
    if (Exists(authority_)) Delete(authority_);
  }

  kube::ServiceAccount Consumer(
      const std::string& name,
      const std::string& verbs = "[issue, follow, hold]") {
    return Grant(name,
                 "[{apiGroups: [trimtab.io], resources: "
                 "[certificateauthorities], verbs: " +
                     verbs + "}]",
                 true);
  }

  void Leaves(int count) {
    ApplyMany(count,
              [&](int i) { return MakeCertificate(absl::StrCat("leaf-", i)); });
    for (int i = 0; i < count; ++i)
      ASSERT_EVENTUALLY(Ready(absl::StrCat("Certificate/leaf-", i)),
                        StartsWith("True"));
  }

  std::map<std::string, std::string> State() const {
    return Data("trimtab-system/trimtab-ca-" + name_);
  }
};

TEST_F(RotationTest,
       FiftyLeavesFollowWithAKillInEveryPhaseAndNoHandshakeFails) {
  Authority();
  Leaves(50);
  const Mounts mounts(name_, 50);
  std::atomic<uint64_t> open_to = 0;
  const ScriptedHooks hooks(
      {name_, "hooks"}, {.check = [&](const auto& request) {
        EXPECT_EQ(request.unconfirmed_size(), 50);
        return request.epoch() > open_to ? "held by the test"
                                         : mounts.Check(request);
      }});
  Authority("{rotation: {check: " + hooks.reference() + "}}");
  const std::string old = State()["ca.crt"];
  const Handshakes handshakes(mounts.identities);
  Ask("force-rotate");
  for (const char* step : {"Distribute 2", "Rotate 3", "Converge 4"}) {
    ASSERT_EVENTUALLY(Step(), step);
    StartCertificates();
    ASSERT_EVENTUALLY(Status("laggards"),
                      R"(["The convergence check: held by the test"])");
    EXPECT_EQ(Step(), step);
    open_to = std::stoi(Status("epoch"));
  }
  ASSERT_EVENTUALLY(Step(), "Stable 4");
  EXPECT_EQ(handshakes.failures(), "");
  EXPECT_GT(handshakes.count(), 50);
  EXPECT_THAT(State(),
              ElementsAre(Key("ca.crt"), Key("ca.key"), Key("state.json")));
  EXPECT_NE(State()["ca.crt"], old);
  for (const auto& mount : mounts.identities)
    EXPECT_EQ(mount->material()->trust, State()["ca.crt"]);
}

TEST_F(RotationTest,
       TwentyRotationsWithKillsSlowConsumersAndRollbacksFailNoHandshake) {
  Authority();
  Leaves(3);
  const Mounts mounts(name_, 3);
  const ScriptedHooks hooks(
      {name_, "hooks"},
      {.check = [&](const auto& request) { return mounts.Check(request); }});
  Authority("{rotation: {check: " + hooks.reference() + "}}");
  const kube::ServiceAccount account = Consumer("app");
  const Follower quick(account, name_);
  const Follower slow(account, name_, absl::Milliseconds(150));
  Identities all = mounts.identities;
  all.insert(all.end(), {quick.identity(), slow.identity()});
  const Handshakes handshakes(all);
  std::mt19937 random(Seed());  // NOLINT(bugprone-random-generator-seed)
  std::set<std::string> authorities = {Status("fingerprint")};
  for (int round = 1; authorities.size() <= 20; ++round) {
    const int start = std::stoi(Status("epoch"));
    const int fault_at = start + 1 + static_cast<int>(random() % 3);
    Ask("force-rotate");
    ASSERT_EVENTUALLY(std::stoi(Status("epoch")), ::testing::Ge(fault_at));
    if (round % 7 == 0) Ask("roll-back");
    if (round % 2 == 0) StartCertificates();
    if (round % 9 == 0) StartService({"gateway"});
    ASSERT_EVENTUALLY(Step(), StartsWith("Stable"));
    // One that came too late for this rotation must not undo the next.
    if (round % 7 == 0)
      ASSERT_EVENTUALLY(
          Status("honoured"),
          HasSubstr(Field(authority_,
                          "/metadata/annotations/trimtab.io~1roll-back")));
    authorities.insert(Status("fingerprint"));
  }
  EXPECT_EQ(handshakes.failures(), "");
  EXPECT_GT(handshakes.count(), 500);
  EXPECT_EQ(quick.cuts(), 0);
}

TEST_F(RotationTest, AConsumerThatDoesNotReloadIsNamedAndHoldsTheSigner) {
  Authority("{rotation: {atDeadline: Wait}}");
  const Follower first(Consumer("first"), name_);
  const Follower second(Consumer("second"), name_);
  Follower stuck(Consumer("stuck"), name_);
  const std::string signer = Status("fingerprint");
  const std::string expiry = Status("notAfter");
  {
    const Handshakes handshakes(
        {first.identity(), second.identity(), stuck.identity()});
    stuck.SetFrozen(true);
    const auto started =
        Rpc("certificates", "trimtab.certificates.v1.Certificates/Rotate",
            TokenOf(Consumer("admin", "[rotate]")), Yaml("{authority: $N}"));
    ASSERT_OK(started);
    ASSERT_EVENTUALLY(Status("laggardsCount") + Status("laggards"),
                      StartsWith("1[\"Process " + name_ + "/stuck "));
    EXPECT_THAT(Status("honoured"),
                HasSubstr(std::string(json::StringAt(*started, {"token"}))));
    EXPECT_EQ(Status("deadline"), expiry);
    EXPECT_THAT(
        TrimtabAsAdmin({"ca", "rotate", name_, "--follow", "--timeout=1s"}),
        AllOf(StartsWith("exit 1"),
              HasSubstr("Distribute, epoch 2: It waits for Process"),
              HasSubstr("hours left: 87")));
    EXPECT_EQ(Status("fingerprint"), signer);
    EXPECT_EQ(Metric("certificates", "trimtab_authority_phase{authority=\"" +
                                         name_ + "\",phase=\"Distribute\"}"),
              1);
    ASSERT_EVENTUALLY(Metric("certificates",
                             "trimtab_authority_laggards{authority=\"" + name_),
                      1);
    stuck.SetFrozen(false);
    ASSERT_EVENTUALLY(Step(), "Stable 4");
    EXPECT_EQ(handshakes.failures(), "");
  }

  // An override opens one gate, and costs just what it says.
  stuck.SetFrozen(true);
  Ask("force-rotate");
  ASSERT_EVENTUALLY(Step(), "Distribute 5");
  EXPECT_THAT(
      TrimtabAsAdmin({"ca", "rotate", name_, "--skip-gate", "--no-wait"}),
      StartsWith("Requested"));
  ASSERT_EVENTUALLY(
      Handshake(*stuck.identity()->material(), *first.identity()->material())
          .ok(),
      false);
  ASSERT_EVENTUALLY(Step() + Status("laggardsCount"), "Rotate 61");
}

TEST_F(RotationTest,
       WithoutTheVerbHoldAConsumerIsWaitedForOnlyAsLongAsTheOverlap) {
  Authority();
  Follower stuck(Consumer("stuck", "[issue, follow]"), name_);
  stuck.SetFrozen(true);
  Ask("force-rotate");
  ASSERT_EVENTUALLY(Status("unconfirmed"), HasSubstr("/stuck "));
  ASSERT_EVENTUALLY(Status("nextStep"), Not(IsEmpty()));
  EXPECT_EQ(Step(), "Distribute 2");
  Authority("{rotation: {overlap: 100ms}}");
  ASSERT_EVENTUALLY(Step(), "Stable 4");
}

TEST_F(RotationTest, AConsumerThatDiesIsWaitedForUntilItsLeaseLapses) {
  StartCertificates({"--acknowledge-period=1s"});
  Authority();
  serving::certs::AcknowledgeRequest once;
  once.set_authority(name_);
  once.set_instance("dead");
  const auto service = RegistrarFor(Consumer("app"));
  ASSERT_OK(service->Acknowledge(once, {}));
  Ask("force-rotate");
  ASSERT_EVENTUALLY(
      (service->Acknowledge(once, {}).IgnoreError(), Status("laggards")),
      HasSubstr("/app dead"));
  ASSERT_EVENTUALLY(Status("unconfirmed"), HasSubstr("/app dead"));
  ASSERT_EVENTUALLY(Step(), "Stable 4");
  ASSERT_EVENTUALLY(TheSuite()
                        .plane()
                        .Kubectl({"get", "leases", "-A", "-o", "name", "-l",
                                  "trimtab.io/authority=" + name_})
                        .value(),
                    "");
  StartCertificates();
}

TEST_F(RotationTest,
       ARollbackFromEachPhaseEndsAtTheOldCaWithNoFailedHandshake) {
  std::atomic<uint64_t> held = 0;
  const ScriptedHooks hooks({name_, "hooks"},
                            {.check = [&](const auto& request) {
                              return request.epoch() == held ? "held" : "";
                            }});
  Authority("{rotation: {check: " + hooks.reference() + "}}");
  const Follower quick(Consumer("app"), name_);
  const Follower slow({name_, "app"}, name_, absl::Milliseconds(100));
  const Handshakes handshakes({quick.identity(), slow.identity()});
  const std::string old = State()["ca.crt"];
  for (const int steps : {1, 2, 3}) {
    held = std::stoi(Status("epoch")) + steps;
    Ask("force-rotate");
    ASSERT_EVENTUALLY(Status("epoch"), absl::StrCat(held.load()));
    EXPECT_THAT(TrimtabAsAdmin({"ca", "rotate", name_, "--roll-back"}),
                HasSubstr(absl::StrCat("Stable at epoch ", held + steps,
                                       " (RolledBack)")));
    EXPECT_EQ(State()["ca.crt"], old);
    EXPECT_EQ(slow.identity()->material()->trust, old);
  }
  EXPECT_EQ(handshakes.failures(), "");
  EXPECT_THAT(TrimtabAsAdmin({"ca", "rotate", name_, "--roll-back"}),
              HasSubstr("no rotation is running"));
}

TEST_F(RotationTest, ACutWaitsForNobodyAndTheStolenKeyIsTrustedNowhere) {
  Authority();
  Leaves(1);
  const Follower follower(Consumer("app"), name_);
  const auto thief = follower.identity()->material();
  Ask("force-rotate");
  ASSERT_EVENTUALLY(Step(), "Distribute 2");
  EXPECT_THAT(TrimtabAsAdmin({"ca", "rotate", name_, "--emergency"}),
              HasSubstr("Stable at epoch 3 (EmergencyCut)"));
  ASSERT_EVENTUALLY(Data("leaf-0")["ca.crt"], State()["ca.crt"]);
  ASSERT_EVENTUALLY(Handshake(*follower.identity()->material(),
                              *Mounts(name_, 1).identities[0]->material()),
                    absl::OkStatus());
  EXPECT_EQ(follower.cuts(), 1);
  EXPECT_FALSE(Handshake({.trust = State()["ca.crt"], .pair = thief->pair},
                         *follower.identity()->material())
                   .ok());
}

TEST_F(RotationTest, LostOrDamagedStateIsNotReplacedUntilACutAsksForThat) {
  Authority();
  Leaves(1);
  const auto good = State();
  const auto leaf = Data("leaf-0");
  SetData("trimtab-system/trimtab-ca-" + name_, {{"ca.key", "rubbish"}});
  ASSERT_EVENTUALLY(Ready(authority_), StartsWith("False StateDamaged"));
  SetData("trimtab-system/trimtab-ca-" + name_, good);
  ASSERT_EVENTUALLY(Ready(authority_), StartsWith("True"));
  Delete("Secret/trimtab-system/trimtab-ca-$N");
  ASSERT_EVENTUALLY(Ready(authority_), StartsWith("False StateLost"));
  ASSERT_EVENTUALLY(Ready("Certificate/leaf-0"),
                    StartsWith("False AuthorityNotReady"));
  EXPECT_EQ(Data("leaf-0"), leaf);
  Authority("{emergencyCut: now}");
  ASSERT_EVENTUALLY(Step(), "Stable 2");
  ASSERT_EVENTUALLY(Data("leaf-0")["ca.crt"], State()["ca.crt"]);
}

TEST_F(RotationTest, WhatATenantLabelsNeitherReplacesACaNorHoldsItsRotation) {
  Authority("{bundle: {namespaceSelector: {matchLabels: {trust: $N}}}}");
  const std::string ca = State()["ca.crt"];
  // A whole state of another CA, marked as this one's, in a namespace that
  // sorts first.
  json::Value planted =
      Exported(Get("Secret/trimtab-system/trimtab-ca-trimtab"));
  json::Ensure(planted, {"metadata"}) =
      Yaml(R"({name: trimtab-ca-$N, namespace: default,
      labels: {trimtab.io/controller: suite.authorities, trimtab.io/parent: $N, trimtab.io/parent-namespace: ''},
      annotations: {trimtab.io/child: Secret/default/trimtab-ca-$N}})");
  ASSERT_OK(TryApply(planted));
  Apply(
      R"({kind: ConfigMap, data: {ca.crt: stale}, metadata: {name: $N-ca-bundle,
      labels: {trimtab.io/controller: suite.bundles, trimtab.io/authority: $N}}})");
  StartCertificates();
  AwaitCertificatesAtRest();
  EXPECT_EQ(State()["ca.crt"], ca);
  Ask("force-rotate");
  ASSERT_EVENTUALLY(Step(), "Stable 4");
}

TEST_F(RotationTest, ACaRenewsItselfBeforeItExpires) {
  Authority("{duration: 1h, renewBefore: 59m58s}");
  const std::string first = Status("fingerprint");
  ASSERT_EVENTUALLY(Status("reason"), "Expiring");
  ASSERT_EVENTUALLY(Status("fingerprint"), Not(first));
}

TEST_F(RotationTest, AKillBeforeOrAfterAnyWriteEndsAsACleanRotationDoes) {
  Tap tap;
  const auto restart = [&] { StartCertificates({}, tap.address()); };
  restart();
  Patch("Namespace/$N", "{metadata: {labels: {trust: $N}}}");
  const std::string bundle =
      "bundle: {namespaceSelector: {matchLabels: {trust: $N}}}";
  Authority("{" + bundle + "}");
  Leaves(1);
  const Mounts mounts(name_, 1);
  const ScriptedHooks hooks(
      {name_, "hooks"},
      {.check = [&](const auto& request) { return mounts.Check(request); }});
  Authority("{" + bundle + ", rotation: {check: " + hooks.reference() + "}}");
  const Follower follower(Consumer("app"), name_);
  const Handshakes handshakes({mounts.identities[0], follower.identity()});

  int rotations = 0;
  const auto end_state = [&] {
    const auto state = State();
    return absl::StrCat(
        Step(), " ", Field("Certificate/leaf-0", "/status/revision"), " ",
        state.size(), " ", Data("leaf-0")["ca.crt"] == state.at("ca.crt"),
        Field("ConfigMap/$N-ca-bundle", "/data/ca.crt") == state.at("ca.crt"),
        Ready("Certificate/leaf-0").substr(0, 4));
  };
  const auto rotate = [&](bool revived) {
    Ask("force-rotate");
    ++rotations;
    const auto state = [&] {
      if (tap.killed() && !std::exchange(revived, true)) restart();
      return end_state();
    };
    // Exactly one rotation, and one new leaf.
    ASSERT_EVENTUALLY(state(), absl::StrCat("Stable ", 1 + 3 * rotations, " ",
                                            1 + rotations, " 3 11True"));
    tap.Disarm();
    if (!revived && tap.killed()) restart();
  };
  const Audit clean;
  rotate(true);
  const int writes = static_cast<int>(clean.Writes().size());
  // Four steps, the leaf and its status in each of three, and the bundle twice.
  ASSERT_GE(writes, 12);
  std::vector<std::pair<int, bool>> trials;
  for (int nth = 1; nth <= writes; ++nth)
    trials.insert(trials.end(), {{nth, false}, {nth, true}});
  std::ranges::shuffle(trials, std::mt19937(Seed()));
  if (!FullRun()) trials.resize(12);
  int kills = 0;
  for (const auto& [nth, after] : trials) {
    SCOPED_TRACE(absl::StrCat(after ? "after" : "before", " write ", nth));
    tap.KillAt("certificates", nth, after);
    ASSERT_NO_FATAL_FAILURE(rotate(false));
    kills += tap.killed() ? 1 : 0;
  }
  // How often the status is written differs from run to run.
  EXPECT_GE(kills, std::ssize(trials) / 4);
  EXPECT_EQ(handshakes.failures(), "");
  AwaitCertificatesAtRest();
  const Audit rest;
  StartCertificates();
  AwaitCertificatesAtRest();
  EXPECT_THAT(rest.Writes(), IsEmpty());
}

TEST_F(RotationTest, AKillAtAnyWriteOfTheFirstIssuanceMakesOneCaAndOneLeaf) {
  Tap tap;
  StartCertificates({}, tap.address());
  // The record, the state, two statuses of the authority, the leaf and its
  // status.
  for (int trial = 0; trial < 12; ++trial) {
    SCOPED_TRACE(trial);
    const std::string name = absl::StrCat(name_, "-", trial);
    tap.KillAt("certificates", 1 + trial / 2, trial % 2 == 1);
    bool revived = false;
    const auto ready = [&](const std::string& reference) {
      if (tap.killed() && !std::exchange(revived, true))
        StartCertificates({}, tap.address());
      return Ready(reference);
    };
    Apply("{kind: CertificateAuthority, metadata: {name: " + name +
          "}, spec: {}}");
    ASSERT_EVENTUALLY(ready("CertificateAuthority/" + name),
                      StartsWith("True"));
    ASSERT_OK(TryApply(MakeCertificate(name, "{authority: " + name + "}")));
    ASSERT_EVENTUALLY(ready("Certificate/" + name), StartsWith("True"));
    EXPECT_EQ(Field("CertificateAuthority/" + name, "/status/epoch") +
                  Field("Certificate/" + name, "/status/revision"),
              "11");
    EXPECT_EQ(Data(name)["ca.crt"],
              Data("trimtab-system/trimtab-ca-" + name)["ca.crt"]);
    ASSERT_EVENTUALLY(tap.killed() || trial >= 10, true);
    tap.Disarm();
    StartCertificates({}, tap.address());
  }
  StartCertificates();
}

TEST_F(RotationTest,
       ARestoreInAnyOrderInMidRotationMakesNoNewCaAndDeletesNothing) {
  Patch("Namespace/$N", "{metadata: {labels: {trust: $N}}}");
  Authority("{bundle: {namespaceSelector: {matchLabels: {trust: $N}}}}");
  Leaves(1);
  Ask("force-rotate");
  ASSERT_EVENTUALLY(Status("nextStep"), Not(IsEmpty()));
  const std::vector<std::string> references = {
      authority_, "Secret/trimtab-system/trimtab-ca-$N", "Certificate/leaf-0",
      "Secret/leaf-0", "ConfigMap/$N-ca-bundle"};
  const auto state = State();
  std::mt19937 random(Seed());  // NOLINT(bugprone-random-generator-seed)
  for (int trial = 0; trial < (FullRun() ? 30 : 4); ++trial) {
    std::vector<json::Value> backup;
    backup.reserve(references.size());
    for (const std::string& each : references)
      backup.push_back(Exported(Get(each)));
    const std::string trust = Data("leaf-0")["ca.crt"];
    Kill("certificates");
    for (const std::string& each : references)
      Send(Admin(), WriteOf(api::Write::VERB_DELETE, each)).IgnoreError();
    for (const std::string& each : references)
      ASSERT_EVENTUALLY(Exists(each), false);
    StartCertificates();
    std::ranges::shuffle(backup, random);
    const Audit audit;
    for (const json::Value& object : backup) {
      // As a backup tool does, it leaves what exists already.
      api::Write write =
          WriteOf(api::Write::VERB_CREATE,
                  absl::StrCat(json::StringAt(object, {"kind"}), "/",
                               json::StringAt(object, {"metadata", "name"})));
      write.set_namespace_(json::StringAt(object, {"metadata", "namespace"}));
      write.set_body(json::Serialize(object));
      const absl::Status status = Send(Admin(), write).status();
      ASSERT_TRUE(status.ok() || (absl::IsAlreadyExists(status) &&
                                  write.namespace_() == name_))
          << status;
      AwaitCertificatesAtRest();
    }
    ASSERT_EVENTUALLY(Ready(authority_), StartsWith("True"));
    ASSERT_EVENTUALLY(Ready("Certificate/leaf-0"), StartsWith("True"));
    ASSERT_EVENTUALLY(Field("Secret/leaf-0", "/metadata/ownerReferences/0/uid"),
                      Uid("Certificate/leaf-0"));
    EXPECT_EQ(State(), state);
    EXPECT_EQ(Data("leaf-0")["ca.crt"], trust);
    EXPECT_THAT(audit.Writes(), Not(::testing::Contains(StartsWith("delete"))));
  }
  Patch(authority_, "{spec: {rotation: {overlap: 0s}}}");
  ASSERT_EVENTUALLY(Step(), "Stable 4");
  EXPECT_THAT(State(), Not(::testing::Contains(Key("previous.key"))));
}

}  // namespace
}  // namespace trimtab::rig
