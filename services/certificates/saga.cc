#include "services/certificates/saga.h"

#include <algorithm>

#include "absl/algorithm/container.h"
#include "absl/status/status_macros.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "libs/os/process.h"

namespace trimtab::certificates {
namespace {

constexpr size_t kRemembered = 32;

absl::StatusOr<pki::Holder> Mint(const AuthoritySpec& spec, absl::Time now) {
  pki::Profile profile = spec.profile;
  // Some verifiers try only the first CA that has the issuer's name.
  profile.subject.emplace_back("serialNumber", os::RandomHex(16));
  return pki::MakeAuthority(std::move(profile), spec.key,
                            pki::Validity::From(now, spec.life.duration));
}

absl::Time Expiry(const pki::Holder& holder) {
  return holder.certificate.validity().not_after;
}

CaState Enter(CaState state, Phase phase, absl::Time now) {
  // Leaving kConverge only destroys a key that nobody uses.
  if (state.phase != Phase::kConverge || phase != Phase::kStable) ++state.epoch;
  state.phase = phase;
  state.since = now;
  state.published_at = state.confirmed_at = absl::InfiniteFuture();
  if (phase == Phase::kStable) state.previous.reset();
  return state;
}

// With one of the CAs expired, there is nothing left that a gate could protect.
absl::StatusOr<CaState> Outlive(const AuthoritySpec& spec, CaState state,
                                absl::Time now) {
  if (now >= Expiry(state.current)) {
    if (state.previous && now < Expiry(*state.previous)) {
      state.current = *state.previous;
    } else {
      ABSL_ASSIGN_OR_RETURN(state.current, Mint(spec, now));
    }
  }
  state.phase = Phase::kStable;
  state.reason = "Expired";
  state.quiet_until = absl::InfinitePast();
  return Enter(std::move(state), Phase::kStable, now);
}

CaState Mirror(const AuthoritySpec& spec, CaState state, absl::Time now) {
  if (!state.previous) return state;
  std::swap(state.current, *state.previous);
  state.reason = "RolledBack";
  state.quiet_until = now + (Expiry(state.current) - now) / 2;
  state.declined = spec.Shape();
  const Phase phase = state.phase == Phase::kDistribute ? Phase::kConverge
                      : state.phase == Phase::kConverge ? Phase::kDistribute
                                                        : Phase::kRotate;
  return Enter(std::move(state), phase, now);
}

bool IsNew(Tokens tokens, const CaState& state) {
  std::erase_if(tokens, [&](const auto& it) {
    return absl::c_linear_search(state.earlier, it.first + "=" + it.second);
  });
  return HasNew(tokens, state.honoured);
}

// Empty if it need not.
std::string WhyRotate(const AuthoritySpec& spec, const CaState& state,
                      const Requests& requests, absl::Time now) {
  if (IsNew(requests.rotate, state)) return "Forced";
  if (state.declined != spec.Shape()) {
    auto subject = state.current.certificate.profile().subject;
    std::erase_if(subject,
                  [](const auto& it) { return it.first == "serialNumber"; });
    if (subject != spec.profile.subject) return "SubjectChanged";
    if (state.current.key.spec() != spec.key) return "KeyChanged";
  }
  return now >= RenewalTime(spec, state) ? "Expiring" : "";
}

void Honour(const Tokens& tokens, CaState& state) {
  for (const auto& [name, value] : tokens) {
    const std::string before = std::exchange(state.honoured[name], value);
    if (!before.empty() && before != value)
      state.earlier.insert(state.earlier.begin(),
                           absl::StrCat(name, "=", before));
  }
  state.earlier.resize(std::min(state.earlier.size(), kRemembered));
}

}  // namespace

Requests Requests::Read(const json::Value& authority,
                        const Settings& settings) {
  Requests requests{
      .rotate = ReadTokens(authority, settings.rotate_annotations),
      .roll_back = ReadTokens(authority, {kRollbackAnnotation}),
      .cut = std::string(json::StringAt(authority, {"spec", "emergencyCut"}))};
  if (!absl::SimpleAtoi(json::StringAt(authority, {"metadata", "annotations",
                                                   kSkipGateAnnotation}),
                        &requests.skip_gate)) {
    requests.skip_gate = 0;
  }
  return requests;
}

absl::StatusOr<CaState> Found(const AuthoritySpec& spec,
                              const Requests& requests, uint64_t epoch,
                              std::string reason, absl::Time now) {
  ABSL_ASSIGN_OR_RETURN(pki::Holder made, Mint(spec, now));
  CaState state{.current = std::move(made),
                .epoch = epoch,
                .reason = std::move(reason),
                .since = now};
  state.lineage = state.current.certificate.Fingerprint();
  Honour(requests.rotate, state);
  Honour(requests.roll_back, state);
  if (!requests.cut.empty()) state.cuts = {requests.cut};
  return state;
}

absl::StatusOr<std::optional<CaState>> PlanRequests(const AuthoritySpec& spec,
                                                    const CaState& state,
                                                    const Requests& requests,
                                                    absl::Time now) {
  if (!requests.cut.empty() &&
      !absl::c_linear_search(state.cuts, requests.cut)) {
    ABSL_ASSIGN_OR_RETURN(CaState cut, Found(spec, requests, state.epoch + 1,
                                             "EmergencyCut", now));
    cut.cuts.insert(cut.cuts.end(), state.cuts.begin(), state.cuts.end());
    cut.cuts.resize(std::min(cut.cuts.size(), kRemembered));
    return cut;
  }
  if (now >= Expiry(state.current) ||
      (state.previous && now >= Expiry(*state.previous)))
    return Outlive(spec, state, now);

  CaState next = state;
  // With no rotation to undo it is only noted, or it would undo the next one.
  if (IsNew(requests.roll_back, state)) {
    Honour(requests.roll_back, next);
    return Mirror(spec, std::move(next), now);
  }
  if (std::string reason =
          state.previous ? "" : WhyRotate(spec, state, requests, now);
      !reason.empty()) {
    next.previous = state.current;
    ABSL_ASSIGN_OR_RETURN(next.current, Mint(spec, now));
    next.reason = std::move(reason);
    next.quiet_until = absl::InfinitePast();
    next.declined.clear();
    Honour(requests.rotate, next);
    return Enter(std::move(next), Phase::kDistribute, now);
  }
  // An annotation that was removed may come back with its old value.
  const size_t forgotten = std::erase_if(next.honoured, [&](const auto& token) {
    return !requests.rotate.contains(token.first) &&
           !requests.roll_back.contains(token.first);
  });
  if (forgotten == 0) return std::nullopt;
  std::erase_if(next.earlier, [&](const std::string& it) {
    return !next.honoured.contains(it.substr(0, it.find('=')));
  });
  return next;
}

absl::Time RenewalTime(const AuthoritySpec& spec, const CaState& state) {
  return std::max(spec.life.RenewalTime(state.current.certificate.validity()),
                  state.quiet_until);
}

absl::Time Deadline(const AuthoritySpec& spec, const CaState& state) {
  const absl::Time expiry = std::min(
      Expiry(state.current), Expiry(state.previous.value_or(state.current)));
  return spec.proceed_at_deadline ? expiry - spec.life.renew_before / 4
                                  : expiry;
}

Gate PlanGate(const AuthoritySpec& spec, const CaState& state,
              const Requests& requests, const Evidence& evidence,
              absl::Time now) {
  const bool skipped = requests.skip_gate == state.epoch;
  const bool late = now >= Deadline(spec, state);
  if (!evidence.laggards.empty() && !skipped && !late) return {};

  // Past the deadline nobody's word counts, but those who follow still get
  // time.
  const absl::Duration overlap =
      late ? std::min(spec.overlap, spec.life.renew_before / 16) : spec.overlap;
  const bool doubt =
      !skipped && !(evidence.unconfirmed.empty() && evidence.laggards.empty());
  CaState next = state;
  next.published_at = std::min(state.published_at, now);
  const absl::Time overlap_end = doubt ? next.published_at + overlap : now;
  if (now >= overlap_end) next.confirmed_at = std::min(state.confirmed_at, now);
  // Handshakes that began before, and pods that are ending, must be over.
  Gate gate{.opens_at = std::min(next.confirmed_at, overlap_end) + spec.settle};
  if (now >= next.confirmed_at + spec.settle) {
    const Phase phase = state.phase == Phase::kDistribute ? Phase::kRotate
                        : state.phase == Phase::kRotate   ? Phase::kConverge
                                                          : Phase::kStable;
    gate.next = Enter(std::move(next), phase, now);
  } else if (next.published_at != state.published_at ||
             next.confirmed_at != state.confirmed_at) {
    gate.next = std::move(next);
  }
  return gate;
}

}  // namespace trimtab::certificates
