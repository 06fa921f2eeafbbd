#include "services/federation/record.h"

#include <map>
#include <set>

#include "absl/algorithm/container.h"
#include "absl/status/status_macros.h"
#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "libs/engine/marks.h"
#include "libs/pki/digest.h"

namespace trimtab::federation {
namespace {

constexpr size_t kMaxFieldBytes = 256;
constexpr int kMaxClusters = 1000;

std::string KindAndGroup(const engine::Kind& kind) {
  const std::string_view group = kube::GroupOf(kind.api_version);
  return absl::StrCat(absl::AsciiStrToLower(kind.kind),
                      group.empty() ? "" : ".", group);
}

bool Fit(std::initializer_list<std::string_view> fields) {
  return absl::c_all_of(
      fields, [](std::string_view it) { return it.size() <= kMaxFieldBytes; });
}

}  // namespace

std::string KindLabel(const engine::Kind& versioned) {
  return engine::ParentLabel(KindAndGroup(versioned));
}

engine::Kind RecordKind(bool cluster_scoped) {
  return {engine::kApiVersion,
          cluster_scoped ? "ClusterPropagatedVersion" : "PropagatedVersion"};
}

engine::ObjectId RecordId(const v1::Object& object) {
  const std::string whole = absl::StrCat(
      KindAndGroup({object.api_version(), object.kind()}), "/", object.name());
  // Only the digest tells records apart; the rest is for people.
  std::string readable = absl::AsciiStrToLower(whole.substr(0, 200));
  std::ranges::replace_if(
      readable, [](char c) { return !absl::ascii_isalnum(c); }, '-');
  return {RecordKind(object.namespace_().empty()), object.namespace_(),
          absl::StrCat(readable, "-", pki::ShortDigest(whole).substr(0, 16))};
}

absl::Status Check(const v1::Object& object) {
  if (object.api_version().empty() || object.kind().empty() ||
      !kube::IsLabelValue(object.kind()) ||
      !kube::IsPathSegment(object.name()) ||
      !Fit({object.api_version(), object.name(), object.uid()})) {
    return absl::InvalidArgumentError(
        "the object needs a valid api_version, kind and name, of up to 256 "
        "bytes each");
  }
  if (!object.namespace_().empty() && !kube::IsDnsLabel(object.namespace_()))
    return absl::InvalidArgumentError("the object's namespace is not valid");
  return absl::OkStatus();
}

absl::Status Check(const v1::UpdateRequest& request) {
  ABSL_RETURN_IF_ERROR(Check(request.object()));
  if (request.object().uid().empty())
    return absl::InvalidArgumentError(
        "the object needs its uid, in order to own the record");
  if (!Fit({request.template_hash(), request.override_hash()}))
    return absl::InvalidArgumentError("a hash is up to 256 bytes");
  if (std::max(request.versions_size(), request.selected_clusters_size()) >
      kMaxClusters)
    return absl::InvalidArgumentError("a request names at most 1,000 clusters");
  std::set<std::string_view> seen;
  for (const v1::ClusterVersion& entry : request.versions()) {
    if (entry.cluster_name().empty() ||
        !Fit({entry.cluster_name(), entry.version(), entry.uid(),
              entry.hash()})) {
      return absl::InvalidArgumentError(
          "a version needs a cluster_name, and its fields are up to 256 bytes "
          "each");
    }
    if (!seen.insert(entry.cluster_name()).second)
      return absl::InvalidArgumentError("there are two versions for " +
                                        entry.cluster_name());
  }
  return absl::OkStatus();
}

v1::Record ReadRecord(const json::Value& stored) {
  v1::Record record;
  const json::Value& of = json::At(stored, {"spec", "object"});
  v1::Object& object = *record.mutable_object();
  object.set_api_version(json::StringAt(of, {"apiVersion"}));
  object.set_kind(json::StringAt(of, {"kind"}));
  object.set_namespace_(json::StringAt(stored, {"metadata", "namespace"}));
  object.set_name(json::StringAt(of, {"name"}));
  object.set_uid(json::StringAt(of, {"uid"}));
  const json::Value& status = json::At(stored, {"status"});
  record.set_template_hash(json::StringAt(status, {"templateVersion"}));
  record.set_override_hash(json::StringAt(status, {"overridesVersion"}));
  for (const json::Value& each : json::ArrayAt(status, {"clusterVersions"})) {
    v1::ClusterVersion& entry = *record.add_versions();
    entry.set_cluster_name(json::StringAt(each, {"clusterName"}));
    entry.set_version(json::StringAt(each, {"version"}));
    entry.set_uid(json::StringAt(each, {"uid"}));
    entry.set_hash(json::StringAt(each, {"hash"}));
  }
  return record;
}

json::Value WriteRecord(const v1::Record& record) {
  const v1::Object& object = record.object();
  const engine::ObjectId id = RecordId(object);
  const json::Value owner = {{"apiVersion", object.api_version()},
                             {"kind", object.kind()},
                             {"name", object.name()},
                             {"uid", object.uid()}};
  json::Array versions;
  for (const v1::ClusterVersion& entry : record.versions()) {
    json::Object each = {{"clusterName", entry.cluster_name()},
                         {"version", entry.version()}};
    if (!entry.uid().empty()) each["uid"] = entry.uid();
    if (!entry.hash().empty()) each["hash"] = entry.hash();
    versions.push_back(std::move(each));
  }
  json::Value stored = {
      {"apiVersion", engine::kApiVersion},
      {"kind", id.kind},
      {"metadata",
       {{"name", id.name}, {"ownerReferences", json::Array(1, owner)}}},
      {"status",
       {{"templateVersion", record.template_hash()},
        {"overridesVersion", record.override_hash()},
        {"clusterVersions", std::move(versions)}}}};
  if (!id.ns.empty()) json::Ensure(stored, {"metadata", "namespace"}) = id.ns;
  json::Ensure(stored, {"metadata", "labels", kVersionsOfLabel}) =
      KindLabel(engine::Kind::Of(owner));
  json::Ensure(stored, {"spec", "object"}) = owner;
  return stored;
}

bool IsOf(const v1::Record& record, const v1::Object& object) {
  return object.uid().empty() || record.object().uid() == object.uid();
}

v1::Record Merge(const v1::Record& stored, const v1::UpdateRequest& request) {
  std::map<std::string_view, const v1::ClusterVersion*> entries;
  if (Applies(stored, request)) {
    const std::set<std::string_view> selected(
        request.selected_clusters().begin(), request.selected_clusters().end());
    for (const v1::ClusterVersion& entry : stored.versions()) {
      if (selected.contains(entry.cluster_name()))
        entries[entry.cluster_name()] = &entry;
    }
  }
  for (const v1::ClusterVersion& entry : request.versions())
    entries[entry.cluster_name()] = &entry;
  v1::Record merged;
  *merged.mutable_object() = request.object();
  merged.set_template_hash(request.template_hash());
  merged.set_override_hash(request.override_hash());
  for (const auto& [name, entry] : entries) {
    if (!entry->version().empty()) *merged.add_versions() = *entry;
  }
  return merged;
}

}  // namespace trimtab::federation
