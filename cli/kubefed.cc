#include "cli/kubefed.h"

#include <map>
#include <set>

#include "absl/algorithm/container.h"
#include "absl/status/status_macros.h"
#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/strip.h"
#include "libs/cluster/membership.h"
#include "libs/engine/marks.h"
#include "libs/json/patch.h"
#include "libs/pki/digest.h"

namespace trimtab::cli {
namespace {

using engine::ObjectId;

// What a Federated kind stands for.
struct Target {
  engine::Kind kind;
  bool namespaced = true;
};

// Those that KubeFed enables by default, and others that are often enabled.
std::map<std::string, Target> UsualTargets() {
  std::map<std::string, Target> targets;
  const auto add = [&](const char* version, bool namespaced,
                       std::initializer_list<std::string> kinds) {
    for (const std::string& kind : kinds)
      targets["Federated" + kind] = {{version, kind}, namespaced};
  };
  add("v1", true,
      {"ConfigMap", "LimitRange", "PersistentVolumeClaim", "ResourceQuota",
       "Secret", "Service", "ServiceAccount"});
  add("v1", false, {"Namespace"});
  add("apps/v1", true,
      {"DaemonSet", "Deployment", "ReplicaSet", "StatefulSet"});
  add("batch/v1", true, {"CronJob", "Job"});
  add("networking.k8s.io/v1", true, {"Ingress", "NetworkPolicy"});
  add("rbac.authorization.k8s.io/v1", true, {"Role", "RoleBinding"});
  add("rbac.authorization.k8s.io/v1", false,
      {"ClusterRole", "ClusterRoleBinding"});
  add("apiextensions.k8s.io/v1", false, {"CustomResourceDefinition"});
  return targets;
}

// The kind is part of it, because a Deployment and its Service often share a
// name.
std::string PropagationName(const std::string& kind, const std::string& name) {
  std::string whole = absl::StrCat(absl::AsciiStrToLower(kind), "-", name);
  if (whole.size() <= 63 && kube::IsDnsSubdomain(whole)) return whole;
  std::string start = absl::AsciiStrToLower(whole.substr(0, 52));
  std::ranges::replace_if(
      start, [](char c) { return !absl::ascii_isalnum(c); }, '-');
  return absl::StrCat(start, "-", pki::ShortDigest(whole).substr(0, 10));
}

json::Value Nowhere() { return json::Object{{"clusters", json::Array()}}; }

// In KubeFed a list wins, even an empty one, and with neither nothing is
// placed.
json::Value PlacementOf(const json::Value& federated) {
  const json::Value& placement = json::At(federated, {"spec", "placement"});
  for (const char* field : {"clusters", "clusterSelector"}) {
    if (const json::Value& value = json::At(placement, {field});
        !value.is_null())
      return json::Object{{field, value}};
  }
  return Nowhere();
}

json::Value Intersect(json::Value own, const json::Value& other) {
  if (const json::Array* allowed = json::At(other, {"clusters"}).if_array()) {
    json::Array both;
    for (const json::Value& each : *allowed) {
      if (json::At(own, {"clusters"}).is_null() ||
          absl::c_linear_search(json::ArrayAt(own, {"clusters"}), each))
        both.push_back(each);
    }
    json::Ensure(own, {"clusters"}) = std::move(both);
    return own;
  }
  // As expressions, since both may ask for one label.
  json::Array terms =
      json::ArrayAt(own, {"clusterSelector", "matchExpressions"});
  for (const json::Value& term :
       json::ArrayAt(other, {"clusterSelector", "matchExpressions"}))
    terms.push_back(term);
  for (const auto& [key, value] :
       json::ObjectAt(other, {"clusterSelector", "matchLabels"}))
    terms.push_back(
        {{"key", key}, {"operator", "In"}, {"values", json::Array(1, value)}});
  if (!terms.empty())
    json::Ensure(own, {"clusterSelector", "matchExpressions"}) =
        std::move(terms);
  return own;
}

// One cluster's overrides as a strict JSON patch with the same result.
absl::StatusOr<json::Array> ConvertPatches(json::Value object,
                                           const json::Array& overrides) {
  const ObjectId id = ObjectId::Of(object);
  const bool retained = engine::IsRetained(object);
  json::Array patches;
  for (const json::Value& each : overrides) {
    const std::string_view path = json::StringAt(each, {"path"});
    std::string_view op = json::StringAt(each, {"op"});
    if (op.empty()) op = "replace";
    const size_t first = patches.size();
    const std::string_view holder = path.substr(0, path.rfind('/'));
    // KubeFed patched after it had copied the member's annotations in.
    if (op != "remove" && holder == "/metadata/annotations" &&
        json::Resolve(object, holder) == nullptr)
      patches.push_back(
          {{"op", "add"}, {"path", holder}, {"value", json::Object()}});
    // Its patch library lets `replace` set a member that is not there.
    const json::Value* parent = json::Resolve(object, holder);
    if (op == "replace" && json::Resolve(object, path) == nullptr &&
        (parent == nullptr || parent->is_object()))
      op = "add";
    json::Value& patch =
        patches.emplace_back(json::Object{{"op", op}, {"path", path}});
    if (op != "remove")
      json::Ensure(patch, {"value"}) = json::At(each, {"value"});
    ABSL_RETURN_IF_ERROR(json::ApplyPatch(
        object, json::Array(patches.begin() + first, patches.end())));
  }
  if (ObjectId::Of(object) != id)
    return absl::InvalidArgumentError("it changes the kind, namespace or name");
  if (retained && !engine::IsRetained(object)) {
    json::Object annotations =
        json::ObjectAt(object, {"metadata", "annotations"});
    annotations[engine::kRetainAnnotation] = "true";
    patches.push_back({{"op", "add"},
                       {"path", "/metadata/annotations"},
                       {"value", annotations}});
  }
  return patches;
}

class Importer {
 public:
  Importer(const std::vector<json::Value>& objects,
           const ImportOptions& options)
      : objects_(objects), options_(options) {
    for (const json::Value& object : objects) {
      const ObjectId id = ObjectId::Of(object);
      const json::Value& type = json::At(object, {"spec", "targetType"});
      if (id.kind == "FederatedNamespace")
        namespaces_[id.name] = PlacementOf(object);
      if (id.kind == "KubeFedCluster") {
        clusters_.insert(id.name);
        credentials_.emplace(
            json::StringAt(object, {"spec", "secretRef", "name"}));
      }
      if (id.kind != "FederatedTypeConfig") continue;
      const std::string_view group = json::StringAt(type, {"group"});
      targets_[std::string(
          json::StringAt(object, {"spec", "federatedType", "kind"}))] = {
          {absl::StrCat(group, group.empty() ? "" : "/",
                        json::StringAt(type, {"version"})),
           std::string(json::StringAt(type, {"kind"}))},
          json::StringAt(type, {"scope"}) != "Cluster"};
    }
  }

