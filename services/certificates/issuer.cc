#include "services/certificates/issuer.h"

#include "absl/status/status_macros.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/time/clock.h"
#include "libs/engine/readiness.h"
#include "libs/engine/status.h"
#include "libs/os/wait.h"
#include "libs/pki/digest.h"
#include "services/certificates/refusal.h"
#include "services/certificates/renewal.h"

namespace trimtab::certificates {
namespace {

// For issuances that neither the spec, the authority nor the clock explains.
constexpr size_t kMaxRepairs = 5;
constexpr absl::Duration kRepairWindow = absl::Minutes(10);

// The leaf that all pods share; each pod's own goes by the pod's name.
constexpr char kShared[] = "tls";

std::string_view Annotation(const json::Value& secret, std::string_view name) {
  return json::StringAt(secret, {"metadata", "annotations", name});
}

uint64_t Number(const json::Value& secret, std::string_view name) {
  uint64_t number = 0;
  return absl::SimpleAtoi(Annotation(secret, name), &number) ? number : 0;
}

// One pass over one Certificate's Secret.
class Issuance {
 public:
  Issuance(CertificatePass& pass, const Signing& signing,
           const Settings& settings)
      : pass_(pass),
        signing_(signing),
        before_(json::At(pass.object, {"status"})),
        secret_(engine::FindChild(pass.request, "Secret",
                                  engine::ObjectId::Of(pass.object).ns,
                                  pass.placement.secret_name)),
        stored_(ReadData(secret_)),
        tokens_(ReadTokens(pass.object, settings.renew_annotations)),
        leaves_(pass.pods.value_or(std::map<std::string, LeafSpec>())),
        repairs_(json::StringsAt(before_, {"repairs"})) {
    for (const auto& [name, value] : pass.authority.renew)
      tokens_["authority:" + name] = value;
    leaves_[kShared] = pass.spec.leaf;
    const bool forced =
        HasNew(tokens_,
               TokensFrom(json::Parse(Annotation(secret_, kHonouredAnnotation))
                              .value_or(nullptr)));
    for (const auto& [name, wanted] : leaves_) {
      const Renewal& renewal = renewals_[name] =
          PlanRenewal(wanted, {Stored(name + ".crt"), Stored(name + ".key")},
                      signing, forced, now_);
      if (reason_.empty() || (name == kShared && !renewal.reason.empty()))
        reason_ = renewal.reason;
    }
    // Workloads restart with the shared leaf, so no other may be due before it.
    if (renewals_.at(kShared).reason.empty()) return;
    for (auto& [name, renewal] : renewals_) renewal.reason = reason_;
  }

  bool has_secret() const { return !secret_.is_null(); }
  // Such a batch can take minutes.
  bool slow() const {
    return leaves_.size() > 1 &&
           pass_.spec.leaf.key.algorithm == pki::KeySpec::Algorithm::kRsa;
  }

  // Empty if every leaf stays.
  const std::string& reason() const { return reason_; }

  // Stops a fight with whoever keeps changing the Secret, or with a customizer
  // that keeps changing its mind. It counts in the status, which they cannot
  // reach.
  absl::Status CountRepair() {
    const std::optional<pki::Certificate>& leaf = renewals_.at(kShared).leaf;
    const bool ours =
        leaf && leaf->Fingerprint() == json::StringAt(before_, {"fingerprint"});
    if (Intent() != json::StringAt(before_, {"intent"}) ||
        (reason_ == "Expiring" && ours))
      return absl::OkStatus();
    std::erase_if(repairs_, [&](const std::string& time) {
      return engine::TimeOf(time) + kRepairWindow <= now_;
    });
    if (repairs_.size() >= kMaxRepairs) {
      const absl::Time again = engine::TimeOf(repairs_.front()) + kRepairWindow;
      engine::RequeueAt(pass_.reply, again, now_);
      return Refusal("IssuanceLimited",
                     absl::StrCat("it has been issued anew 5 times in 10 "
                                  "minutes, and needs it again (",
                                  reason_,
                                  "): find what keeps changing the Secret or "
                                  "the customized spec. The next try is at ",
                                  engine::Timestamp(again)));
    }
    repairs_.push_back(engine::Timestamp(now_));
    engine::AddWarning(pass_.reply, "Repaired",
                       "The Secret was issued anew: " + reason_);
    return absl::OkStatus();
  }

