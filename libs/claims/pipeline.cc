#include "libs/claims/pipeline.h"

#include "absl/strings/escaping.h"
#include "libs/engine/problem.h"

namespace trimtab::claims {

std::string Draft::Redacted(std::string_view message) const {
  std::string text(message);
  json::Value secret = json::Object{{"kind", "Secret"}};
  for (const auto& [key, value] : details)
    json::Ensure(secret, {"data", key}) = absl::Base64Escape(value);
  engine::Redact(secret, text);
  for (const auto& [name, resource] : resources)
    engine::Redact(resource.object, text);
  return text;
}

void Draft::Set(const v1::Condition& condition, bool for_claim) {
  if (condition.type() == "Ready" || condition.type() == kSynced) return;
  conditions[condition.type()] = condition;
  if (for_claim) {
    claim_conditions.insert(condition.type());
  } else {
    claim_conditions.erase(condition.type());
  }
}

}  // namespace trimtab::claims