  absl::StatusOr<Imported> Run() && {
    std::set<ObjectId> made;
    for (const json::Value& object : objects_) {
      const ObjectId id = ObjectId::Of(object);
      ABSL_ASSIGN_OR_RETURN(json::Value converted, Convert(object, id),
                            _.SetPrepend() << id.ToString() << ": ");
      if (converted.is_null()) continue;
      if (!made.insert(ObjectId::Of(converted)).second)
        return absl::InvalidArgumentError(id.ToString() +
                                          " is in the input twice");
      result_.objects.push_back(std::move(converted));
    }
    if (made.empty())
      return absl::InvalidArgumentError(
          "the input has no Federated object and no KubeFedCluster");
    std::ranges::stable_sort(result_.objects, {}, [](const json::Value& it) {
      const std::string_view kind = json::StringAt(it, {"kind"});
      return kind == "Propagation" ? 2 : kind == "ClusterPropagation" ? 1 : 0;
    });
    return std::move(result_);
  }

 private:
  void Note(const ObjectId& id, std::string_view text) {
    result_.notes.push_back(absl::StrCat(id.ToString(), ": ", text));
  }

  // Null if it has no counterpart.
  absl::StatusOr<json::Value> Convert(const json::Value& object,
                                      const ObjectId& id) {
    if (id.name.empty())
      return absl::InvalidArgumentError("it has no metadata.name");
    if (id.kind == "KubeFedCluster") return ConvertCluster(object, id);
    if (id.kind == "FederatedTypeConfig" || IsCredential(id))
      return json::Value();
    if (targets_.contains(id.kind) ||
        (id.kind.starts_with("Federated") && id.group == "types.kubefed.io"))
      return ConvertFederated(object, id);
    Note(id, id.kind == "ReplicaSchedulingPreference"
                 ? "left out: the replica counts that it last wrote stay as "
                   "overrides, and no longer move"
                 : "left out: it is neither a Federated object nor a "
                   "KubeFedCluster");
    return json::Value();
  }

