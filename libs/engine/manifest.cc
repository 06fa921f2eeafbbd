#include "libs/engine/manifest.h"

#include "absl/strings/escaping.h"
#include "absl/strings/str_cat.h"
#include "libs/engine/spec.h"

namespace trimtab::engine {

void DropServerMetadata(json::Value& object) {
  for (const char* field :
       {"creationTimestamp", "deletionGracePeriodSeconds", "deletionTimestamp",
        "generation", "managedFields", "resourceVersion", "selfLink", "uid"}) {
    json::Erase(object, {"metadata", field});
  }
}

absl::Status EncodeStringData(json::Value& object) {
  if (Kind::Of(object) != Kind{"v1", "Secret"}) return absl::OkStatus();
  const json::Object plain = json::ObjectAt(object, {"stringData"});
  for (const auto& [key, value] : plain) {
    if (!value.is_string()) {
      return absl::InvalidArgumentError(
          absl::StrCat(ObjectId::Of(object).ToString(), ": stringData.",
                       std::string_view(key), " is not a string"));
    }
    json::Ensure(object, {"data", key}) =
        absl::Base64Escape(json::StringAt(value, {}));
  }
  json::Erase(object, {"stringData"});
  return absl::OkStatus();
}

std::map<std::string, std::string> SecretData(const json::Value& secret) {
  std::map<std::string, std::string> data;
  for (const auto& [key, value] : json::ObjectAt(secret, {"data"}))
    absl::Base64Unescape(json::StringAt(value, {}), &data[key]);
  return data;
}

}  // namespace trimtab::engine
