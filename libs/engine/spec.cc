#include "libs/engine/spec.h"

#include "absl/algorithm/container.h"
#include "absl/status/status_macros.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"

namespace trimtab::engine {

Kind Kind::Of(const json::Value& object) {
  return {std::string(json::StringAt(object, {"apiVersion"})),
          std::string(json::StringAt(object, {"kind"}))};
}

ObjectId::ObjectId(const Kind& kind, std::string_view ns, std::string_view name)
    : group(kube::GroupOf(kind.api_version)),
      kind(kind.kind),
      ns(ns),
      name(name) {}

ObjectId ObjectId::Of(const json::Value& object) {
  return {Kind::Of(object), json::StringAt(object, {"metadata", "namespace"}),
          json::StringAt(object, {"metadata", "name"})};
}

std::string ObjectId::ToString() const {
  return absl::StrCat(kind, " ", kube::QualifiedName(ns, name));
}

std::string LabelsOf(const json::Value& object) {
  std::string labels;
  for (const auto& [key, value] :
       json::ObjectAt(object, {"metadata", "labels"})) {
    absl::StrAppend(&labels, std::string_view(key), "=",
                    json::StringAt(value, {}), ",");
  }
  return labels;
}

absl::StatusOr<kube::LabelSelector> ReadSelector(const json::Value& selector) {
  json::Array expressions = json::ArrayAt(selector, {"matchExpressions"});
  for (const auto& [key, value] : json::ObjectAt(selector, {"matchLabels"})) {
    expressions.push_back(
        {{"key", key}, {"operator", "In"}, {"values", json::Array(1, value)}});
  }
  std::vector<std::string> terms;
  for (const json::Value& each : expressions) {
    const std::string_view key = json::StringAt(each, {"key"});
    const std::string_view op = json::StringAt(each, {"operator"});
    const std::vector<std::string> values = json::StringsAt(each, {"values"});
    const bool lists = op == "In" || op == "NotIn";
    if (!kube::IsLabelKey(key) || !absl::c_all_of(values, kube::IsLabelValue) ||
        lists == values.empty() ||
        (!lists && op != "Exists" && op != "DoesNotExist")) {
      return absl::InvalidArgumentError(
          absl::StrCat("the selector's term for \"", key,
                       "\" needs a valid key, and In or NotIn with valid "
                       "values, or Exists or DoesNotExist with none"));
    }
    terms.push_back(lists ? absl::StrCat(key, op == "In" ? " in (" : " notin (",
                                         absl::StrJoin(values, ","), ")")
                          : absl::StrCat(op == "Exists" ? "" : "!", key));
  }
  return kube::LabelSelector::Parse(absl::StrJoin(terms, ","));
}

PruneLimits PruneLimits::From(const json::Value& field) {
  const PruneLimits usual;
  return {static_cast<int>(json::IntAt(field, {"percent"}, usual.percent)),
          static_cast<int>(json::IntAt(field, {"minimum"}, usual.minimum))};
}

bool Spec::Reaches(std::string_view home, std::string_view ns) const {
  return ns == home || absl::c_linear_search(allowed_namespaces, ns) ||
         absl::c_linear_search(allowed_namespaces, "*");
}

absl::StatusOr<Spec> Spec::FromController(const json::Value& controller) {
  const json::Value& source = json::At(controller, {"spec"});
  Spec spec;
  spec.name = json::StringAt(controller, {"metadata", "name"});
  spec.parent = Kind::Of(json::At(source, {"parent"}));
  ABSL_ASSIGN_OR_RETURN(const auto selector,
                        kube::LabelSelector::Parse(json::StringAt(
                            source, {"parent", "labelSelector"})),
                        _.SetPrepend() << "spec.parent: ");
  if (!selector.empty()) {
    spec.selects = [selector](const json::Value& parent) {
      return selector.Matches(LabelsOf(parent));
    };
  }
  if (json::BoolAt(source, {"finalize"})) {
    spec.finalizes = [](const json::Value&) { return true; };
  }
  for (const json::Value& child : json::ArrayAt(source, {"children"})) {
    spec.children.push_back(Kind::Of(child));
  }
  for (const json::Value& related : json::ArrayAt(source, {"related"})) {
    const std::string text(json::StringAt(related, {"labelSelector"}));
    ABSL_RETURN_IF_ERROR(kube::LabelSelector::Parse(text).status()).SetPrepend()
        << "spec.related: ";
    const std::string fields(json::StringAt(related, {"fieldSelector"}));
    ABSL_RETURN_IF_ERROR(kube::FieldSelector::Parse(fields).status())
            .SetPrepend()
        << "spec.related: ";
    spec.related.push_back({Kind::Of(related), text, fields});
  }
  spec.any_child_kind = json::BoolAt(source, {"anyChildKind"});
  spec.any_related_kind = json::BoolAt(source, {"anyRelatedKind"});
  spec.record_children = json::BoolAt(source, {"recordChildren"});
  spec.delegates = json::BoolAt(source, {"delegates"});
  spec.foreign_delegates = json::BoolAt(source, {"foreignDelegates"});
  spec.account.ns = json::StringAt(source, {"serviceAccount", "namespace"});
  spec.account.name = json::StringAt(source, {"serviceAccount", "name"});
  // Without an account, it would run with the orchestrator's own rights.
  if (spec.account.name.empty()) {
    return absl::InvalidArgumentError("spec.serviceAccount is required");
  }
  spec.watch_namespace = json::StringAt(source, {"watchNamespace"});
  for (const json::Value& ns : json::ArrayAt(source, {"allowedNamespaces"})) {
    spec.allowed_namespaces.emplace_back(json::StringAt(ns, {}));
  }
  spec.allow_cluster_scoped = json::BoolAt(source, {"allowClusterScoped"});
  spec.adopt = json::BoolAt(source, {"adopt"});
  if (json::At(source, {"readyCondition"}).is_string()) {
    spec.ready_condition = json::StringAt(source, {"readyCondition"});
  }
  spec.workers =
      static_cast<int>(json::IntAt(source, {"workers"}, spec.workers));
  if (const int64_t seconds = json::IntAt(source, {"resyncSeconds"})) {
    spec.resync = absl::Seconds(seconds);
  }
  spec.prune_limits = PruneLimits::From(json::At(source, {"pruneBrake"}));
  return spec;
}

}  // namespace trimtab::engine