  bool IsCredential(const ObjectId& id) const {
    return id.kind == "Secret" && credentials_.contains(id.name);
  }

  absl::StatusOr<json::Value> ConvertCluster(const json::Value& object,
                                             const ObjectId& id) {
    const json::Value& spec = json::At(object, {"spec"});
    if (!kube::IsDnsLabel(id.name))
      return absl::InvalidArgumentError(
          "a member's name has no dots, and up to 63 characters");
    std::string server(json::StringAt(spec, {"apiEndpoint"}));
    if (server.empty())
      return absl::InvalidArgumentError("it has no spec.apiEndpoint");
    if (server.find("://") == std::string::npos) server = "https://" + server;
    const std::string secret = "trimtab-member-" + id.name;
    json::Value member = {
        {"apiVersion", engine::kApiVersion},
        {"kind", "MemberCluster"},
        {"metadata", json::Object{{"name", id.name}}},
        {"spec", {{"server", server}, {"hubName", options_.hub_name}}}};
    json::Ensure(member, {"spec", "secretRef", "name"}) = secret;
    if (const json::Object& labels =
            json::ObjectAt(object, {"metadata", "labels"});
        !labels.empty())
      json::Ensure(member, {"metadata", "labels"}) = labels;
    for (const char* field : {"caBundle", "proxyURL"}) {
      if (!json::StringAt(spec, {field}).empty())
        json::Ensure(member, {"spec", field}) = json::At(spec, {field});
    }
    if (!json::ArrayAt(spec, {"disabledTLSValidations"}).empty())
      Note(id,
           "its certificate is always checked now: set spec.caBundle, and "
           "spec.tlsServerName if need be");
    const auto source = absl::c_find_if(objects_, [&](const json::Value& it) {
      return json::StringAt(it, {"kind"}) == "Secret" &&
             !json::StringAt(it, {"data", "token"}).empty() &&
             json::StringAt(it, {"metadata", "name"}) ==
                 json::StringAt(spec, {"secretRef", "name"});
    });
    if (source == objects_.end()) {
      Note(id, "give it credentials with: trimtab cluster join " + id.name);
      return member;
    }
    Note(id,
         "the output holds KubeFed's token for it, which `kubefedctl unjoin` "
         "revokes; replace it with: trimtab cluster join " +
             id.name);
    result_.objects.push_back(
        {{"apiVersion", "v1"},
         {"kind", "Secret"},
         {"metadata",
          {{"name", secret}, {"namespace", options_.suite_namespace}}},
         {"type", cluster::kMemberSecretType},
         {"data",
          json::Object{{"token", json::At(*source, {"data", "token"})}}}});
    return member;
  }

