#include "libs/engine/needs.h"

#include "absl/status/status_macros.h"
#include "absl/strings/str_cat.h"
#include "libs/engine/problem.h"

namespace trimtab::engine {
namespace {

bool MayLook(const Spec& spec, const Parent& parent, const Kind& kind,
             std::string_view ns) {
  return spec.Reaches(parent.home(), ns) ||
         std::ranges::any_of(spec.related, [&](const RelatedKind& it) {
           return it.anywhere && it.kind == kind;
         });
}

}  // namespace

absl::StatusOr<Need> Need::Resolve(const Spec& spec, const Parent& parent,
                                   Outlook& outlook, const v1::Need& asked) {
  const auto invalid = [&](std::string_view why) {
    return Problem(Reason::kInvalidReply,
                   absl::StrCat("the need for ", asked.kind(), " in ",
                                asked.api_version(), " ", why));
  };
  Need need{.asked = asked, .kind = {asked.api_version(), asked.kind()}};
  auto selector = kube::LabelSelector::Parse(asked.label_selector());
  if (!selector.ok())
    return invalid(absl::StrCat("has a bad ", selector.status().message()));
  need.selector = *std::move(selector);
  need.ns = asked.namespace_().empty() ? parent.home() : asked.namespace_();
  if (need.ns == "*") need.ns.clear();
  ABSL_ASSIGN_OR_RETURN(const View* view, outlook.Related(need.kind, need.ns));
  if (!view->facts().namespaced) {
    need.ns.clear();
  } else if (need.ns.empty() ? spec.allowed_namespaces.empty()
                             : !MayLook(spec, parent, need.kind, need.ns)) {
    return invalid(
        "is outside the parent's namespace and the Controller's "
        "spec.allowedNamespaces");
  }
  return need;
}

bool Need::Matches(const store::Object& object) const {
  return (ns.empty() || ns == object.ns()) &&
         (asked.name().empty() || asked.name() == object.name()) &&
         selector.Matches(object.labels());
}

absl::StatusOr<std::vector<store::ObjectPtr>> Answer(const Spec& spec,
                                                     const Parent& parent,
                                                     Outlook& outlook,
                                                     const Need& need,
                                                     bool lenient) {
  const absl::StatusOr<View*> found = outlook.Related(need.kind, need.ns);
  std::vector<store::ObjectPtr> objects;
  if (absl::Status health = found.ok() ? (*found)->health() : found.status();
      !health.ok()) {
    if (lenient && ReasonOf(health) == Reason::kKindNotServed) return objects;
    return health;
  }
  const View& view = **found;
  if (need.asked.name().empty() ||
      (need.ns.empty() && view.facts().namespaced)) {
    objects = view.InNamespace(need.ns);
  } else if (auto object =
                 view.Find(store::KeyOf(need.ns, need.asked.name()))) {
    objects.push_back(std::move(object));
  }
  std::erase_if(objects, [&](const store::ObjectPtr& object) {
    return !need.Matches(*object) ||
           !(object->ns().empty() ||
             MayLook(spec, parent, need.kind, object->ns()));
  });
  return objects;
}

std::vector<Need> Needs::Of(const std::string& parent) const {
  const absl::ReaderMutexLock lock(mutex_);
  const auto found = by_parent_.find(parent);
  return found == by_parent_.end() ? std::vector<Need>() : found->second;
}

void Needs::Set(const std::string& parent, std::vector<Need> needs) {
  const absl::MutexLock lock(mutex_);
  if (const auto old = by_parent_.extract(parent)) {
    for (const Need& need : old.mapped()) {
      const auto slot = by_slot_.find({need.kind, need.ns, need.asked.name()});
      if (slot == by_slot_.end()) continue;
      slot->second.erase(parent);
      if (slot->second.empty()) by_slot_.erase(slot);
    }
  }
  for (const Need& need : needs) {
    by_slot_[{need.kind, need.ns, need.asked.name()}].insert(parent);
  }
  if (!needs.empty()) by_parent_[parent] = std::move(needs);
}

std::set<std::string> Needs::Concerning(const Kind& kind,
                                        const store::Object& object) const {
  std::set<std::string> parents;
  const absl::ReaderMutexLock lock(mutex_);
  for (const std::string_view ns : {object.ns(), std::string_view()}) {
    for (const std::string_view name : {object.name(), std::string_view()}) {
      const auto slot =
          by_slot_.find({kind, std::string(ns), std::string(name)});
      if (slot == by_slot_.end()) continue;
      for (const std::string& parent : slot->second) {
        for (const Need& need : by_parent_.at(parent)) {
          if (need.kind == kind && need.Matches(object)) parents.insert(parent);
        }
      }
    }
  }
  return parents;
}

}  // namespace trimtab::engine
