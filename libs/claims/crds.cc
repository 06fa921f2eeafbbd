#include "libs/claims/crds.h"

#include <set>

#include "absl/algorithm/container.h"
#include "absl/log/check.h"
#include "absl/status/status_macros.h"
#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "libs/claims/definition.h"
#include "libs/claims/metadata.h"
#include "libs/json/yaml.h"
#include "libs/kube/names.h"

namespace trimtab::claims {
namespace {

// What is added to the author's part of each CRD.
constexpr char kAdditions[] = R"yaml(
shapes:
  - &text {type: string}
  - &name {name: *text}
  - &place {name: *text, namespace: *text}
  - &target {apiVersion: *text, kind: *text, name: *text, namespace: *text}
  - &labels {matchLabels: {type: object, additionalProperties: *text}}
both:
  columns:
    - {name: SYNCED, type: string, jsonPath: ".status.conditions[?(@.type=='Synced')].status"}
    - {name: READY, type: string, jsonPath: ".status.conditions[?(@.type=='Ready')].status"}
  spec:
    compositionRef:
      {description: The Composition to use., type: object, required: [name], properties: *name}
    compositionSelector:
      description: Picks a Composition by its labels, once.
      type: object
      required: [matchLabels]
      properties: *labels
    compositionUpdatePolicy:
      {description: Only Automatic is supported., type: string, enum: [Automatic, Manual]}
    compositionRevisionRef:
      {description: It has no effect., type: object, required: [name], properties: *name}
    compositionRevisionSelector:
      {description: It is not supported., type: object, required: [matchLabels], properties: *labels}
    publishConnectionDetailsTo:
      {description: It is not supported., type: object, x-kubernetes-preserve-unknown-fields: true}
  status:
    compositionRef: {description: The Composition in use., type: object, properties: *name}
    conditions:
      description: Synced says whether the last pass succeeded, and Ready whether it can be used.
      type: array
      x-kubernetes-list-type: map
      x-kubernetes-list-map-keys: [type]
      items:
        type: object
        required: [type, status, reason, lastTransitionTime]
        properties:
          type: *text
          status: *text
          reason: *text
          message: *text
          observedGeneration: {type: integer, format: int64}
          lastTransitionTime: {type: string, format: date-time}
composite:
  columns:
    - {name: COMPOSITION, type: string, jsonPath: .status.compositionRef.name}
  spec:
    claimRef:
      description: The one claim that may bind it.
      type: object
      required: [apiVersion, kind, namespace, name]
      properties: *target
    resourceRefs:
      description: It has no effect; see the status.
      type: array
      items: {type: object, required: [apiVersion, kind], properties: *target}
    writeConnectionSecretToRef:
      description: The Secret to write the connection details to.
      type: object
      required: [name, namespace]
      properties: *place
  status:
    claimConditionTypes:
      description: The conditions that its claim shows too.
      type: array
      items: *text
    connectionDetails:
      description: Where they are published.
      type: object
      properties: {secretRef: {type: object, properties: *place}}
    resourceRefs:
      description: What it is composed of.
      type: array
      items: {type: object, properties: *target}
claim:
  columns:
    - {name: CONNECTION-SECRET, type: string, jsonPath: .spec.writeConnectionSecretToRef.name}
  spec:
    compositeDeletePolicy:
      description: With Foreground, a deleted claim stays until all that it stands for has gone.
      type: string
      enum: [Background, Foreground]
    resourceRef:
      description: An existing composite to bind, whose claimRef must name this claim.
      type: object
      required: [apiVersion, kind, name]
      properties: {apiVersion: *text, kind: *text, name: *text}
    writeConnectionSecretToRef:
      description: The Secret, in the claim's namespace, to copy the connection details to.
      type: object
      required: [name]
      properties: *name
  status:
    resourceRef: {description: The composite that it is bound to., type: object, properties: *target}
last:
  columns:
    - {name: MESSAGE, type: string, priority: 1, jsonPath: ".status.conditions[?(@.status=='False')].message"}
    - {name: AGE, type: date, jsonPath: .metadata.creationTimestamp}
)yaml";

const json::Value& Additions(std::string_view role, std::string_view part) {
  static const auto* const all = [] {
    auto documents = json::ParseYaml(kAdditions);
    CHECK_OK(documents);
    return new json::Value(std::move(documents->front()));
  }();
  return json::At(*all, {role, part});
}

template <typename... Parts>
absl::Status Invalid(const Parts&... parts) {
  return absl::InvalidArgumentError(absl::StrCat(parts...));
}

void CopyMembers(const json::Value& from,
                 std::initializer_list<std::string_view> names,
                 json::Value& to) {
  for (const std::string_view name : names) {
    if (const json::Value& value = json::At(from, {name}); !value.is_null())
      json::Ensure(to, {name}) = value;
  }
}

bool IsResourceName(std::string_view text) {
  return kube::IsDnsLabel(text) && absl::ascii_islower(text[0]);
}

absl::Status CheckNames(const json::Value& spec, std::string_view field) {
  for (const std::string_view part :
       {"kind", "plural", "singular", "listKind"}) {
    const std::string_view name = json::StringAt(spec, {field, part});
    if (name.empty() && part != "kind" && part != "plural") continue;
    const bool lower = part == "plural" || part == "singular";
    if (!IsResourceName(lower ? std::string(name)
                              : absl::AsciiStrToLower(name))) {
      return Invalid("spec.", field, ".", part, " is \"", name,
                     "\", but must start with a letter and have only ",
                     lower ? "lower-case " : "", "letters, digits and dashes");
    }
    if (field != "names" && name == json::StringAt(spec, {"names", part}))
      return Invalid("spec.", field, ".", part, " must differ from spec.names.",
                     part);
  }
  return absl::OkStatus();
}

absl::Status CheckVersions(const json::Value& spec) {
  std::set<std::string_view> names;
  int referenceable = 0;
  for (const json::Value& version : json::ArrayAt(spec, {"versions"})) {
    const std::string_view name = json::StringAt(version, {"name"});
    if (!IsResourceName(name) || !names.insert(name).second)
      return Invalid("the version \"", name,
                     "\" needs a name of its own, such as v1");
    if (!json::At(version, {"schema", "openAPIV3Schema"}).is_object())
      return Invalid("the version ", name, " has no schema.openAPIV3Schema");
    if (!json::BoolAt(version, {"referenceable"})) continue;
    ++referenceable;
    if (!json::BoolAt(version, {"served"}))
      return Invalid("the referenceable version ", name, " must be served");
  }
  return referenceable == 1
             ? absl::OkStatus()
             : Invalid("exactly one of spec.versions must be referenceable");
}

absl::Status Check(const json::Value& definition) {
  const json::Value& spec = json::At(definition, {"spec"});
  const std::string group(json::StringAt(spec, {"group"}));
  if (!kube::IsDnsSubdomain(group) || !absl::StrContains(group, '.'))
    return Invalid("spec.group must be a domain, such as example.org");
  // Such a CRD would lie under a kind that exists, and its teardown would take
  // that kind's objects for composites.
  if (group == "trimtab.io" || ("." + group).ends_with(".k8s.io") ||
      ("." + group).ends_with(".kubernetes.io"))
    return Invalid("spec.group ", group, " is reserved");
  ABSL_RETURN_IF_ERROR(CheckNames(spec, "names"));
  if (!json::At(spec, {"claimNames"}).is_null())
    ABSL_RETURN_IF_ERROR(CheckNames(spec, "claimNames"));
  const std::string name =
      absl::StrCat(json::StringAt(spec, {"names", "plural"}), ".", group);
  if (json::StringAt(definition, {"metadata", "name"}) != name)
    return Invalid("metadata.name must be ", name);
  return CheckVersions(spec);
}

json::Value RenderSchema(const json::Value& spec, const json::Value& version,
                         std::string_view role) {
  const json::Value& authors = json::At(version, {"schema", "openAPIV3Schema"});
  json::Value schema = {{"type", "object"}, {"required", json::Array{"spec"}}};
  CopyMembers(authors, {"description"}, schema);
  for (const char* field : {"apiVersion", "kind"})
    json::Ensure(schema, {"properties", field, "type"}) = "string";
  json::Ensure(schema, {"properties", "metadata", "type"}) = "object";
  json::Ensure(schema, {"properties", "metadata", "properties", "name"}) = {
      {"type", "string"}, {"maxLength", MaxNameLength(version)}};

  for (const std::string_view part : {"spec", "status"}) {
    const json::Value& theirs = json::At(authors, {"properties", part});
    json::Value& ours = json::Ensure(schema, {"properties", part});
    json::Ensure(ours, {"type"}) = "object";
    CopyMembers(
        theirs,
        {"description", "properties", "oneOf", "x-kubernetes-validations",
         "x-kubernetes-preserve-unknown-fields"},
        ours);
    // A failure must be told before the pipeline has filled the status in.
    if (part == "spec") CopyMembers(theirs, {"required"}, ours);
    for (const std::string_view source : {std::string_view("both"), role}) {
      for (const auto& [name, field] :
           json::ObjectAt(Additions(source, part), {}))
        json::Ensure(ours, {"properties", name}) = field;
    }
  }

  const bool claim = role == "claim";
  const std::string_view chosen =
      json::StringAt(spec, {claim ? "defaultCompositeDeletePolicy"
                                  : "defaultCompositionUpdatePolicy"});
  const std::string_view usual = claim ? "Background" : "Automatic";
  json::Ensure(schema,
               {"properties", "spec", "properties",
                claim ? "compositeDeletePolicy" : "compositionUpdatePolicy",
                "default"}) = chosen.empty() ? usual : chosen;
  return schema;
}

json::Value RenderVersion(const json::Value& spec, const json::Value& version,
                          std::string_view role) {
  json::Value made = {{"served", json::BoolAt(version, {"served"})},
                      {"storage", json::BoolAt(version, {"referenceable"})}};
  CopyMembers(version, {"name", "deprecated", "deprecationWarning"}, made);
  json::Array columns = json::ArrayAt(version, {"additionalPrinterColumns"});
  for (const std::string_view source : {{"both"}, role, {"last"}}) {
    const json::Array& more = json::ArrayAt(Additions(source, "columns"), {});
    columns.insert(columns.end(), more.begin(), more.end());
  }
  json::Ensure(made, {"additionalPrinterColumns"}) = std::move(columns);
  json::Ensure(made, {"subresources", "status"}) = json::Object();
  json::Ensure(made, {"schema", "openAPIV3Schema"}) =
      RenderSchema(spec, version, role);
  return made;
}

json::Value Render(const json::Value& definition, std::string_view role) {
  const json::Value& spec = json::At(definition, {"spec"});
  const bool claim = role == "claim";
  json::Value names = json::At(spec, {claim ? "claimNames" : "names"});
  json::Array categories = json::ArrayAt(names, {"categories"});
  if (!absl::c_linear_search(categories, json::Value(role)))
    categories.emplace_back(role);
  json::Ensure(names, {"categories"}) = std::move(categories);

  json::Value crd = {{"apiVersion", "apiextensions.k8s.io/v1"},
                     {"kind", "CustomResourceDefinition"}};
  json::Ensure(crd, {"metadata", "name"}) = absl::StrCat(
      json::StringAt(names, {"plural"}), ".", json::StringAt(spec, {"group"}));
  // Not the definition's own labels: by those, a GitOps tool would take the CRD
  // for its own, and prune it.
  for (const char* map : {"labels", "annotations"})
    CopyKeys(spec, map, IsOurs, crd);

  json::Value& made = json::Ensure(crd, {"spec"});
  CopyMembers(spec, {"group", "conversion"}, made);
  json::Ensure(made, {"scope"}) = claim ? "Namespaced" : "Cluster";
  json::Ensure(made, {"names"}) = std::move(names);
  json::Array& versions = json::Ensure(made, {"versions"}).emplace_array();
  for (const json::Value& version : json::ArrayAt(spec, {"versions"}))
    versions.push_back(RenderVersion(spec, version, role));
  return crd;
}

void Default(const json::Value& schema, json::Value& value) {
  if (json::Array* elements = value.if_array()) {
    for (json::Value& each : *elements)
      Default(json::At(schema, {"items"}), each);
  }
  json::Object* members = value.if_object();
  if (members == nullptr) return;
  for (const auto& [name, field] : json::ObjectAt(schema, {"properties"})) {
    const json::Value& usual = json::At(field, {"default"});
    if (!usual.is_null() && json::At(value, {name}).is_null())
      (*members)[name] = usual;
  }
  for (auto& member : *members) {
    const json::Value& field = json::At(schema, {"properties", member.key()});
    Default(
        field.is_null() ? json::At(schema, {"additionalProperties"}) : field,
        member.value());
  }
}

}  // namespace

absl::StatusOr<std::vector<json::Value>> RenderCrds(
    const json::Value& definition) {
  ABSL_RETURN_IF_ERROR(Check(definition));
  std::vector<json::Value> crds;
  crds.push_back(Render(definition, "composite"));
  if (!json::At(definition, {"spec", "claimNames"}).is_null())
    crds.push_back(Render(definition, "claim"));
  return crds;
}

void ApplyDefaults(const json::Value& crd, json::Value& object) {
  const std::string api_version(json::StringAt(object, {"apiVersion"}));
  for (const json::Value& version : json::ArrayAt(crd, {"spec", "versions"})) {
    if (api_version.ends_with(
            absl::StrCat("/", json::StringAt(version, {"name"}))))
      Default(json::At(version, {"schema", "openAPIV3Schema"}), object);
  }
}

}  // namespace trimtab::claims