  absl::StatusOr<Target> TargetOf(const json::Value& object,
                                  const ObjectId& id) const {
    const auto known = targets_.find(id.kind);
    Target target =
        known != targets_.end()
            ? known->second
            : Target{{"", std::string(absl::StripPrefix(id.kind, "Federated"))},
                     !id.ns.empty()};
    if (const std::string_view own =
            json::StringAt(object, {"spec", "template", "apiVersion"});
        !own.empty())
      target.kind.api_version = own;
    if (!target.kind.api_version.empty()) return target;
    return absl::InvalidArgumentError(
        "its API version is not known: add its FederatedTypeConfig to the "
        "input");
  }

  json::Value ResourceOf(const json::Value& object, const ObjectId& id,
                         const Target& target, const std::string& ns) {
    json::Value resource = {{"apiVersion", target.kind.api_version},
                            {"kind", target.kind.kind},
                            {"metadata", json::Object()}};
    for (const auto& [key, value] :
         json::ObjectAt(object, {"spec", "template"})) {
      if (key != "apiVersion" && key != "kind")
        json::Ensure(resource, {key}) = value;
    }
    for (const char* field : {"annotations", "finalizers"}) {
      if (!json::IsEmpty(json::At(resource, {"metadata", field})))
        Note(id, absl::StrCat("the template's ", field,
                              " are left out, as KubeFed never sent them"));
      json::Erase(resource, {"metadata", field});
    }
    json::Ensure(resource, {"metadata", "name"}) = id.name;
    json::Erase(resource, {"metadata", "namespace"});
    if (!ns.empty()) json::Ensure(resource, {"metadata", "namespace"}) = ns;
    if (target.kind.kind == "Namespace") {
      // KubeFed spared only the hub's own, which cannot be told from here.
      json::Ensure(resource, {"metadata", "annotations",
                              engine::kRetainAnnotation}) = "true";
      Note(id,
           "the Namespace is never deleted from a member; take out its "
           "annotation trimtab.io/retain to allow that");
    }
    return resource;
  }

  json::Value PlacementIn(const std::string& ns, const json::Value& object,
                          const ObjectId& id) {
    if (ns.empty()) return PlacementOf(object);
    if (const auto outer = namespaces_.find(ns); outer != namespaces_.end())
      return Intersect(PlacementOf(object), outer->second);
    if (options_.namespace_scoped) return PlacementOf(object);
    Note(id, absl::StrCat("placed nowhere, as in KubeFed, because the input "
                          "has no FederatedNamespace ",
                          ns, "; add it, or give --namespace-scoped"));
    return Nowhere();
  }

  // KubeFed ignores a name that is not registered, where Trimtab would wait for
  // it.
  json::Value WithoutStrangers(json::Value placement, const ObjectId& id) {
    if (clusters_.empty() || !json::At(placement, {"clusters"}).is_array())
      return placement;
    json::Array known;
    for (const json::Value& each : json::ArrayAt(placement, {"clusters"})) {
      const std::string name(json::StringAt(each, {"name"}));
      if (clusters_.contains(name)) {
        known.push_back(each);
      } else {
        Note(id, name +
                     " is left out of its placement: the input has no such "
                     "KubeFedCluster");
      }
    }
    json::Ensure(placement, {"clusters"}) = std::move(known);
    return placement;
  }

  // What KubeFed took from the member, whatever the template said.
  json::Array RetainedPaths(const json::Value& object, const ObjectId& id,
                            const json::Value& resource) {
    json::Array paths;
    if (json::BoolAt(object, {"spec", "retainReplicas"}))
      paths.emplace_back("/spec/replicas");
    if (engine::Kind::Of(resource) != engine::Kind{"v1", "Service"})
      return paths;
    for (const char* path :
         {"/spec/clusterIP", "/spec/clusterIPs", "/spec/healthCheckNodePort"}) {
      if (json::Resolve(resource, path) != nullptr) paths.emplace_back(path);
    }
    if (absl::c_any_of(json::ArrayAt(resource, {"spec", "ports"}),
                       [](const json::Value& it) {
                         return json::IntAt(it, {"nodePort"}) != 0;
                       }))
      Note(id,
           "its nodePorts now replace those of the members; take them out to "
           "keep those");
    return paths;
  }

