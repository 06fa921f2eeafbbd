#include "services/certificates/saga.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <random>

#include "absl/strings/str_cat.h"
#include "libs/json/yaml.h"
#include "services/certificates/evidence.h"

namespace trimtab::certificates {
namespace {

using ::testing::HasSubstr;

const absl::Time kStart = absl::FromUnixSeconds(1'800'000'000);

AuthoritySpec SpecOf(const std::string& yaml = "{}") {
  return AuthoritySpec::Read(
             json::ParseYaml("{metadata: {name: a}, spec: " + yaml + "}")
                 .value()
                 .at(0),
             {})
      .value();
}

Requests Rotation(const std::string& token) {
  return {.rotate = {{kRotateAnnotation, token}}};
}

class SagaTest : public ::testing::Test {
 protected:
  // Whether it took a step.
  bool Request(const Requests& requests) {
    const auto next = PlanRequests(spec_, state_, requests, now_).value();
    if (next) state_ = CaState::Decode(next->Encode()).value();
    return next.has_value();
  }

  Phase Pass(const Evidence& evidence, const Requests& requests = {}) {
    const Gate gate = PlanGate(spec_, state_, requests, evidence, now_);
    if (gate.next) state_ = CaState::Decode(gate.next->Encode()).value();
    return state_.phase;
  }

  void Finish() {
    while (state_.phase != Phase::kStable) {
      now_ += absl::Minutes(1);
      Pass({});
    }
  }

  AuthoritySpec spec_ = SpecOf();
  absl::Time now_ = kStart;
  CaState state_ = Found(spec_, {}, 1, "Created", kStart).value();
};

TEST_F(SagaTest, ATokenIsHonouredOnceAndWaitsForARunningRotation) {
  EXPECT_FALSE(Request({}));
  EXPECT_TRUE(Request(Rotation("1")));
  EXPECT_FALSE(Request(Rotation("2")));
  Finish();
  EXPECT_FALSE(Request(Rotation("1")));
  EXPECT_FALSE(state_.Encode().contains("previous.key"));
  EXPECT_TRUE(Request(Rotation("2")));
  Finish();
  EXPECT_FALSE(Request(Rotation("1")));
  EXPECT_TRUE(Request({}));
  EXPECT_EQ(state_.phase, Phase::kStable);
  EXPECT_TRUE(Request(Rotation("2")));
  EXPECT_EQ(state_.phase, Phase::kDistribute);
}

TEST_F(SagaTest, DriftAndAgeStartARotationWithTheirReasons) {
  for (const auto& [yaml, reason] :
       {std::pair{"{commonName: b}", "SubjectChanged"},
        {"{commonName: b, privateKey: {size: 384}}", "KeyChanged"}}) {
    spec_ = SpecOf(yaml);
    ASSERT_TRUE(Request({}));
    EXPECT_EQ(state_.reason, reason);
    Finish();
    EXPECT_FALSE(Request({}));
  }
  now_ = RenewalTime(spec_, state_) - absl::Seconds(1);
  EXPECT_FALSE(Request({}));
  now_ += absl::Seconds(1);
  ASSERT_TRUE(Request({}));
  EXPECT_EQ(state_.reason, "Expiring");
}

TEST_F(SagaTest,
       WithWaitALaggardHoldsTheGateUntilItIsSkippedOrTheOldCaExpires) {
  spec_ = SpecOf("{rotation: {atDeadline: Wait}}");
  Request(Rotation("1"));
  const Evidence late{{"someone"}};
  now_ += absl::Hours(8000);
  EXPECT_EQ(Pass(late, {.skip_gate = state_.epoch - 1}), Phase::kDistribute);
  EXPECT_EQ(Pass(late, {.skip_gate = state_.epoch}), Phase::kDistribute);
  now_ += spec_.settle;
  EXPECT_EQ(Pass(late, {.skip_gate = state_.epoch}), Phase::kRotate);
  now_ = Deadline(spec_, state_) - absl::Seconds(1);
  EXPECT_EQ(Pass(late), Phase::kRotate);
  const std::string lineage = state_.lineage;
  now_ += absl::Seconds(1);
  ASSERT_TRUE(Request(Rotation("1")));
  EXPECT_EQ(state_.phase, Phase::kStable);
  EXPECT_EQ(state_.lineage, lineage);
  EXPECT_EQ(state_.signing().CheckValid(now_), absl::OkStatus());
}

TEST_F(SagaTest, ByDefaultLaggardsAreLeftBehindInTimeToFinish) {
  const absl::Time expiry = state_.signing().not_after;
  now_ = RenewalTime(spec_, state_);
  Request({});
  const absl::Time deadline = Deadline(spec_, state_);
  while (Pass({{"someone"}}) != Phase::kStable) {
    ASSERT_TRUE(now_ >= deadline || state_.phase == Phase::kDistribute);
    now_ += absl::Hours(6);
  }
  EXPECT_LT(now_, expiry);
}

TEST_F(SagaTest, TheOverlapStartsWhenNothingLagsAndIsForTheUnconfirmed) {
  Request(Rotation("1"));
  now_ += absl::Hours(100);
  Pass({{"a Secret"}, {"a mount"}});
  const Evidence mount{.unconfirmed = {"a mount"}};
  for (const absl::Duration wait :
       {absl::Hours(100), absl::Hours(24) - absl::Seconds(1),
        absl::Seconds(1)}) {
    now_ += wait;
    EXPECT_EQ(Pass(mount), Phase::kDistribute);
  }
  now_ += absl::Seconds(30);
  EXPECT_EQ(Pass(mount), Phase::kRotate);
}

TEST_F(SagaTest, ARollbackEndsAtTheOldCaAndIsNotUndoneByItsCause) {
  const std::string old = state_.signing().signer_id;
  spec_ = SpecOf("{commonName: b}");
  now_ = RenewalTime(spec_, state_);
  Request({});
  const Requests back{.roll_back = {{kRollbackAnnotation, "1"}}};
  ASSERT_TRUE(Request(back));
  Finish();
  EXPECT_EQ(state_.signing().signer_id, old);
  EXPECT_FALSE(Request(back));
  now_ = RenewalTime(spec_, state_);
  EXPECT_LT(now_, state_.signing().not_after);
  EXPECT_TRUE(Request(back));
}

TEST_F(SagaTest, ACutTrustsNothingOldAndNoValueCutsTwice) {
  Request(Rotation("1"));
  const Signing before = state_.signing();
  ASSERT_TRUE(Request({.cut = "a"}));
  const Signing after = state_.signing();
  EXPECT_THAT(before.trust, ::testing::Not(HasSubstr(after.trust)));
  EXPECT_NE(after.lineage, before.lineage);
  EXPECT_GT(after.epoch, before.epoch);
  EXPECT_TRUE(Request({.cut = "b"}));
  EXPECT_FALSE(Request({.cut = "a"}));
}

TEST_F(SagaTest, DamagedStateIsRefusedWithoutQuotingAKey) {
  Request(Rotation("1"));
  for (const auto& [key, value] : state_.Encode()) {
    Data data = state_.Encode();
    data[key].resize(value.size() / 2);
    const absl::Status status = CaState::Decode(data).status();
    EXPECT_THAT(status.message(), HasSubstr(key));
    EXPECT_THAT(status.message(), ::testing::Not(HasSubstr("BEGIN")));
  }
}

// Peers that follow certificates.proto, an administrator, and a leader that can
// be deposed between reading and writing, all in a random order.
class Simulation {
 public:
  // With `heedless`, the gate ignores one peer: the check must then fail.
  Simulation(unsigned seed, bool heedless)
      : random_(seed), heedless_(heedless) {}

  bool Holds(int steps) {
    for (int i = 0; i < steps; ++i) {
      now_ += absl::Seconds(1);
      const int choice = Pick(20);
      if (choice == 0) {
        requests_.rotate[kRotateAnnotation] = absl::StrCat(i);
      } else if (choice == 1 && Pick(4) == 0) {
        requests_.roll_back[kRollbackAnnotation] = absl::StrCat(i);
      } else if (choice < 8) {
        Lead(leaders_[Pick(2)]);
      } else {
        Follow(peers_[Pick(peers_.size())]);
      }
      for (const Peer& presenter : peers_) {
        for (const Peer& verifier : peers_) {
          if (presenter.leaf && verifier.trust &&
              !verifier.trust->contains(*presenter.leaf))
            return false;
        }
      }
    }
    return true;
  }

  uint64_t epoch() const { return history_.back().signing.epoch; }

 private:
  struct Version {
    CaState state;
    Signing signing;
  };
  struct Peer {
    std::optional<Acknowledgement> lease;
    // What it has been given, and has yet to load.
    std::optional<size_t> bundle;
    std::optional<std::string> issued;
    size_t loaded = 0;
    std::optional<std::set<std::string>> trust;
    std::optional<std::string> leaf;
  };
  struct Leader {
    size_t read = 0;
    std::optional<CaState> next;
  };

  int Pick(size_t count) { return static_cast<int>(random_() % count); }

  // A replica that lags, but gives nothing before the caller's epoch.
  size_t AnyReplica(const Peer& peer) {
    return peer.loaded + Pick(history_.size() - peer.loaded);
  }

  void Follow(Peer& peer) {
    const Signing& loaded = history_[peer.loaded].signing;
    if (Pick(40) == 0) {
      peer = {};  // It ends, and another starts.
    } else if (!peer.lease) {
      peer.lease = Acknowledgement{.holds = true};
    } else if (!peer.trust && !peer.bundle) {
      peer.bundle = history_.size() - 1;
    } else if (peer.bundle) {
      peer.loaded = *std::exchange(peer.bundle, std::nullopt);
      peer.trust.emplace();
      for (const pki::Certificate& root : history_[peer.loaded].signing.roots)
        peer.trust->insert(root.Fingerprint());
    } else if (peer.issued) {
      peer.leaf = std::exchange(peer.issued, std::nullopt);
    } else if (Pick(8) == 0 ||
               (peer.leaf != loaded.signer_id && Pick(4) != 0)) {
      peer.bundle = AnyReplica(peer);
      peer.issued = history_[*peer.bundle].signing.signer_id;
    } else {
      peer.lease = {.epoch = loaded.epoch,
                    .digest = loaded.digest,
                    .signer = peer.leaf.value_or(""),
                    .holds = true};
      if (const size_t answer = AnyReplica(peer); answer != peer.loaded)
        peer.bundle = answer;
    }
  }

  void Lead(Leader& leader) {
    if (leader.next) {
      // Compare and swap.
      if (leader.read == history_.size() - 1)
        history_.push_back({*leader.next, leader.next->signing()});
      leader.next.reset();
      return;
    }
    leader.read =
        history_.size() - 1 - (Pick(8) == 0 ? Pick(history_.size()) : 0);
    const Version& version = history_[leader.read];
    leader.next = PlanRequests(spec_, version.state, requests_, now_).value();
    if (leader.next || version.state.phase == Phase::kStable) return;
    Evidence evidence;
    for (const Peer& peer : std::span(peers_).subspan(heedless_ ? 1 : 0)) {
      if (peer.lease) Weigh(*peer.lease, version.signing, evidence);
    }
    leader.next =
        PlanGate(spec_, version.state, requests_, evidence, now_).next;
  }

  std::mt19937 random_;
  const bool heedless_;
  const AuthoritySpec spec_ = SpecOf("{rotation: {settle: 0s}}");
  const CaState first_ = Found(spec_, {}, 1, "Created", kStart).value();
  absl::Time now_ = kStart;
  Requests requests_;
  std::vector<Version> history_ = {{first_, first_.signing()}};
  std::array<Peer, 3> peers_;
  std::array<Leader, 2> leaders_;
};

TEST(SagaSimulation, EveryLeafIsTrustedByEveryVerifierInEveryInterleaving) {
  uint64_t epochs = 0;
  for (unsigned seed = 0; seed < 2000; ++seed) {
    Simulation simulation(seed, false);
    ASSERT_TRUE(simulation.Holds(300)) << "seed " << seed;
    epochs += simulation.epoch();
  }
  EXPECT_GT(epochs, 2000 * 5);
}

TEST(SagaSimulation, ItNoticesAGateThatIgnoresAPeer) {
  int broken = 0;
  for (unsigned seed = 0; seed < 200; ++seed)
    broken += Simulation(seed, true).Holds(300) ? 0 : 1;
  EXPECT_GT(broken, 5);
}

}  // namespace
}  // namespace trimtab::certificates
