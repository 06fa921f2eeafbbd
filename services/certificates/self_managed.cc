// The backend "selfManaged": runs the saga, and stores each step.
#include <algorithm>

#include "absl/algorithm/container.h"
#include "absl/status/status_macros.h"
#include "absl/strings/str_cat.h"
#include "libs/engine/problem.h"
#include "libs/engine/status.h"
#include "services/certificates/issuer.h"
#include "services/certificates/refusal.h"
#include "services/certificates/witnesses.h"

namespace trimtab::certificates {
namespace {

constexpr size_t kListed = 20;

void List(std::string_view field, const std::vector<std::string>& lines,
          json::Value& status) {
  if (lines.empty()) return;
  json::Ensure(status, {field}) = json::Array(
      lines.begin(),
      lines.begin() + static_cast<ptrdiff_t>(std::min(lines.size(), kListed)));
  json::Ensure(status, {absl::StrCat(field, "Count")}) = lines.size();
}

void DescribeGate(AuthorityPass& pass, const CaState& state,
                  const Evidence& evidence, absl::Time opens_at) {
  const std::string deadline = engine::Timestamp(Deadline(pass.spec, state));
  json::Ensure(pass.status, {"deadline"}) = deadline;
  List("laggards", evidence.laggards, pass.status);
  List("unconfirmed", evidence.unconfirmed, pass.status);
  std::string message = "It is moving on.";
  if (!evidence.laggards.empty()) {
    message =
        absl::StrCat("It waits for ", engine::Summarize(evidence.laggards),
                     ". At ", deadline,
                     pass.spec.proceed_at_deadline
                         ? " it goes on without them."
                         : " the old CA expires, and the new one takes over.",
                     " To go on now, set the annotation ", kSkipGateAnnotation,
                     "=", state.epoch, ".");
  } else if (opens_at != absl::InfiniteFuture()) {
    json::Ensure(pass.status, {"nextStep"}) = engine::Timestamp(opens_at);
    message =
        absl::StrCat("Nothing lags. ",
                     evidence.unconfirmed.empty()
                         ? "It"
                         : "It gives unconfirmed consumers the overlap, and",
                     " goes on at ", engine::Timestamp(opens_at), ".");
  }
  engine::AddCondition(pass.reply, "Rotating", true, NameOf(state.phase),
                       message);
}

class SelfManaged : public Issuer {
 public:
  using Issuer::Issuer;

  absl::Status Tend(AuthorityPass& pass) override {
    const Requests requests = Requests::Read(pass.object, context_.settings);
    const json::Value secret =
        engine::FindChild(pass.request, "Secret", context_.settings.ns,
                          SecretNameOf(pass.object));
    const absl::StatusOr<CaState> state =
        secret.is_null()
            ? absl::NotFoundError("it has gone, or lost its labels")
            : CaState::Decode(ReadData(secret));
    if (!state.ok())
      return Begin(pass, requests, secret.is_null(), state.status());

    const Signing& signing = pass.signing.emplace(state->signing());
    Describe(pass, *state);
    ABSL_ASSIGN_OR_RETURN(std::optional<CaState> next,
                          PlanRequests(pass.spec, *state, requests, pass.now));
    if (state->phase == Phase::kStable) {
      engine::RequeueAt(pass.reply, RenewalTime(pass.spec, *state), pass.now);
      engine::AddCondition(pass.reply, "Rotating", false, "Stable",
                           "No rotation is running.");
    } else if (next) {
      DescribeGate(pass, *state, {}, absl::InfiniteFuture());
    } else {
      next = PassGate(pass, *state, signing, requests);
    }
    Store(pass, next.value_or(*state));
    return absl::OkStatus();
  }

