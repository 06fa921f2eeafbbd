#include "libs/engine/plan.h"

#include <set>

#include "absl/algorithm/container.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "libs/engine/managed_fields.h"
#include "libs/engine/readiness.h"

namespace trimtab::engine {
namespace {

using Action = Step::Action;

const json::Value* Find(const Children& children, const ObjectId& id) {
  const auto found = children.find(id);
  return found == children.end() ? nullptr : &found->second;
}

// The patch, or null, that corrects what an apply will not: a reference to the
// parent's predecessor and, on a child that is never applied again, its marks.
json::Value Mend(const Spec& spec, const Parent& parent,
                 const DesiredChild& child, const json::Value& live) {
  const bool keep = child.update == v1::Child::UPDATE_KEEP;
  const bool applied = !keep && child.update != v1::Child::UPDATE_CREATE_ONLY;
  const bool retain = keep ? IsRetained(live) : child.retain;
  const bool owned = !retain && parent.CanOwn(child.id.ns);
  const json::Value& metadata = json::At(live, {"metadata"});
  json::Array references;
  bool stale = false;
  bool current = false;
  for (const json::Value& reference :
       json::ArrayAt(metadata, {"ownerReferences"})) {
    if (!parent.IsNamedBy(reference)) {
      references.push_back(reference);
    } else if (owned && json::StringAt(reference, {"uid"}) == parent.uid()) {
      current = true;
    } else {
      stale = true;
    }
  }
  if (!stale && applied) return nullptr;
  json::Value patch = MarksOf(spec, parent, child.id, retain);
  json::Value marked = metadata;
  json::MergePatch(marked, patch);
  if (!stale && current == owned && marked == metadata) return nullptr;
  if (owned) references.push_back(parent.OwnerReference());
  json::Ensure(patch, {"ownerReferences"}) = std::move(references);
  return json::Object{{"metadata", std::move(patch)}};
}

std::string Blockers(const json::Value& object) {
  std::vector<std::string_view> names;
  for (const json::Value& each :
       json::ArrayAt(object, {"metadata", "finalizers"})) {
    names.push_back(json::StringAt(each, {}));
  }
  return names.empty()
             ? ""
             : absl::StrCat(" (held by ", absl::StrJoin(names, ", "), ")");
}

}  // namespace

std::string DescribeDeletion(const json::Value& object) {
  return absl::StrCat(ObjectId::Of(object).ToString(), " is being deleted",
                      Blockers(object));
}

Step PlanChild(const Spec& spec, const Parent& parent,
               const DesiredChild& child, const json::Value* live) {
  const bool keep = child.update == v1::Child::UPDATE_KEEP;
  if (live == nullptr) return {keep ? Action::kNothing : Action::kCreate};

  const Ownership ownership = OwnershipOf(spec, parent, *live);
  if (ownership.owner == Owner::kSomeoneElse) {
    return {.action = Action::kConflict,
            .note = absl::StrCat(child.id.ToString(), " belongs to ",
                                 ownership.who)};
  }
  if (ownership.owner == Owner::kNobody && !spec.adopt) {
    // The suite's own controllers have no spec to edit.
    return {
        .action = Action::kConflict,
        .note = absl::StrCat(child.id.ToString(),
                             " exists and is not this parent's: delete it, or ",
                             spec.name.starts_with("suite.")
                                 ? "choose another name"
                                 : "set the Controller's spec.adopt")};
  }
  if (keep && IsDeleting(*live)) return {};
  if (!keep && !child.protect && IsProtected(*live))
    return {Action::kMend, Unprotect(*live)};
  if (IsDeleting(*live) && !IsProtected(*live))
    return {.action = Action::kWait, .note = DescribeDeletion(*live)};
  if (json::Value patch = Mend(spec, parent, child, *live); !patch.is_null()) {
    return {Action::kMend, std::move(patch)};
  }
  if (keep || child.update == v1::Child::UPDATE_CREATE_ONLY) return {};

  const std::string manager = spec.FieldManager();
  if (auto entries = Unshare(*live, manager)) {
    Step step{Action::kMend};
    json::Ensure(step.patch, {"metadata", "managedFields"}) =
        *std::move(entries);
    return step;
  }
  const auto hash = [](const json::Value& object) {
    return json::StringAt(object,
                          {"metadata", "annotations", kAppliedAnnotation});
  };
  if (hash(*live) != hash(child.object)) return {Action::kUpdate};
  if (StillOwns(child.object, *live, manager)) return {};
  return {.action = Action::kUpdate,
          .note = absl::StrCat(child.id.ToString(), " was changed by ",
                               LastOtherManager(*live, manager))};
}

std::vector<Step> PlanChildren(const Spec& spec, const Parent& parent,
                               std::span<const DesiredChild> desired,
                               const Children& live) {
  std::vector<Step> steps;
  steps.reserve(desired.size());
  for (const DesiredChild& child : desired) {
    steps.push_back(PlanChild(spec, parent, child, Find(live, child.id)));
  }
  for (size_t i = 0; i < desired.size(); ++i) {
    Step& step = steps[i];
    if (step.action == Action::kNothing || step.action == Action::kConflict)
      continue;
    for (const size_t other : desired[i].after) {
      const json::Value* object = Find(live, desired[other].id);
      if (steps[other].action != Action::kNothing || object == nullptr ||
          !IsReady(*object, desired[other].facts.has_status)) {
        step = {.action = Action::kWait,
                .note = absl::StrCat(desired[i].id.ToString(), " waits for ",
                                     desired[other].id.ToString())};
        break;
      }
    }
  }
  return steps;
}

std::vector<const json::Value*> PlanPrune(std::span<const DesiredChild> desired,
                                          const Children& children) {
  // By UID, because a few objects are served by two API groups.
  std::set<std::string_view> wanted;
  for (const DesiredChild& child : desired) {
    if (const json::Value* live = Find(children, child.id)) {
      wanted.insert(json::StringAt(*live, {"metadata", "uid"}));
    }
  }
  std::vector<const json::Value*> unwanted;
  for (const auto& [id, child] : children) {
    if (!wanted.contains(json::StringAt(child, {"metadata", "uid"})) &&
        !IsRetained(child) && (!IsDeleting(child) || IsProtected(child))) {
      unwanted.push_back(&child);
    }
  }
  return unwanted;
}

Record PlanRecord(const Spec& spec, const Record& before,
                  std::span<const DesiredChild> desired,
                  std::span<const Step> steps, const Children& children) {
  Record record;
  const auto note = [&](const Kind& kind) {
    if (!absl::c_linear_search(spec.children, kind)) record.kinds.insert(kind);
  };
  const auto keep = [&](const ObjectId& id, bool irreplaceable) {
    record.irreplaceable.erase(id);
    record.others.erase(id);
    if (irreplaceable) {
      record.irreplaceable.insert(id);
    } else if (spec.record_children) {
      record.others.insert(id);
    }
  };
  // Unless children are recorded, a kind is never forgotten: a child of it may
  // be on its way to the cache.
  if (!spec.record_children) {
    for (const Kind& kind : before.kinds) note(kind);
  }
  std::set<ObjectId> wanted;
  for (const DesiredChild& child : desired) wanted.insert(child.id);
  for (const auto& [id, child] : children) {
    keep(id, before.irreplaceable.contains(id));
    record.protects |= IsProtected(child);
    if (wanted.contains(id)) continue;
    note(Kind::Of(child));
    if ((before.restored ? before.irreplaceable : before.spared).contains(id) &&
        !IsRetained(child))
      record.spared.insert(id);
  }
  for (size_t i = 0; i < desired.size(); ++i) {
    const DesiredChild& child = desired[i];
    const bool written = child.update != v1::Child::UPDATE_KEEP &&
                         steps[i].action != Action::kWait;
    if (written || children.contains(child.id)) note(child.kind);
    if (written) keep(child.id, child.irreplaceable);
    record.protects |= written && child.protect;
  }
  return record;
}

}  // namespace trimtab::engine
