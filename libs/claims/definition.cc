#include "libs/claims/definition.h"

#include <algorithm>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "libs/claims/metadata.h"
#include "libs/engine/marks.h"
#include "libs/pki/digest.h"

namespace trimtab::claims {
namespace {

constexpr size_t kDigestLength = 10;

std::string ControllerName(std::string_view role, const std::string& name) {
  const std::string whole = absl::StrCat("suite.", role, ".", name);
  return whole.size() <= 63
             ? whole
             : "suite." + DerivedName(absl::StrCat(role, "-", name), name, 57);
}

engine::Spec SharedSpec(std::string name, const engine::Kind& parent) {
  return {.name = std::move(name),
          .parent = parent,
          .pauses =
              [](const json::Value& it) {
                return json::StringAt(it, {"metadata", "annotations",
                                           "crossplane.io/paused"}) == "true";
              },
          .any_related_kind = true,
          .ready_condition = kSynced,
          .workers = 16};
}

}  // namespace

std::string DerivedName(std::string_view stem, std::string_view identity,
                        size_t max_length) {
  std::string digest =
      pki::ShortDigest(identity).substr(0, std::min(kDigestLength, max_length));
  if (max_length <= kDigestLength + 1) return digest;
  stem = stem.substr(0, max_length - kDigestLength - 1);
  stem = stem.substr(0, stem.find_last_not_of("-.") + 1);
  return absl::StrCat(absl::StrReplaceAll(stem, {{".", "-"}}),
                      stem.empty() ? "" : "-", digest);
}

size_t MaxNameLength(const json::Value& version) {
  return std::clamp<int64_t>(
      json::IntAt(version,
                  {"schema", "openAPIV3Schema", "properties", "metadata",
                   "properties", "name", "maxLength"},
                  63),
      1, 63);
}

Definition Definition::Read(const json::Value& object) {
  const json::Value& spec = json::At(object, {"spec"});
  const auto text = [&](json::Path path) {
    return std::string(json::StringAt(spec, path));
  };
  const std::vector<std::string> keys =
      json::StringsAt(spec, {"connectionSecretKeys"});
  Definition definition{
      .name = std::string(json::StringAt(object, {"metadata", "name"})),
      .composite = {.kind = text({"names", "kind"})},
      .connection_keys = {keys.begin(), keys.end()},
      .default_composition = text({"defaultCompositionRef", "name"}),
      .enforced_composition = text({"enforcedCompositionRef", "name"}),
      .prune_limits =
          engine::PruneLimits::From(json::At(spec, {"pruneBrake"}))};
  for (const json::Value& version : json::ArrayAt(spec, {"versions"})) {
    if (!json::BoolAt(version, {"referenceable"})) continue;
    definition.composite.api_version =
        absl::StrCat(text({"group"}), "/", json::StringAt(version, {"name"}));
    definition.max_name_length = MaxNameLength(version);
  }
  if (json::At(spec, {"claimNames"}).is_object()) {
    definition.claim = {definition.composite.api_version,
                        text({"claimNames", "kind"})};
  }
  return definition;
}

std::string Definition::ClaimController() const {
  return ControllerName("claim", name);
}

std::string Definition::CompositeController() const {
  return ControllerName("composite", name);
}

engine::Spec Definition::ClaimSpec() const {
  engine::Spec spec =
      SharedSpec(ClaimController(), claim.value_or(engine::Kind()));
  spec.awaits_children = [](const json::Value& it) {
    return json::StringAt(it, {"spec", "compositeDeletePolicy"}) ==
           "Foreground";
  };
  spec.other_owner = [](const engine::ObjectId& parent,
                        const json::Value& child) {
    const json::Value& named = json::At(child, {"spec", "claimRef"});
    return named.is_object() && IdIn(named) != parent ? "another claim" : "";
  };
  spec.children = {composite, {"v1", "Secret"}};
  spec.related = {{.kind = {"v1", "Secret"},
                   .label_selector = absl::StrCat(engine::kControllerLabel, "=",
                                                  CompositeController(), ",",
                                                  kConnectionLabel, "=true"),
                   .anywhere = true}};
  spec.allow_cluster_scoped = true;
  // It prunes nothing but copies of connection details.
  spec.prune_limits.percent = 100;
  return spec;
}

engine::Spec Definition::CompositeSpec() const {
  engine::Spec spec = SharedSpec(CompositeController(), composite);
  // The garbage collector alone could miss composed objects: it learns of a
  // kind late, and cannot look an owner up once its CRD has gone.
  spec.finalizes = [](const json::Value&) { return true; };
  spec.lazy_finalizer = true;
  spec.any_child_kind = true;
  spec.record_children = true;
  spec.related = {{.kind = {engine::kApiVersion, kCompositionKind}}};
  spec.delegates = true;
  spec.allowed_namespaces = {"*"};
  spec.prune_limits = prune_limits;
  return spec;
}

}  // namespace trimtab::claims