  absl::Status Reply() {
    Data data = {{"ca.crt", signing_.trust}};
    // The StatefulSet may be on its way back from a backup.
    if (!pass_.placement.stateful_set.empty() && !pass_.pods) {
      for (const auto& [key, value] : stored_) {
        if (key.starts_with(pass_.placement.stateful_set + "-"))
          data[key] = value;
      }
    }
    absl::Time renew_at = absl::InfiniteFuture();
    std::optional<pki::Certificate> shared;
    for (const auto& [name, wanted] : leaves_) {
      pki::KeyPair pair = {Stored(name + ".crt"), Stored(name + ".key")};
      std::optional<pki::Certificate> leaf = renewals_.at(name).leaf;
      if (!leaf || !renewals_.at(name).reason.empty()) {
        if (pass_.stop.stop_requested()) return absl::CancelledError("stopped");
        ABSL_ASSIGN_OR_RETURN(const Signing::Leaf made,
                              signing_.Issue(wanted.profile, wanted.key,
                                             wanted.life.duration, now_));
        pair = made.pair;
        leaf = made.certificate;
      }
      renew_at = std::min(renew_at, RenewalTime(wanted, *leaf, signing_));
      data[name + ".crt"] = std::move(pair.certificate_pem);
      data[name + ".key"] = std::move(pair.key_pem);
      if (name == kShared) shared = leaf;
    }
    if (reason_.empty() && Stored("ca.crt") == signing_.trust)
      pass_.content = pki::ShortDigest(data["tls.crt"] + signing_.trust);
    engine::RequeueAt(pass_.reply, std::min(renew_at, signing_.not_after),
                      now_);
    if (shared) Describe(data, *shared, renew_at);
    return absl::OkStatus();
  }

 private:
  std::string Stored(const std::string& key) const {
    return stored_.contains(key) ? stored_.at(key) : "";
  }

  // What, of all that we control, leaves depend on.
  std::string Intent() const {
    std::string text =
        absl::StrCat(json::IntAt(pass_.object, {"metadata", "generation"}), " ",
                     signing_.signer_id, json::Serialize(ToJson(tokens_)));
    for (const auto& [name, wanted] : leaves_)
      absl::StrAppend(&text, " ", name);
    return pki::ShortDigest(text);
  }

