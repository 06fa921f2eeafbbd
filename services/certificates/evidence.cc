#include "services/certificates/evidence.h"

#include <algorithm>

#include "absl/strings/str_cat.h"
#include "libs/engine/problem.h"
#include "libs/engine/readiness.h"
#include "libs/engine/status.h"
#include "services/certificates/injection.h"

namespace trimtab::certificates {
namespace {

constexpr char kLoadedAnnotation[] = "trimtab.io/loaded";

std::string Line(const json::Value& object, std::string_view why) {
  return engine::Shorten(
      absl::StrCat(engine::ObjectId::Of(object).ToString(), ": ", why), 400);
}

}  // namespace

Acknowledgement Acknowledgement::FromLease(const json::Value& lease) {
  const json::Value loaded =
      json::Parse(
          json::StringAt(lease, {"metadata", "annotations", kLoadedAnnotation}))
          .value_or(nullptr);
  return {
      .holder = std::string(json::StringAt(lease, {"spec", "holderIdentity"})),
      .epoch = static_cast<uint64_t>(json::IntAt(loaded, {"epoch"})),
      .digest = std::string(json::StringAt(loaded, {"digest"})),
      .signer = std::string(json::StringAt(loaded, {"signer"})),
      .holds = json::BoolAt(loaded, {"holds"}),
      .renewed = engine::TimeOf(json::StringAt(lease, {"spec", "renewTime"})),
      .life =
          absl::Seconds(json::IntAt(lease, {"spec", "leaseDurationSeconds"}))};
}

json::Value Acknowledgement::ToLease() const {
  json::Value lease = {
      {"apiVersion", "coordination.k8s.io/v1"},
      {"kind", "Lease"},
      {"spec",
       {{"holderIdentity", holder},
        {"renewTime", absl::FormatTime("%Y-%m-%dT%H:%M:%E6SZ", renewed,
                                       absl::UTCTimeZone())},
        {"leaseDurationSeconds",
         absl::ToInt64Seconds(absl::Ceil(life, absl::Seconds(1)))}}}};
  json::Ensure(lease, {"metadata", "annotations", kLoadedAnnotation}) =
      json::Serialize({{"epoch", epoch},
                       {"digest", digest},
                       {"signer", signer},
                       {"holds", holds}});
  return lease;
}

bool Acknowledgement::Lapsed(absl::Time up_since, absl::Time now) const {
  return now > std::max(renewed, up_since) + life;
}

void Weigh(const Acknowledgement& acknowledgement, const Signing& signing,
           Evidence& evidence) {
  // The same material at an earlier epoch may be about to be replaced.
  const bool trusts = acknowledgement.epoch == signing.epoch &&
                      acknowledgement.digest == signing.digest;
  if (trusts && (acknowledgement.signer.empty() ||
                 acknowledgement.signer == signing.signer_id))
    return;
  (acknowledgement.holds ? evidence.laggards : evidence.unconfirmed)
      .push_back(absl::StrCat(
          "Process ", acknowledgement.holder,
          trusts ? ": it presents a certificate from the other CA"
          : acknowledgement.epoch == signing.epoch
              ? ": it has not put the bundle to use"
              : absl::StrCat(": it has loaded epoch ", acknowledgement.epoch)));
}

void WeighCertificate(const json::Value& certificate,
                      absl::FunctionRef<bool()> has_secret,
                      const Signing& signing, Evidence& evidence) {
  if (engine::IsDeleting(certificate)) return;
  const json::Value& ready = engine::ConditionOf(certificate, "Ready");
  const bool observed = json::IntAt(ready, {"observedGeneration"}) ==
                        json::IntAt(certificate, {"metadata", "generation"});
  const auto epoch =
      static_cast<uint64_t>(json::IntAt(certificate, {"status", "epoch"}));
  // One that was refused from the start has no Secret, unless it lost its
  // status in a restore. Its author may have no right to hold anything up.
  if (observed && epoch == 0) {
    if (has_secret())
      evidence.unconfirmed.push_back(
          Line(certificate, json::StringAt(ready, {"message"})));
    return;
  }
  if (!observed || epoch != signing.epoch ||
      json::StringAt(ready, {"reason"}) ==
          engine::NameOf(engine::Reason::kWaitingForChildren)) {
    const bool stuck = observed && json::StringAt(ready, {"status"}) != "True";
    evidence.laggards.push_back(
        Line(certificate, stuck ? json::StringAt(ready, {"message"})
                                : "its Secret is not updated yet"));
    return;
  }
  const json::Value& rollout =
      engine::ConditionOf(certificate, kRolledOutCondition);
  const std::string_view status = json::StringAt(rollout, {"status"});
  if (json::ArrayAt(certificate, {"spec", "restart"}).empty()) {
    evidence.unconfirmed.push_back(
        Line(certificate, "it names no workload to restart"));
  } else if (status != "True") {
    (status == "Unknown" ? evidence.unconfirmed : evidence.laggards)
        .push_back(Line(
            certificate,
            json::StringAt(rollout.is_null() ? ready : rollout, {"message"})));
  }
}

void WeighBundle(const json::Value& config_map, const Signing& signing,
                 Evidence& evidence) {
  const bool current =
      json::StringAt(config_map, {"data", "ca.crt"}) == signing.trust;
  (current ? evidence.unconfirmed : evidence.laggards)
      .push_back(Line(config_map, current ? "its readers are unknown"
                                          : "it is not updated yet"));
}

void WeighInjected(const json::Value& object, const Signing& signing,
                   Evidence& evidence) {
  const bool current = InjectionPatch(object, signing.trust).is_null();
  (current ? evidence.unconfirmed : evidence.laggards)
      .push_back(
          Line(object, current ? "API servers do not say what they have loaded"
                               : "its caBundle is not updated yet"));
}

}  // namespace trimtab::certificates
