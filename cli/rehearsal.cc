#include "cli/rehearsal.h"

#include <map>

#include "absl/status/status_macros.h"
#include "absl/strings/str_cat.h"
#include "libs/engine/manifest.h"
#include "libs/engine/marks.h"

namespace trimtab::cli {
namespace {

namespace api = cluster::api;
using Sides = std::map<std::string, json::Object>;  // By path.

void Flatten(const json::Value& value, const std::string& path,
             std::string_view side, Sides& sides) {
  if (json::IsEmpty(value)) {
    // In a spec, being there can matter: an empty rule may allow everything.
    if (!value.is_null() && !path.empty() && !path.starts_with(".metadata") &&
        !path.starts_with(".status"))
      sides[path][side] = value;
  } else if (const json::Object* members = value.if_object()) {
    for (const auto& [name, member] : *members)
      Flatten(member, absl::StrCat(path, ".", std::string_view(name)), side,
              sides);
  } else if (const json::Array* elements = value.if_array()) {
    for (size_t i = 0; i < elements->size(); ++i)
      Flatten((*elements)[i], absl::StrCat(path, "[", i, "]"), side, sides);
  } else {
    sides[path][side] = value;
  }
}

// Without what changes with every write, or is the engine's own on every child.
json::Value Essence(std::string_view text) {
  json::Value object = json::Parse(text).value_or(nullptr);
  engine::DropServerMetadata(object);
  for (const char* field : {"apiVersion", "kind"}) json::Erase(object, {field});
  for (const char* field : {"name", "namespace", "ownerReferences"})
    json::Erase(object, {"metadata", field});
  for (const char* key : {engine::kAppliedAnnotation, engine::kChildAnnotation,
                          "kubectl.kubernetes.io/last-applied-configuration"})
    json::Erase(object, {"metadata", "annotations", key});
  for (const char* key : {engine::kControllerLabel, engine::kParentLabel})
    json::Erase(object, {"metadata", "labels", key});
  return object;
}

json::Array Differences(std::string_view before, std::string_view after,
                        bool secret) {
  Sides sides;
  Flatten(Essence(before), "", "before", sides);
  Flatten(Essence(after), "", "after", sides);
  json::Array fields;
  for (auto& [path, field] : sides) {
    if ((field.size() == 2 && field["before"] == field["after"]) ||
        path.ends_with(".lastTransitionTime"))
      continue;
    if (secret && path.starts_with(".data.")) {
      for (auto& side : field) side.value() = "[secret]";
    }
    field["path"] = path.substr(1);
    fields.push_back(field);
  }
  return fields;
}

}  // namespace

absl::StatusOr<api::WriteResponse> Rehearsal::Write(
    const api::WriteRequest& request, const std::stop_token& stop) {
  api::WriteRequest trial = request;
  for (api::Write& write : *trial.mutable_writes()) write.set_dry_run(true);
  ABSL_ASSIGN_OR_RETURN(api::WriteResponse response, real_.Write(trial, stop));
  for (int i = 0; i < response.results_size(); ++i) {
    const api::Write& write = request.writes(i);
    const engine::ObjectId id({write.kind().api_version(), write.kind().kind()},
                              write.namespace_(), write.name());
    if (response.results(i).code() != 0 || write.dry_run() ||
        write.discard_result())
      continue;
    json::Object change = {{"action", "delete"}, {"object", id.ToString()}};
    if (write.verb() != api::Write::VERB_DELETE) {
      api::GetRequest get;
      *get.mutable_kind() = write.kind();
      get.set_namespace_(id.ns);
      get.set_name(id.name);
      const auto live = real_.Get(get, stop);
      if (!absl::IsNotFound(live.status())) ABSL_RETURN_IF_ERROR(live.status());
      json::Value after =
          json::Parse(response.results(i).object()).value_or(nullptr);
      // The result of a write to a scale is not the object.
      if (write.subresource() == "scale" && live.ok()) {
        after = json::Parse(live->object()).value_or(nullptr);
        json::MergePatch(after, json::Parse(write.body()).value_or(nullptr));
      }
      const json::Array fields =
          Differences(live.ok() ? live->object() : "{}", json::Serialize(after),
                      id.group.empty() && id.kind == "Secret");
      if (live.ok() && fields.empty()) continue;
      change["action"] = live.ok() ? "update" : "create";
      change["fields"] = fields;
    }
    changes_.push_back(std::move(change));
  }
  return response;
}

}  // namespace trimtab::cli