  void Describe(const Data& data, const pki::Certificate& leaf,
                absl::Time renew_at) {
    const bool issued = !reason_.empty();
    const uint64_t revision =
        std::max<uint64_t>(Number(secret_, kRevisionAnnotation) % INT32_MAX,
                           json::IntAt(before_, {"revision"})) +
        (issued ? 1 : 0);
    const std::string_view reason =
        issued ? reason_ : Annotation(secret_, kReasonAnnotation).substr(0, 32);
    json::Value metadata = pass_.spec.decoration;
    json::MergePatch(metadata, pass_.authority_spec.decoration);
    json::Value& annotations = json::Ensure(metadata, {"annotations"});
    json::Ensure(annotations, {kEpochAnnotation}) =
        absl::StrCat(signing_.epoch);
    json::Ensure(annotations, {kRevisionAnnotation}) = absl::StrCat(revision);
    json::Ensure(annotations, {kReasonAnnotation}) = reason;
    if (!tokens_.empty())
      json::Ensure(annotations, {kHonouredAnnotation}) =
          json::Serialize(ToJson(tokens_));
    engine::AddChild(pass_.reply,
                     MakeSecret(pass_.placement.secret_name,
                                "kubernetes.io/tls", data, metadata));
    pass_.reply.set_complete(true);

    const pki::Validity validity = leaf.validity();
    json::Value status = {{"epoch", signing_.epoch},
                          {"revision", revision},
                          {"reason", reason},
                          {"fingerprint", leaf.Fingerprint()},
                          {"notBefore", engine::Timestamp(validity.not_before)},
                          {"notAfter", engine::Timestamp(validity.not_after)},
                          {"intent", Intent()}};
    if (renew_at != absl::InfiniteFuture())
      json::Ensure(status, {"renewalTime"}) = engine::Timestamp(renew_at);
    if (!tokens_.empty()) json::Ensure(status, {"honoured"}) = ToJson(tokens_);
    if (!repairs_.empty())
      json::Ensure(status, {"repairs"}) =
          json::Array(repairs_.begin(), repairs_.end());
    if (!pass_.set.is_null()) json::Ensure(status, {"perPod"}) = pass_.set;
    pass_.reply.set_status(json::Serialize(status));
    engine::AddCondition(
        pass_.reply, "Ready", true, "Issued",
        pass_.set_missing
            ? "The Secret is up to date. The StatefulSet does not exist."
            : "The Secret is up to date.");
  }

  CertificatePass& pass_;
  const Signing& signing_;
  const absl::Time now_ = absl::Now();
  const json::Value& before_;
  const json::Value secret_;
  const Data stored_;
  Tokens tokens_;
  std::map<std::string, LeafSpec> leaves_;
  std::vector<std::string> repairs_;
  std::map<std::string, Renewal> renewals_;
  std::string reason_;
};

}  // namespace

uint64_t EpochOf(const json::Value& secret) {
  return Number(secret, kEpochAnnotation);
}

Issuer::Issuer(const Context& context)
    : context_(context),
      issued_(context.metrics.Counters(
          "trimtab_certificates_issued_total",
          "Times that a Certificate's leaves were made anew, by reason.")) {}

absl::Status Issuer::Provide(CertificatePass& pass) {
  ABSL_RETURN_IF_ERROR(pass.authority.signing.status());
  const Signing& signing = *pass.authority.signing;
  ABSL_RETURN_IF_ERROR(signing.CheckValid(absl::Now()));
  Issuance issuance(pass, signing, context_.settings);
  std::unique_lock slow(slow_, std::defer_lock);
  if (!issuance.reason().empty()) {
    // No keys are made for a Secret that cannot be written.
    const json::Value& ready = engine::ConditionOf(pass.object, "Ready");
    if (!issuance.has_secret() &&
        json::StringAt(ready, {"reason"}) == "ChildConflict") {
      ABSL_ASSIGN_OR_RETURN(const json::Value taken,
                            ReadSecret(context_, pass));
      if (!taken.is_null())
        return Conflict(pass, json::StringAt(ready, {"message"}));
    }
    if (issuance.slow() && !slow.try_lock()) {
      engine::RequeueAfter(pass.reply, absl::Seconds(10));
      return Refusal("Queued",
                     "RSA keys are made for one StatefulSet at a time; ECDSA "
                     "keys need not wait");
    }
    ABSL_RETURN_IF_ERROR(issuance.CountRepair());
    // Only a rotation is paced: after a cut, every leaf is broken already.
    if (issuance.reason() == "WrongSigner" &&
        pass.authority.phase == Phase::kRotate) {
      ABSL_ASSIGN_OR_RETURN(
          const absl::Duration wait,
          pace_.Reserve(pass.authority.name, 1,
                        pass.authority_spec.reissues_per_second,
                        os::Monotonic()));
      if (!os::Sleep(pass.stop, wait)) return absl::CancelledError("stopped");
    }
    issued_.Add({{"reason", issuance.reason()}}).Increment();
  }
  return issuance.Reply();
}

}  // namespace trimtab::certificates
