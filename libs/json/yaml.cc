#include "libs/json/yaml.h"

#include <yaml-cpp/yaml.h>

#include "absl/strings/str_cat.h"

namespace trimtab::json {
namespace {

Value Scalar(const YAML::Node& node) {
  if (node.Tag() == "?") {  // Neither quoted nor tagged.
    if (bool flag = false; YAML::convert<bool>::decode(node, flag)) return flag;
    if (absl::StatusOr<Value> number = Parse(node.Scalar());
        number.ok() && number->is_number()) {
      return *std::move(number);
    }
  }
  return Value(node.Scalar());
}

Value Convert(const YAML::Node& node, int depth, int& budget) {
  if (depth > kMaxDepth || --budget < 0) {
    throw YAML::Exception(node.Mark(), "nested too deeply, or too large");
  }
  if (node.IsScalar()) return Scalar(node);
  if (node.IsSequence()) {
    Array array;
    for (const YAML::Node& element : node) {
      array.push_back(Convert(element, depth + 1, budget));
    }
    return array;
  }
  if (!node.IsMap()) return nullptr;
  Object object;
  for (const auto& member : node) {
    Value value = Convert(member.second, depth + 1, budget);
    if (member.first.Scalar() != "<<") {
      object[member.first.Scalar()] = std::move(value);
      continue;
    }
    // A merge key adds what the mapping does not say itself.
    if (!value.is_array()) value = Array(1, value);
    for (const Value& source : value.get_array()) {
      for (const auto& [name, merged] : ObjectAt(source, {})) {
        object.emplace(name, merged);
      }
    }
  }
  return object;
}

}  // namespace

absl::StatusOr<std::vector<Value>> ParseYaml(const std::string& text) {
  // JSON may write a character as two escapes, which YAML refuses.
  if (absl::StatusOr<Value> only = Parse(text); only.ok() && !only->is_null())
    return std::vector<Value>(1, *std::move(only));
  try {
    std::vector<Value> documents;
    int budget = 1'000'000;
    for (const YAML::Node& node : YAML::LoadAll(text)) {
      if (!node.IsNull()) documents.push_back(Convert(node, 0, budget));
    }
    return documents;
  } catch (const YAML::Exception& error) {
    return absl::InvalidArgumentError(
        absl::StrCat("line ", error.mark.line + 1, ": ", error.msg));
  }
}

}  // namespace trimtab::json
