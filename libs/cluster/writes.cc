#include "libs/cluster/writes.h"

#include "absl/status/status_macros.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "libs/json/fields.h"
#include "libs/json/json.h"
#include "libs/kube/client.h"

namespace trimtab::cluster {
namespace {

using Write = api::Write;

constexpr size_t kMaxBodyBytes = size_t{3} << 20;

// The API server reads an apply as YAML, which refuses some characters that
// JSON allows, and takes others for line breaks. Escaped, they survive.
std::string EscapeForYaml(const std::string& text) {
  std::string escaped;
  size_t copied = 0;
  const auto byte = [&](size_t at) { return static_cast<uint8_t>(text[at]); };
  for (size_t i = 0; i < text.size(); ++i) {
    uint32_t point = byte(i);
    size_t length = 1;
    if (point == 0xC2) {
      point = byte(i + 1);
      length = 2;
    } else if (point == 0xE2 || point == 0xEF) {
      point = (point & 0xF) << 12 | (byte(i + 1) & 0x3F) << 6 |
              (byte(i + 2) & 0x3F);
      length = 3;
    } else if (point != 0x7F) {
      continue;
    }
    if (point < 0xA0 || point == 0x2028 || point == 0x2029 || point == 0xFEFF ||
        point >= 0xFFFE) {
      escaped.append(text, copied, i - copied);
      absl::StrAppendFormat(&escaped, "\\u%04x", point);
      copied = i + length;
    }
  }
  return escaped.append(text, copied);
}

absl::Status Check(const Write& write) {
  const api::Preconditions& must = write.preconditions();
  const bool has_uid = !must.uid().empty();
  const bool has_version = !must.resource_version().empty();
  const bool apply = write.verb() == Write::VERB_APPLY;
  const auto refuse = [](const char* why) {
    return absl::InvalidArgumentError(why);
  };
  if (write.body().size() > kMaxBodyBytes) {
    return refuse("the body is larger than 3 MiB");
  }
  if (write.name().empty() && write.verb() != Write::VERB_CREATE) {
    return refuse("the write names no object");
  }
  for (const char* tunnel : {"attach", "exec", "portforward", "proxy"}) {
    if (write.subresource() == tunnel) {
      return refuse("that subresource opens a connection, and is not a write");
    }
  }
  if (apply && write.field_manager().empty()) {
    return refuse("APPLY needs a field_manager");
  }
  if (must.absent() && (!apply || has_uid || has_version)) {
    return refuse("`absent` is for APPLY, with no other precondition");
  }
  if (write.verb() == Write::VERB_CREATE && (has_uid || has_version)) {
    return refuse("CREATE takes no preconditions");
  }
  if (write.verb() == Write::VERB_UPDATE && !(has_uid && has_version)) {
    return refuse(
        "UPDATE replaces every field: send the uid and resource_version");
  }
  if (apply && has_version && !has_uid) {
    return refuse(
        "with resource_version alone, APPLY would bring back a "
        "deleted object: send the uid too");
  }
  if ((apply || write.verb() == Write::VERB_MERGE_PATCH) && has_uid &&
      !has_version && !write.subresource().empty()) {
    return refuse(
        "a subresource may ignore the uid: send resource_version too");
  }
  return absl::OkStatus();
}

void Pin(const api::Preconditions& must, json::Value& target) {
  if (!must.uid().empty()) json::Ensure(target, {"uid"}) = must.uid();
  if (!must.resource_version().empty()) {
    json::Ensure(target, {"resourceVersion"}) = must.resource_version();
  }
  // No object has revision 1, and a create ignores it.
  if (must.absent()) json::Ensure(target, {"resourceVersion"}) = "1";
}

absl::StatusOr<std::string> PinnedObject(const Write& write) {
  json::Arena arena(write.body().size() * 4);
  ABSL_ASSIGN_OR_RETURN(json::Value body,
                        json::ParseObject(write.body(), &arena),
                        _.SetPrepend() << "the body is ");
  if (write.preconditions().ByteSizeLong() != 0) {
    Pin(write.preconditions(), json::Ensure(body, {"metadata"}));
  }
  return json::Serialize(body);
}

absl::StatusOr<std::string> PinnedOperations(const Write& write) {
  json::Value body = json::Parse(write.body()).value_or(nullptr);
  json::Array* operations = body.if_array();
  if (operations == nullptr) {
    return absl::InvalidArgumentError("a JSON patch is a JSON array");
  }
  const api::Preconditions& must = write.preconditions();
  if (!must.uid().empty()) {
    operations->insert(
        operations->begin(),
        json::Value{
            {"op", "test"}, {"path", "/metadata/uid"}, {"value", must.uid()}});
  }
  // Unlike a failed test, this is reported as a conflict.
  if (!must.resource_version().empty()) {
    operations->push_back({{"op", "replace"},
                           {"path", "/metadata/resourceVersion"},
                           {"value", must.resource_version()}});
  }
  return json::Serialize(body);
}

std::string DeleteOptions(const Write& write) {
  json::Value options = {
      {"propagationPolicy",
       write.propagation() == Write::PROPAGATION_FOREGROUND ? "Foreground"
       : write.propagation() == Write::PROPAGATION_ORPHAN   ? "Orphan"
                                                            : "Background"}};
  // With a body, the API server ignores the query's options.
  if (write.dry_run()) json::Ensure(options, {"dryRun"}) = json::Array{"All"};
  Pin(write.preconditions(), json::Ensure(options, {"preconditions"}));
  return json::Serialize(options);
}

// RBAC's refusals, and those about existence, quote nothing of the object.
bool MayQuoteValues(const absl::Status& status) {
  if (absl::IsPermissionDenied(status)) {
    return !absl::StrContains(status.message(), "is forbidden: User ");
  }
  return !absl::IsNotFound(status) && !absl::IsAlreadyExists(status);
}

}  // namespace

absl::StatusOr<kube::Request> RequestFor(const Write& write,
                                         const kube::Resource& resource) {
  ABSL_RETURN_IF_ERROR(Check(write));
  const bool to_collection =
      write.verb() == Write::VERB_CREATE && write.subresource().empty();
  if (resource.namespaced && write.namespace_().empty()) {
    return absl::InvalidArgumentError(resource.kind +
                                      " is namespaced: name a namespace");
  }
  kube::Request request{.method = "PATCH"};
  ABSL_ASSIGN_OR_RETURN(
      request.path,
      resource.Path(write.namespace_(), to_collection ? "" : write.name(),
                    write.subresource()));
  absl::StrAppend(&request.path,
                  "?fieldManager=", kube::Escape(write.field_manager()),
                  write.dry_run() ? "&dryRun=All" : "");
  switch (write.verb()) {
    case Write::VERB_APPLY: {
      ABSL_ASSIGN_OR_RETURN(const std::string body, PinnedObject(write));
      request.body = EscapeForYaml(body);
      request.content_type = "application/apply-patch+yaml";
      // An apply refuses unknown fields anyway, and the check would only make
      // the API server parse the body a second time.
      request.path += "&fieldValidation=Ignore";
      if (write.force()) request.path += "&force=true";
      return request;
    }
    case Write::VERB_CREATE:
      request.method = "POST";
      request.body = write.body();
      return request;
    case Write::VERB_UPDATE: {
      request.method = "PUT";
      ABSL_ASSIGN_OR_RETURN(request.body, PinnedObject(write));
      return request;
    }
    case Write::VERB_MERGE_PATCH: {
      ABSL_ASSIGN_OR_RETURN(request.body, PinnedObject(write));
      request.content_type = "application/merge-patch+json";
      return request;
    }
    case Write::VERB_JSON_PATCH: {
      ABSL_ASSIGN_OR_RETURN(request.body, PinnedOperations(write));
      request.content_type = "application/json-patch+json";
      return request;
    }
    case Write::VERB_DELETE:
      request.method = "DELETE";
      request.body = DeleteOptions(write);
      return request;
    default:
      return absl::InvalidArgumentError("the write has no verb");
  }
}

api::WriteResult ResultOf(const Write& write,
                          absl::StatusOr<std::string> body) {
  api::WriteResult result;
  if (!body.ok()) {
    const bool secret =
        write.kind().kind() == "Secret" && write.kind().api_version() == "v1";
    const absl::Status status = secret && MayQuoteValues(body.status())
                                    ? kube::WithoutValues(body.status())
                                    : body.status();
    result.set_code(static_cast<int>(status.code()));
    result.set_message(status.message());
  } else if (!write.discard_result() &&
             (write.verb() != Write::VERB_DELETE ||
              !json::ScalarsAt(*body, {"metadata", "deletionTimestamp"})
                   .empty())) {
    result.set_object(*std::move(body));
  }
  return result;
}

}  // namespace trimtab::cluster
