#include "libs/claims/metadata.h"

#include "absl/strings/strip.h"

namespace trimtab::claims {
namespace {

bool IsUnder(std::string_view key, std::string_view domain) {
  std::string_view prefix = key.substr(0, key.find('/'));
  return absl::ConsumeSuffix(&prefix, domain) &&
         (prefix.empty() || prefix.ends_with('.'));
}

}  // namespace

bool IsOurs(std::string_view key) {
  return key.starts_with("trimtab.io/") || IsUnder(key, "record.trimtab.io");
}

bool StaysOnTheClaim(std::string_view key) {
  return IsOurs(key) || IsUnder(key, "kubernetes.io") ||
         IsUnder(key, "k8s.io") || key == kCompositeLabel ||
         key == kResourceNameAnnotation;
}

void CopyKeys(const json::Value& from, std::string_view map,
              bool (*skips)(std::string_view), json::Value& to) {
  for (const auto& [key, value] : json::ObjectAt(from, {"metadata", map})) {
    if (!skips(key)) json::Ensure(to, {"metadata", map, key}) = value;
  }
}

json::Value Reference(const json::Value& object) {
  json::Object reference = {{"apiVersion", json::At(object, {"apiVersion"})},
                            {"kind", json::At(object, {"kind"})}};
  for (const char* field : {"namespace", "name"}) {
    const json::Value& value = json::At(object, {"metadata", field});
    if (value.is_string()) reference[field] = value;
  }
  return reference;
}

engine::ObjectId IdIn(const json::Value& reference) {
  return {engine::Kind::Of(reference), json::StringAt(reference, {"namespace"}),
          json::StringAt(reference, {"name"})};
}

}  // namespace trimtab::claims
