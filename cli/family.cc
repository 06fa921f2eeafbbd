#include "cli/family.h"

#include "absl/strings/str_cat.h"
#include "cli/summary.h"
#include "libs/claims/definition.h"

namespace trimtab::cli {

std::vector<Known> KnownControllers(Session& session, json::Array& notes) {
  const auto list = [&](const char* kind) {
    auto objects = session.List({engine::kApiVersion, kind}, "");
    if (!objects.ok()) {
      notes.emplace_back(absl::StrCat("cannot list ", kind,
                                      "s: ", objects.status().message()));
    }
    return std::move(objects).value_or(std::vector<json::Value>());
  };
  std::vector<Known> known;
  for (const json::Value& object : list("Controller")) {
    auto spec = engine::Spec::FromController(object);
    if (!spec.ok()) {
      notes.emplace_back(
          absl::StrCat(engine::ObjectId::Of(object).ToString(),
                       " is invalid: ", spec.status().message()));
      continue;
    }
    known.push_back({*std::move(spec), object,
                     std::string(json::StringAt(object, {"spec", "class"}))});
  }
  for (const json::Value& object : list(claims::kDefinitionKind)) {
    const claims::Definition definition = claims::Definition::Read(object);
    if (definition.claim) known.push_back({definition.ClaimSpec(), object});
    known.push_back({definition.CompositeSpec(), object});
  }
  return known;
}

json::Object SummaryUnder(const Known& known, const json::Value& parent) {
  json::Object summary = Summary(parent, known.spec.ready_condition);
  const bool claimed =
      engine::Kind::Of(known.object).kind == claims::kDefinitionKind;
  return claimed && summary["ready"] == "True" ? Summary(parent, "Ready")
                                               : summary;
}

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
  const engine::Record record = engine::Record::Of(spec, parent);
  std::set<engine::Kind> kinds = record.kinds;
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
      if (engine::IsChild(spec, parent, object) &&
          record.Vouches(spec, parent, engine::ObjectId::Of(object)))
        children.push_back(std::move(object));
    }
  }
  return children;
}

std::set<engine::Kind> ProtectableKinds(const json::Value& controller) {
  if (controller.is_null())
    return {{"apps/v1", "Deployment"}, {"v1", "Service"}};
  std::set<engine::Kind> kinds;
  for (const json::Value& child :
       json::ArrayAt(controller, {"spec", "children"}))
    kinds.insert(engine::Kind::Of(child));
  return kinds;
}

}  // namespace trimtab::cli
