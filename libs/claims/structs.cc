#include "libs/claims/structs.h"

#include <cmath>
#include <map>

#include "absl/status/status_macros.h"

namespace trimtab::claims {
namespace {

using google::protobuf::Value;

void ToValue(const json::Value& from, Value& to) {
  if (from.is_object()) {
    ToStruct(from, *to.mutable_struct_value());
  } else if (const json::Array* elements = from.if_array()) {
    auto& list = *to.mutable_list_value();
    for (const json::Value& each : *elements) ToValue(each, *list.add_values());
  } else if (from.is_string()) {
    to.set_string_value(json::StringAt(from, {}));
  } else if (from.is_number()) {
    to.set_number_value(from.to_number<double>());
  } else if (from.is_bool()) {
    to.set_bool_value(from.get_bool());
  } else {
    to.set_null_value(google::protobuf::NULL_VALUE);
  }
}

absl::StatusOr<json::Value> FromNumber(double number) {
  const double size = std::abs(number);
  if (!std::isfinite(number)) return absl::OutOfRangeError(" is not finite");
  if (size >= 0x1p53 && size <= 0x1p64) {
    return absl::OutOfRangeError(
        " is 2^53 or more, which a function cannot carry exactly; make it a "
        "string, or use a reconciler step");
  }
  if (size < 0x1p53 && number == std::trunc(number))
    return json::Value(static_cast<int64_t>(number));
  return json::Value(number);
}

absl::StatusOr<json::Value> FromValue(const Value& value) {
  switch (value.kind_case()) {
    case Value::kStructValue:
      return FromStruct(value.struct_value());
    case Value::kListValue: {
      json::Array elements;
      for (const Value& each : value.list_value().values()) {
        ABSL_ASSIGN_OR_RETURN(elements.emplace_back(nullptr), FromValue(each));
      }
      return json::Value(std::move(elements));
    }
    case Value::kStringValue:
      return json::Value(value.string_value());
    case Value::kNumberValue:
      return FromNumber(value.number_value());
    case Value::kBoolValue:
      return json::Value(value.bool_value());
    default:
      return json::Value();
  }
}

}  // namespace

void ToStruct(const json::Value& object, google::protobuf::Struct& to) {
  for (const auto& [name, member] : json::ObjectAt(object, {}))
    ToValue(member, (*to.mutable_fields())[std::string_view(name)]);
}

absl::StatusOr<json::Value> FromStruct(const google::protobuf::Struct& object) {
  std::map<std::string_view, const Value*> sorted;
  for (const auto& [name, member] : object.fields()) sorted[name] = &member;
  json::Object members;
  for (const auto& [name, member] : sorted) {
    ABSL_ASSIGN_OR_RETURN(members[name], FromValue(*member),
                          _.SetPrepend() << "." << name);
  }
  return json::Value(std::move(members));
}

}  // namespace trimtab::claims
