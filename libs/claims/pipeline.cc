#include "libs/claims/pipeline.h"

#include "absl/strings/escaping.h"

namespace trimtab::claims {

Details DetailsIn(const json::Value& secret) {
  Details details;
  for (const auto& [key, value] : json::ObjectAt(secret, {"data"}))
    absl::Base64Unescape(json::StringAt(value, {}), &details[key]);
  return details;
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
