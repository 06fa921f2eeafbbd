#include "services/orchestrator/idling/idling.h"

#include "absl/status/status_macros.h"
#include "libs/engine/replies.h"
#include "libs/engine/status.h"
#include "services/orchestrator/tenant_kind.h"

namespace trimtab::orchestrator::idling {
namespace {

using engine::Kind;

// On an IdledService whose workloads have been scaled down. After that, whoever
// scales one up is not fought.
constexpr char kIdledAnnotation[] = "trimtab.io/idled";
// On the Service. A proxy that reports traffic for idle Services looks for it.
constexpr char kIdledAtAnnotation[] = "idling.alpha.openshift.io/idled-at";

constexpr char kProbeSpec[] = R"({"serviceAccountName":"trimtab-policy-probe",
    "targets":[{"apiVersion":"apps/v1","kind":"Deployment","name":"a","replicas":1}]})";

std::string_view IdledAt(const engine::Parent& idled) {
  return json::StringAt(idled.object(), {"metadata", "creationTimestamp"});
}

bool IsIdled(const engine::Parent& idled) {
  return json::At(idled.object(), {"metadata", "annotations", kIdledAnnotation})
      .is_string();
}

bool AsksFor(const json::Value& event, const engine::Parent& idled) {
  const auto time = [&](json::Path path) {
    return engine::TimeOf(json::StringAt(event, path));
  };
  return json::StringAt(event, {"involvedObject", "kind"}) == "Service" &&
         json::StringAt(event, {"involvedObject", "name"}) == idled.id().name &&
         std::max({time({"metadata", "creationTimestamp"}),
                   time({"lastTimestamp"}),
                   time({"series", "lastObservedTime"})}) >=
             engine::TimeOf(IdledAt(idled));
}

// Adds the patches that idle or wake what exists. Returns whether the request
// showed all of it, and none is needed.
template <typename Request, typename Reply>
bool Scale(const Request& request, const engine::Parent& idled, bool wake,
           Reply& reply) {
  bool shown = true;
  const auto look = [&](const Kind& kind, std::string_view name) {
    const v1::Related* answer =
        engine::Require(request.related(), *reply.mutable_needs(),
                        engine::MakeNeed(kind, "", name));
    shown &= answer != nullptr;
    return answer == nullptr ? json::Value() : engine::FirstOf(*answer);
  };
  const json::Value service = look({"v1", "Service"}, idled.id().name);
  if (service.is_object() &&
      json::At(service, {"metadata", "annotations", kIdledAtAnnotation})
              .is_string() == wake) {
    engine::Annotate(*reply.mutable_patches(), service, kIdledAtAnnotation,
                     wake ? json::Value() : json::Value(IdledAt(idled)));
  }
  for (const json::Value& target :
       json::ArrayAt(idled.object(), {"spec", "targets"})) {
    const json::Value workload =
        look(Kind::Of(target), json::StringAt(target, {"name"}));
    if (workload.is_null() ||
        (json::IntAt(workload, {"spec", "replicas"}, 1) == 0) != wake)
      continue;
    json::Value scale;
    json::Ensure(scale, {"spec", "replicas"}) =
        wake ? json::IntAt(target, {"replicas"}) : 0;
    engine::AddPatch(*reply.mutable_patches(), workload, scale)
        .set_subresource("scale");
  }
  return shown && reply.patches().empty();
}

// To wake is to delete the IdledService, so there is one way, whoever asks.
class Idling : public TenantKind {
 public:
  explicit Idling(const Context& context)
      : TenantKind(context, kName, "IdledService", kProbeSpec) {}

  engine::Spec MakeSpec() override {
    engine::Spec spec = base();
    spec.related.push_back(
        {.kind = {"v1", "Event"}, .field_selector = "reason=NeedPods"});
    return spec;
  }

  absl::StatusOr<v1::ReconcileResponse> Reconcile(
      const v1::ReconcileRequest& request, const std::stop_token&) override {
    ABSL_ASSIGN_OR_RETURN(json::Value object, json::Parse(request.parent()));
    const engine::Parent idled(std::move(object));
    v1::ReconcileResponse reply;
    const v1::Related* events =
        engine::Require(request, reply, {"v1", "Event"}, "");
    if (events == nullptr) return reply;
    for (const std::string& text : events->objects()) {
      ABSL_ASSIGN_OR_RETURN(const json::Value event, json::Parse(text));
      if (AsksFor(event, idled)) reply.set_delete_parent(true);
    }
    if (reply.delete_parent()) return reply;

    if (!IsIdled(idled) && !Scale(request, idled, false, reply)) {
      reply.set_pending(true);
      return reply;
    }
    engine::Annotate(*reply.mutable_patches(), idled.object(), kIdledAnnotation,
                     "true");
    engine::AddCondition(
        reply, "Ready", true, "Idle",
        "Its workloads were scaled to zero. Deleting this wakes them.");
    return reply;
  }

  absl::StatusOr<v1::FinalizeResponse> Finalize(
      const v1::FinalizeRequest& request, const std::stop_token&) override {
    ABSL_ASSIGN_OR_RETURN(json::Value object, json::Parse(request.parent()));
    v1::FinalizeResponse reply;
    if (request.has_delegate())
      Scale(request, engine::Parent(std::move(object)), true, reply);
    // That counts only once the needs are answered and the patches have landed.
    reply.set_done(true);
    return reply;
  }

 private:
  bool IsSettled(const engine::Parent& parent) const override {
    return IsIdled(parent);
  }
};

}  // namespace

std::shared_ptr<BuiltIn> Make(const Context& context) {
  return std::make_shared<Idling>(context);
}

}  // namespace trimtab::orchestrator::idling
