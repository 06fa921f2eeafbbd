#include "libs/json/yaml.h"

#include <yaml-cpp/yaml.h>

#include "absl/algorithm/container.h"
#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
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
    // Such as the mode 0644, which Kubernetes too reads as octal.
    if (int64_t whole = 0; YAML::convert<int64_t>::decode(node, whole))
      return whole;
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

// Whether every version of YAML takes it for a string without quotes.
bool IsPlain(const std::string& text) {
  bool flag = false;
  return !text.empty() && (absl::ascii_isalpha(text[0]) || text[0] == '/') &&
         absl::c_all_of(text,
                        [](char c) {
                          return absl::ascii_isalnum(c) ||
                                 absl::StrContains("-_./", c);
                        }) &&
         !absl::EqualsIgnoreCase(text, "null") &&
         !YAML::convert<bool>::decode(YAML::Node(text), flag);
}

void Emit(const std::string& text, YAML::Emitter& out) {
  out << (IsPlain(text) ? YAML::Auto : YAML::DoubleQuoted) << text;
}

void Emit(const Value& value, YAML::Emitter& out) {
  if (value.is_structured() && IsEmpty(value)) out << YAML::Flow;
  if (const Object* object = value.if_object()) {
    out << YAML::BeginMap;
    for (const auto& [name, member] : *object) {
      Emit(std::string(name), out);
      Emit(member, out);
    }
    out << YAML::EndMap;
  } else if (const Array* array = value.if_array()) {
    out << YAML::BeginSeq;
    for (const Value& element : *array) Emit(element, out);
    out << YAML::EndSeq;
  } else if (value.is_string()) {
    Emit(std::string(value.get_string()), out);
  } else if (value.is_null()) {
    out << YAML::LowerNull << YAML::Null;
  } else if (value.is_bool()) {
    out << value.get_bool();
  } else {
    out << Serialize(value);
  }
}

}  // namespace

std::string ToYaml(const Value& value) {
  YAML::Emitter out;
  Emit(value, out);
  return absl::StrCat(out.c_str(), "\n");
}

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