 private:
  // A new CA in place of one that is in use would break every handshake, so
  // only a cut may ask for that. The suite itself cannot wait for one.
  absl::Status Begin(AuthorityPass& pass, const Requests& requests, bool absent,
                     const absl::Status& why) {
    const json::Value& before = json::At(pass.object, {"status"});
    const auto epoch = static_cast<uint64_t>(json::IntAt(before, {"epoch"}));
    // Without a status, an old value cannot be told from a new one.
    const bool cut =
        !requests.cut.empty() && epoch != 0 && !absl::IsUnimplemented(why) &&
        !absl::c_linear_search(json::StringsAt(before, {"emergencyCuts"}),
                               requests.cut);
    if (!cut && !(absent &&
                  (epoch == 0 || pass.spec.name == serving::kSuiteAuthority))) {
      return Refusal(absent ? "StateLost" : "StateDamaged",
                     absl::StrCat("the Secret ", context_.settings.ns, "/",
                                  SecretNameOf(pass.object),
                                  " cannot be used: ", why.message(),
                                  ". Restore it, or give spec.emergencyCut a "
                                  "new value to start with a new CA"));
    }
    ABSL_ASSIGN_OR_RETURN(
        const CaState state,
        Found(pass.spec, requests, epoch + 1,
              epoch == 0 ? "Created" : "EmergencyCut", pass.now));
    // Another leader's first state may be on its way to our cache.
    if (engine::v1::Child& child = Store(pass, state); absent)
      child.set_update(engine::v1::Child::UPDATE_CREATE_ONLY);
    pass.status = nullptr;
    engine::AddCondition(pass.reply, "Ready", false, "Creating",
                         "Its key is being stored.");
    return absl::OkStatus();
  }

  engine::v1::Child& Store(AuthorityPass& pass, const CaState& state) const {
    json::Value secret = MakeSecret(SecretNameOf(pass.object), "Opaque",
                                    state.Encode(), pass.spec.decoration);
    json::Ensure(secret, {"metadata", "namespace"}) = context_.settings.ns;
    engine::v1::Child& child = engine::AddChild(pass.reply, secret);
    child.set_retain(true);
    return child;
  }

  static void Describe(AuthorityPass& pass, const CaState& state) {
    json::MergePatch(pass.status, {{"phase", NameOf(state.phase)},
                                   {"epoch", state.epoch},
                                   {"reason", state.reason},
                                   {"honoured", ToJson(state.honoured)}});
    if (!state.cuts.empty())
      json::Ensure(pass.status, {"emergencyCuts"}) =
          json::Array(state.cuts.begin(), state.cuts.end());
    if (state.phase == Phase::kStable)
      json::Ensure(pass.status, {"renewalTime"}) =
          engine::Timestamp(RenewalTime(pass.spec, state));
  }

  std::optional<CaState> PassGate(AuthorityPass& pass, const CaState& state,
                                  const Signing& signing,
                                  const Requests& requests) {
    Evidence evidence;
    Gate gate;
    for (const bool fresh : {false, true}) {
      absl::StatusOr<Evidence> heard =
          Gather(context_, pass, state.phase, signing, fresh);
      // Not a failed pass: the suite's ConfigMap and an override must still
      // work.
      evidence = heard.ok() ? *std::move(heard)
                            : Evidence{{engine::Shorten(
                                  absl::StrCat("Its consumers cannot be read: ",
                                               heard.status().message()),
                                  400)}};
      gate = PlanGate(pass.spec, state, requests, evidence, pass.now);
      if (!gate.next) break;
    }
    DescribeGate(pass, state, evidence, gate.opens_at);
    // Often at first, when most consumers follow, and seldom during an overlap.
    const absl::Duration pause =
        std::clamp((pass.now - state.since) / 4, absl::Milliseconds(50),
                   absl::Seconds(10));
    engine::RequeueAt(pass.reply, std::min(gate.opens_at, pass.now + pause),
                      pass.now);
    return gate.next;
  }
};

}  // namespace

std::shared_ptr<Backend> SelfManagedBackend(const Context& context) {
  return std::make_shared<SelfManaged>(context);
}

}  // namespace trimtab::certificates