  absl::StatusOr<json::Value> ConvertFederated(const json::Value& object,
                                               const ObjectId& id) {
    ABSL_ASSIGN_OR_RETURN(const Target target, TargetOf(object, id));
    const std::string ns = !target.namespaced ? ""
                           : id.ns.empty()    ? options_.ns
                                              : id.ns;
    const json::Value resource = ResourceOf(object, id, target, ns);
    json::Value spec;
    if (ns.empty()) {
      json::Ensure(spec, {"serviceAccount"}) = {
          {"namespace", options_.cluster_account.ns},
          {"name", options_.cluster_account.name}};
    } else {
      json::Ensure(spec, {"serviceAccountName"}) = options_.service_account;
    }
    json::Ensure(spec, {"adopt"}) = true;
    if (json::StringAt(
            object, {"metadata", "annotations", "kubefed.io/orphan"}) == "true")
      json::Ensure(spec, {"keepOnDelete"}) = true;
    json::Ensure(spec, {"resources"}) = json::Array(1, resource);
    json::Ensure(spec, {"placement"}) =
        WithoutStrangers(PlacementIn(ns, object, id), id);
    if (json::Array paths = RetainedPaths(object, id, resource); !paths.empty())
      json::Ensure(spec, {"retainedFields"}) =
          json::Array(1, json::Object{{"paths", std::move(paths)}});
    if (!json::At(object,
                  {"metadata", "annotations", "kubefed.io/deleteoption"})
             .is_null())
      Note(id,
           "kubefed.io/deleteoption is left out: the dependents of a deleted "
           "copy go in the background");

    json::Array overrides;
    std::set<std::string_view> seen;
    for (const json::Value& each :
         json::ArrayAt(object, {"spec", "overrides"})) {
      const std::string_view cluster = json::StringAt(each, {"clusterName"});
      if (cluster.empty() || !seen.insert(cluster).second)
        return absl::InvalidArgumentError(
            "each of its overrides needs a clusterName of its own");
      ABSL_ASSIGN_OR_RETURN(
          json::Array patches,
          ConvertPatches(resource, json::ArrayAt(each, {"clusterOverrides"})),
          _.SetPrepend() << "the override for " << cluster << ": ");
      if (!patches.empty())
        overrides.push_back(
            {{"clusterName", cluster}, {"patches", std::move(patches)}});
    }
    if (!overrides.empty())
      json::Ensure(spec, {"overrides"}) = std::move(overrides);

    json::Value metadata =
        json::Object{{"name", PropagationName(target.kind.kind, id.name)}};
    if (!ns.empty()) json::Ensure(metadata, {"namespace"}) = ns;
    if (const json::Object& labels =
            json::ObjectAt(object, {"metadata", "labels"});
        !labels.empty())
      json::Ensure(metadata, {"labels"}) = labels;
    return json::Value{
        {"apiVersion", engine::kApiVersion},
        {"kind", ns.empty() ? "ClusterPropagation" : "Propagation"},
        {"metadata", metadata},
        {"spec", spec}};
  }

  const std::vector<json::Value>& objects_;
  const ImportOptions& options_;
  std::map<std::string, Target> targets_ = UsualTargets();
  std::map<std::string, json::Value> namespaces_;  // The placement of each.
  std::set<std::string> clusters_;
  std::set<std::string> credentials_;
  Imported result_;
};

}  // namespace

absl::StatusOr<Imported> ImportKubeFed(const std::vector<json::Value>& objects,
                                       const ImportOptions& options) {
  return Importer(objects, options).Run();
}

}  // namespace trimtab::cli
