#include "cli/family.h"

#include "absl/strings/str_cat.h"

namespace trimtab::cli {

bool Concerns(const engine::Spec& spec, const engine::Parent& parent) {
  const engine::ObjectId& id = parent.id();
  return engine::ObjectId(spec.parent, id.ns, id.name) == id &&
         (spec.watch_namespace.empty() || id.ns.empty() ||
          spec.watch_namespace == id.ns) &&
         (spec.selects(parent.object()) ||
          parent.HasFinalizer(spec.Finalizer()));
}

std::vector<json::Value> ChildrenOf(Session& session, const engine::Spec& spec,
                                    const engine::Parent& parent,
                                    json::Array& notes) {
  std::set<engine::Kind> kinds = engine::Record::Of(spec, parent).kinds;
  kinds.insert(spec.children.begin(), spec.children.end());
  const std::string ns(spec.allowed_namespaces.empty() ? parent.home() : "");
  std::vector<json::Value> children;
  for (const engine::Kind& kind : kinds) {
    auto found = session.List(kind, ns, engine::ChildSelector(spec, parent));
    if (!found.ok()) {
      notes.emplace_back(absl::StrCat("cannot list its children of the kind ",
                                      kind.kind, ": ",
                                      found.status().message()));
      continue;
    }
    for (json::Value& object : *found) {
      if (engine::IsChild(spec, parent, object))
        children.push_back(std::move(object));
    }
  }
  return children;
}

}  // namespace trimtab::cli
