#include "libs/claims/preview.h"

#include "absl/status/status_macros.h"
#include "absl/strings/str_cat.h"
#include "libs/claims/binding.h"
#include "libs/claims/composer.h"
#include "libs/claims/crds.h"
#include "libs/claims/metadata.h"
#include "libs/engine/manifest.h"
#include "libs/engine/readiness.h"
#include "libs/engine/replies.h"
#include "libs/engine/status.h"

namespace trimtab::claims {
namespace {

using engine::Kind;
using engine::ObjectId;

constexpr int kMaxRounds = 9;

absl::StatusOr<std::string> AsStored(json::Value object) {
  ABSL_RETURN_IF_ERROR(engine::EncodeStringData(object));
  return json::Serialize(object);
}

absl::StatusOr<v1::Related> Answer(const v1::Need& need, const Files& files) {
  ABSL_ASSIGN_OR_RETURN(const auto selector,
                        kube::LabelSelector::Parse(need.label_selector()));
  v1::Related answer;
  *answer.mutable_need() = need;
  for (const json::Value& object : files.objects) {
    const ObjectId id = ObjectId::Of(object);
    if (Kind::Of(object) == Kind{need.api_version(), need.kind()} &&
        (need.name().empty() || need.name() == id.name) &&
        (need.namespace_().empty() || id.ns.empty() ||
         need.namespace_() == id.ns) &&
        selector.Matches(engine::LabelsOf(object))) {
      ABSL_ASSIGN_OR_RETURN(*answer.add_objects(), AsStored(object));
    }
  }
  return answer;
}

template <typename Request, typename Response>
absl::StatusOr<Response> Ask(
    engine::Reconciler& composer,
    absl::StatusOr<Response> (engine::Reconciler::*call)(
        const Request&, const std::stop_token&),
    Request request, const Files& files) {
  for (int round = 0; round < kMaxRounds; ++round) {
    ABSL_ASSIGN_OR_RETURN(Response reply, (composer.*call)(request, {}));
    const int before = request.related_size();
    for (const v1::Need& need : reply.needs()) {
      Needs ignored;
      if (engine::Require(request.related(), ignored, need) != nullptr)
        continue;
      ABSL_ASSIGN_OR_RETURN(*request.add_related(), Answer(need, files));
    }
    if (request.related_size() == before) return reply;
  }
  return absl::FailedPreconditionError("the pipeline keeps asking for more");
}

absl::Status Compose(const Definition& definition, json::Value composite,
                     const Files& files, const Callees& callees,
                     std::vector<json::Value>& output) {
  const auto composer = MakeComposer(definition, callees);
  v1::DelegateRequest question;
  question.set_parent(json::Serialize(composite));
  ABSL_ASSIGN_OR_RETURN(
      const v1::DelegateResponse who,
      Ask(*composer, &engine::Reconciler::Delegate, question, files));

  v1::ReconcileRequest request;
  request.set_controller(definition.CompositeController());
  request.set_parent(question.parent());
  request.set_dry_run(true);
  *request.mutable_delegate() = who.account();
  const ObjectId id = ObjectId::Of(composite);
  for (const json::Value& object : files.observed) {
    // An earlier output holds composites too, and what others composed.
    const std::string_view root =
        json::StringAt(object, {"metadata", "labels", kCompositeLabel});
    if (ObjectId::Of(object) == id || (!root.empty() && root != id.name))
      continue;
    ABSL_ASSIGN_OR_RETURN(*request.add_children(), AsStored(object));
  }
  ABSL_ASSIGN_OR_RETURN(
      const v1::ReconcileResponse reply,
      Ask(*composer, &engine::Reconciler::Reconcile, request, files));

  ABSL_ASSIGN_OR_RETURN(const auto wish, engine::StatusWish::Of(reply));
  // A fixed time, so that equal input gives equal output.
  json::Ensure(composite, {"status"}) =
      engine::PlanStatus(definition.CompositeSpec(), engine::Parent(composite),
                         wish, absl::OkStatus(), absl::UnixEpoch())
          .value_or(json::Object());
  if (!engine::Holds(composite, kSynced)) {
    return absl::FailedPreconditionError(
        json::StringAt(engine::ConditionOf(composite, kSynced), {"message"}));
  }
  for (const char* map : {"labels", "annotations"}) {
    const json::Value all = composite;
    json::Erase(composite, {"metadata", map});
    CopyKeys(all, map, IsOurs, composite);
  }
  output.push_back(std::move(composite));
  for (const v1::Child& child : reply.children()) {
    if (child.update() == v1::Child::UPDATE_KEEP) continue;
    ABSL_ASSIGN_OR_RETURN(output.emplace_back(), json::Parse(child.object()));
  }
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<std::vector<json::Value>> Preview(const json::Value& definition,
                                                 const Files& files,
                                                 const Callees& callees) {
  ABSL_ASSIGN_OR_RETURN(const auto crds, RenderCrds(definition));
  const Definition read = Definition::Read(definition);
  std::vector<json::Value> output;
  for (json::Value object : files.objects) {
    const ObjectId id = ObjectId::Of(object);
    const bool claim = read.claim && id.kind == read.claim->kind;
    if (id.group != kube::GroupOf(read.composite.api_version) ||
        (!claim && id.kind != read.composite.kind))
      continue;
    if (id.name.empty() || !json::At(object, {"spec"}).is_object() ||
        Kind::Of(object).api_version != read.composite.api_version) {
      return absl::InvalidArgumentError(absl::StrCat(
          id.ToString(), " needs a metadata.name, a spec, and the apiVersion ",
          read.composite.api_version));
    }
    if (claim) {
      if (id.ns.empty())
        json::Ensure(object, {"metadata", "namespace"}) =
            files.default_namespace;
      ApplyDefaults(crds.back(), object);
      object = CompositeFor(read, object, nullptr);
    }
    ApplyDefaults(crds.front(), object);
    ABSL_RETURN_IF_ERROR(
        Compose(read, std::move(object), files, callees, output))
            .SetPrepend()
        << id.ToString() << ": ";
  }
  return output;
}

}  // namespace trimtab::claims
