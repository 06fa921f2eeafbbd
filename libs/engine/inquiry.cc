#include "libs/engine/inquiry.h"

#include <algorithm>

#include "absl/algorithm/container.h"
#include "absl/status/status_macros.h"
#include "absl/strings/str_cat.h"
#include "libs/engine/problem.h"
#include "libs/engine/replies.h"
#include "libs/json/fields.h"

namespace trimtab::engine {
namespace {

constexpr int kMaxRepeats = 8;
constexpr int kMaxNeeds = 256;

std::string ForReconciler(std::string_view text) {
  return json::Without(text, "metadata", "managedFields");
}

absl::Status ReconcilerProblem(const absl::Status& error) {
  if (absl::IsUnavailable(error))
    return Problem(Reason::kReconcilerUnreachable, error);
  if (absl::IsInvalidArgument(error))
    return Problem(Reason::kInvalidSpec, error);
  if (!error.message().empty())
    return Problem(Reason::kReconcilerFailed, error);
  return Problem(
      Reason::kReconcilerFailed,
      "the reconciler answered " + absl::StatusCodeToString(error.code()));
}

bool Has(const std::vector<Need>& needs, const v1::Need& need) {
  return std::ranges::any_of(
      needs, [&](const Need& it) { return SameNeed(it.asked, need); });
}

std::vector<Need> Union(std::vector<Need> needs,
                        const std::vector<Need>& more) {
  for (const Need& need : more) {
    if (!Has(needs, need.asked)) needs.push_back(need);
  }
  return needs;
}

}  // namespace

absl::Status Inquiry::Gather(const Parent& parent, const Record& record) {
  const Spec& spec = parts_.spec;
  kinds_.clear();
  children_.clear();
  child_texts_.clear();
  if (parts_.outlook.blind()) return absl::OkStatus();
  std::set<Kind> kinds(spec.children.begin(), spec.children.end());
  if (spec.any_child_kind)
    kinds.insert(record.kinds.begin(), record.kinds.end());
  const std::string group = GroupOfParent(parent.id().ns, parent.id().name);
  std::set<std::pair<Kind, std::string>> places;
  for (const Kind& kind : kinds) {
    places.emplace(kind, "");
    if (!parts_.outlook.piecemeal()) continue;
    for (const auto* ids : {&record.irreplaceable, &record.others}) {
      for (const ObjectId& id : *ids) {
        if (id == ObjectId(kind, id.ns, id.name) && id.ns != parent.home() &&
            spec.Reaches(parent.home(), id.ns))
          places.emplace(kind, id.ns);
      }
    }
  }
  for (const auto& [kind, ns] : places) {
    const absl::StatusOr<View*> view = parts_.outlook.Children(kind, ns);
    if (const absl::Status health =
            view.ok() ? (*view)->health() : view.status();
        !health.ok()) {
      const bool optional =
          parent.deleting() || !absl::c_linear_search(spec.children, kind);
      if (optional && ReasonOf(health) == Reason::kKindNotServed) continue;
      return health;
    }
    if (ns.empty()) kinds_.push_back(kind);
    for (const store::ObjectPtr& stored : (*view)->InGroup(group)) {
      const std::string text = stored->Text();
      ABSL_ASSIGN_OR_RETURN(json::Value child,
                            json::Parse(text, &parts_.arena));
      ObjectId id = ObjectId::Of(child);
      if (!IsChild(spec, parent, child) || !record.Vouches(spec, parent, id))
        continue;
      if (children_.emplace(std::move(id), std::move(child)).second) {
        child_texts_.push_back(ForReconciler(text));
      }
    }
  }
  return absl::OkStatus();
}

template <typename Request, typename Response>
absl::StatusOr<Response> Inquiry::Ask(
    const Parent& parent,
    absl::StatusOr<Response> (Reconciler::*call)(const Request&,
                                                 const std::stop_token&)) {
  Request request;
  request.set_controller(parts_.spec.name);
  request.set_parent(ForReconciler(json::Serialize(parent.object())));
  constexpr bool kDelegating = std::is_same_v<Request, v1::DelegateRequest>;
  if constexpr (!kDelegating) {
    for (std::string& text : child_texts_)
      request.add_children(std::move(text));
    if (parts_.spec.delegates && !parts_.outlook.blind()) {
      request.mutable_delegate()->set_namespace_(parts_.outlook.account().ns);
      request.mutable_delegate()->set_name(parts_.outlook.account().name);
    }
  }

  std::vector<Need> needs = expected_;
  for (int repeats = 0; repeats <= kMaxRepeats; ++repeats) {
    request.clear_related();
    related_.clear();
    std::vector<Need> answered;
    for (Need& need : needs) {
      auto objects =
          Answer(parts_.spec, parent, parts_.outlook, need, parent.deleting());
      // The reconciler may have no use for it any more.
      if (!objects.ok() && repeats == 0) continue;
      ABSL_RETURN_IF_ERROR(objects.status());
      v1::Related& related = *request.add_related();
      *related.mutable_need() = need.asked;
      for (const store::ObjectPtr& object : *objects) {
        related.add_objects(ForReconciler(object->Text()));
      }
      related_.emplace_back(need, *std::move(objects));
      answered.push_back(std::move(need));
    }

    absl::StatusOr<Response> reply =
        (parts_.reconciler.*call)(request, parts_.writer.stop());
    if (!reply.ok()) return ReconcilerProblem(reply.status());
    if (reply->needs_size() > kMaxNeeds) {
      return Problem(Reason::kInvalidReply, "a reply has at most 256 needs");
    }
    if (needs.empty() && reply->needs().empty()) return reply;

    bool whole = true;
    needs.clear();
    for (const v1::Need& need : reply->needs()) {
      whole &= Has(answered, need);
      ABSL_ASSIGN_OR_RETURN(
          needs.emplace_back(),
          Need::Resolve(parts_.spec, parent, parts_.outlook, need));
    }
    if constexpr (kDelegating) {
      settled_ = needs;
      expected_ = Union(std::move(expected_), needs);
    }
    parts_.needs.Set(key_, kDelegating ? expected_ : Union(needs, settled_));
    if (whole) return reply;
  }
  return Problem(Reason::kInvalidReply,
                 "the reconciler still had new needs after 8 rounds; ask for "
                 "more at once");
}

absl::Status Inquiry::Delegate(const Parent& parent) {
  if (!parts_.spec.delegates) return absl::OkStatus();
  ABSL_ASSIGN_OR_RETURN(const v1::DelegateResponse reply,
                        Ask(parent, &Reconciler::Delegate));
  kube::ServiceAccount account{reply.account().namespace_(),
                               reply.account().name()};
  // With a namespace to watch, the Controller's author may have rights only
  // there.
  const std::string_view home =
      parts_.spec.foreign_delegates && parts_.spec.watch_namespace.empty()
          ? ""
          : parent.home();
  if (reply.has_account() &&
      (!kube::IsDnsLabel(account.ns) || !kube::IsDnsSubdomain(account.name) ||
       (!home.empty() && account.ns != home))) {
    return Problem(Reason::kInvalidReply,
                   "Delegate must name a ServiceAccount, in the parent's "
                   "namespace if that has one");
  }
  parts_.outlook.Delegate(parent, std::move(account));
  return absl::OkStatus();
}

absl::StatusOr<v1::ReconcileResponse> Inquiry::Reconcile(const Parent& parent) {
  return Ask(parent, &Reconciler::Reconcile);
}

absl::StatusOr<v1::FinalizeResponse> Inquiry::Finalize(const Parent& parent) {
  return Ask(parent, &Reconciler::Finalize);
}

absl::StatusOr<Inquiry::Patches> Inquiry::ReadPatches(
    const Parent& parent,
    const google::protobuf::RepeatedPtrField<v1::Patch>& patches) const {
  Patches effective;
  for (const v1::Patch& patch : patches) {
    const v1::Reference& target = patch.target();
    const Kind kind{target.api_version(), target.kind()};
    const std::string_view ns =
        target.namespace_().empty() ? parent.home() : target.namespace_();
    const auto invalid = [&](std::string_view why) {
      return Problem(Reason::kInvalidReply,
                     absl::StrCat("the patch for ", kind.kind, " ",
                                  target.name(), " ", why));
    };
    const auto body = json::ParseObject(patch.merge_patch());
    if (!body.ok())
      return invalid(absl::StrCat("is ", body.status().message()));
    const auto changes = [&](const json::Value& live) {
      json::Value patched = live;
      json::MergePatch(patched, *body);
      return patched != live;
    };
    if (ObjectId(kind, parent.id().ns.empty() ? "" : ns, target.name()) ==
        parent.id()) {
      // The reply's status would be taken for that of a spec it has not seen.
      if (body->get_object().size() > body->get_object().count("metadata") ||
          !patch.subresource().empty())
        return invalid("may change only the parent's metadata");
      if (changes(parent.object())) effective.own.push_back(*body);
      continue;
    }
    store::ObjectPtr found;
    View* view = nullptr;
    for (const auto& [need, objects] : related_) {
      for (const store::ObjectPtr& object : objects) {
        if (need.kind == kind && object->name() == target.name() &&
            (object->ns().empty() || object->ns() == ns)) {
          found = object;
          view = parts_.outlook.Related(kind, need.ns).value_or(nullptr);
        }
      }
    }
    if (found == nullptr)
      return invalid("names no related object of this pass");
    ABSL_ASSIGN_OR_RETURN(const json::Value live, json::Parse(found->Text()));
    if (!changes(live)) continue;
    const bool listed =
        parts_.views.Listed(Views::Role::kRelated, kind) != nullptr;
    const std::string& part = patch.subresource();
    if (!part.empty() && part != "status" && part != "scale" &&
        part != "finalize")
      return invalid("names a subresource that cannot be patched");
    // That subresource takes only whole objects.
    json::Value whole = part == "finalize" ? live : json::Value();
    if (!whole.is_null()) json::MergePatch(whole, *body);
    Order order =
        whole.is_null()
            ? Order::On(live, cluster::api::Write::VERB_MERGE_PATCH, *body,
                        // What a scale gives back is not the object.
                        part == "scale" ? nullptr : view,
                        part == "scale" ? "scale" : "patch")
            : Order::On(live, cluster::api::Write::VERB_UPDATE, whole, view,
                        "patch");
    order.write.set_subresource(part);
    effective.related.push_back(std::move(order).As(
        listed ? parts_.spec.account : parts_.outlook.account()));
  }
  return effective;
}

void Inquiry::RedactShown(std::string& message) const {
  for (const auto& [id, child] : children_) Redact(child, message);
  for (const auto& [need, objects] : related_) {
    if (need.kind.kind != "Secret") continue;
    for (const store::ObjectPtr& object : objects) {
      Redact(json::Parse(object->Text()).value_or(nullptr), message);
    }
  }
}

}  // namespace trimtab::engine
