#include "services/federation/removal.h"

#include "absl/algorithm/container.h"
#include "absl/status/status_macros.h"
#include "libs/engine/problem.h"

namespace trimtab::federation {
namespace {

using engine::ObjectId;
using engine::Order;
using Write = cluster::api::Write;

constexpr int kMaxTries = 5;

class Remover {
 public:
  Remover(const Context& context, const Inspector& inspector,
          engine::Writer& writer, const Errand& errand)
      : context_(context),
        inspector_(inspector),
        writer_(writer),
        errand_(errand) {}

  void Run(Outcome& outcome) {
    if (absl::Status status = Look(outcome); !status.ok()) {
      outcome.trouble.Update(Trouble::Of(status));
      return;
    }
    // A foundation that stays is let go first: once what it shelters has lost
    // its labels, a second try could not tell. One that goes is deleted last.
    enum Turn { kSheltering, kOrdinary, kFoundation };
    for (const Turn turn : {kSheltering, kOrdinary, kFoundation}) {
      for (auto& [id, live] : found_) {
        if (turn != (Shelters(id)       ? kSheltering
                     : IsFoundation(id) ? kFoundation
                                        : kOrdinary))
          continue;
        const absl::Status status =
            Remove(id, std::move(live), turn == kSheltering);
        if (status.ok()) outcome.removed.insert(id);
        outcome.trouble.Update(Trouble::Of(status));
        if (absl::IsUnavailable(status) ||
            (!status.ok() && turn == kSheltering))
          return;
      }
    }
  }

 private:
  absl::Status Look(Outcome& outcome) {
    for (const auto& [id, kind] : errand_.removals) {
      ABSL_ASSIGN_OR_RETURN(json::Value live, Find(id, kind));
      if (engine::IsRetained(live)) staying_.emplace(id, kind);
      if (live.is_null()) {
        outcome.removed.insert(id);
      } else {
        found_[id] = std::move(live);
      }
    }
    return found_.empty() ? absl::OkStatus() : Confirm();
  }

  bool Shelters(const ObjectId& id) const {
    return absl::c_any_of(
        staying_, [&](const auto& other) { return Carries(id, other.first); });
  }

  // Null unless it exists and is ours.
  absl::StatusOr<json::Value> Find(const ObjectId& id,
                                   const engine::Kind& kind) {
    absl::StatusOr<json::Value> live = writer_.Read(kind, id);
    const auto cannot_exist = [&] {
      return absl::IsFailedPrecondition(live.status()) ||
             absl::IsInvalidArgument(live.status());
    };
    // Rights that were never granted, or went with a namespace, must not hold
    // up the removal of a copy that is not there. Nor may a wrong version hide
    // one that is.
    if (absl::IsPermissionDenied(live.status()) || cannot_exist())
      live = Survey(id, kind);
    if (cannot_exist() || (live.ok() && Owner::Of(*live) != errand_.owner))
      return json::Value();
    return live;
  }

  absl::StatusOr<json::Value> Survey(const ObjectId& id,
                                     const engine::Kind& kind) {
    cluster::api::SurveyRequest request;
    request.set_cluster(errand_.member);
    *request.mutable_kind() = cluster::MakeKind(kind.api_version, kind.kind);
    request.set_namespace_(id.ns);
    request.set_name(id.name);
    ABSL_ASSIGN_OR_RETURN(const auto found,
                          inspector_.Survey(request, writer_.stop()));
    return found.objects().empty() ? json::Value()
                                   : json::Parse(found.objects(0));
  }

  absl::Status Confirm() {
    if (!errand_.generation) return absl::OkStatus();
    const Owner& owner = errand_.owner;
    const engine::Spec self;
    ABSL_ASSIGN_OR_RETURN(
        const json::Value live,
        engine::Writer(context_.host.gateway(), self, context_.host.leading(),
                       writer_.stop())
            .Read(owner.kind(), {owner.kind(), owner.ns, owner.name}));
    return json::IntAt(live, {"metadata", "generation"}) == *errand_.generation
               ? absl::OkStatus()
               : absl::AbortedError(owner.ToString() + " has changed");
  }

  absl::Status Remove(const ObjectId& id, json::Value live, bool shelters) {
    for (int tries = 1; !live.is_null(); ++tries) {
      const bool keep = shelters || errand_.keep || engine::IsRetained(live);
      if (!keep && engine::IsDeleting(live))
        return engine::Problem(engine::Reason::kFinalizing,
                               engine::DescribeDeletion(live));
      if (tries > kMaxTries)
        return absl::AbortedError(id.ToString() + " keeps being changed");
      absl::Status status =
          writer_
              .Send(keep ? Order::On(live, Write::VERB_MERGE_PATCH,
                                     ReleasePatch(), nullptr, "release")
                         : Order::On(live, Write::VERB_DELETE, nullptr, nullptr,
                                     "delete"))
              .status();
      // Labels are not worth holding a namespace for, whose account has gone.
      if (keep && (status.ok() || absl::IsPermissionDenied(status))) break;
      if (!status.ok() && !absl::IsAborted(status)) return status;
      ABSL_ASSIGN_OR_RETURN(live, Find(id, engine::Kind::Of(live)));
    }
    return absl::OkStatus();
  }

  const Context& context_;
  const Inspector& inspector_;
  engine::Writer& writer_;
  const Errand& errand_;
  std::map<ObjectId, json::Value> found_;
  Objects staying_ = errand_.wanted;
};

}  // namespace

void RemoveCopies(const Context& context, const Inspector& inspector,
                  engine::Writer& writer, const Errand& errand,
                  Outcome& outcome) {
  Remover(context, inspector, writer, errand).Run(outcome);
}

}  // namespace trimtab::federation
