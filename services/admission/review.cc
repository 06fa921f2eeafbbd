#include "services/admission/review.h"

#include <algorithm>
#include <set>

#include "absl/status/status_macros.h"
#include "absl/strings/escaping.h"
#include "absl/strings/str_cat.h"
#include "libs/json/json.h"
#include "libs/json/scan.h"
#include "libs/json/validate.h"

namespace trimtab::admission {
namespace {

json::Members MembersOf(std::string_view text) {
  return text.starts_with('{')
             ? json::ScanObject(text).value_or(json::Members())
             : json::Members();
}

std::string StringIn(const json::Members& members, std::string_view name) {
  const std::string_view value = members.Find(name);
  return value.starts_with('"') ? json::ScalarText(value) : "";
}

std::string_view ObjectIn(const json::Members& members, std::string_view name) {
  const std::string_view value = members.Find(name);
  return value.starts_with('{') ? value : "";
}

std::vector<std::string_view> ElementsIn(const json::Members& members,
                                         std::string_view name) {
  const std::string_view value = members.Find(name);
  if (!value.starts_with('[')) return {};
  return json::ScanArray(value).value_or(std::vector<std::string_view>());
}

void ReadUser(const json::Members& info, v1::User& user) {
  user.set_name(StringIn(info, "username"));
  user.set_uid(StringIn(info, "uid"));
  for (const std::string_view group : ElementsIn(info, "groups"))
    user.add_groups(json::ScalarText(group));
  user.set_extra(ObjectIn(info, "extra"));
}

std::set<std::string_view> FinalizersOf(std::string_view object) {
  const auto names =
      ElementsIn(json::ScanMember(object, "metadata").value_or(json::Members()),
                 "finalizers");
  return {names.begin(), names.end()};
}

}  // namespace

absl::StatusOr<Review> Review::Parse(std::string_view body) {
  ABSL_RETURN_IF_ERROR(json::Validate(body)).SetPrepend() << "the review is ";
  const json::Members top = json::ScanObject(body).value_or(json::Members());
  const json::Members asked = MembersOf(top.Find("request"));
  Review review{.uid = StringIn(asked, "uid")};
  if (StringIn(top, "apiVersion") != "admission.k8s.io/v1" ||
      review.uid.empty() || review.uid.size() > 128)
    return absl::InvalidArgumentError(
        "it is not an AdmissionReview of admission.k8s.io/v1 with a "
        "request.uid");
  v1::ReviewRequest& request = review.request;
  const json::Members kind = MembersOf(asked.Find("kind"));
  const std::string group = StringIn(kind, "group");
  request.set_api_version(
      absl::StrCat(group, group.empty() ? "" : "/", StringIn(kind, "version")));
  request.set_kind(StringIn(kind, "kind"));
  request.set_resource(StringIn(MembersOf(asked.Find("resource")), "resource"));
  request.set_subresource(StringIn(asked, "subResource"));
  request.set_operation(StringIn(asked, "operation"));
  // The API server says that a Namespace is in itself.
  if (!group.empty() || request.resource() != "namespaces")
    request.set_namespace_(StringIn(asked, "namespace"));
  request.set_name(StringIn(asked, "name"));
  request.set_object(ObjectIn(asked, "object"));
  request.set_old_object(ObjectIn(asked, "oldObject"));
  request.set_dry_run(asked.Find("dryRun") == "true");
  ReadUser(MembersOf(asked.Find("userInfo")), *request.mutable_user());
  return review;
}

bool Review::OnlyRemovesFinalizers() const {
  if (request.operation() != "UPDATE" ||
      json::ScanMember(request.old_object(), "metadata")
          .value_or(json::Members())
          .FindString("deletionTimestamp")
          .empty())
    return false;
  const auto before = FinalizersOf(request.old_object());
  const auto after = FinalizersOf(request.object());
  if (after.size() >= before.size() || !std::ranges::includes(before, after))
    return false;
  const auto rest = [](const std::string& text) {
    json::Value object = json::Parse(text).value_or(nullptr);
    for (const char* field : {"finalizers", "managedFields", "resourceVersion"})
      json::Erase(object, {"metadata", field});
    return object;
  };
  return rest(request.object()) == rest(request.old_object());
}

std::string Answer::Render(const std::string& uid) const {
  json::Arena arena(1024);
  json::Value review(&arena);
  json::Ensure(review, {"apiVersion"}) = "admission.k8s.io/v1";
  json::Ensure(review, {"kind"}) = "AdmissionReview";
  json::Value& response = json::Ensure(review, {"response"});
  json::Ensure(response, {"uid"}) = uid;
  json::Ensure(response, {"allowed"}) = allowed;
  if (!allowed) {
    json::Value& status = json::Ensure(response, {"status"}) = {
        {"code", code},
        {"reason", code == 403 ? "Forbidden" : "InternalError"},
        {"message", message}};
    json::Array list;
    for (const v1::Cause& cause : causes)
      list.push_back({{"reason", "FieldValueInvalid"},
                      {"field", cause.field()},
                      {"message", cause.message()}});
    if (!list.empty())
      json::Ensure(status, {"details", "causes"}) = std::move(list);
  }
  if (!warnings.empty())
    json::Ensure(response, {"warnings"}) =
        json::Array(warnings.begin(), warnings.end());
  if (!audit.empty())
    json::Ensure(response, {"auditAnnotations", "finding"}) = audit;
  if (!patch.empty()) {
    json::Ensure(response, {"patchType"}) = "JSONPatch";
    json::Ensure(response, {"patch"}) = absl::Base64Escape(patch);
  }
  return json::Serialize(review);
}

}  // namespace trimtab::admission
