#include "libs/json/json.h"

#include <algorithm>
#include <boost/json/parse.hpp>
#include <boost/json/serialize.hpp>
#include <boost/json/serializer.hpp>

#include "absl/container/inlined_vector.h"

namespace trimtab::json {
namespace {

void AppendSorted(const Value& value, boost::json::serializer& writer,
                  std::string& text) {
  const auto drain = [&] {
    for (char buffer[256]; !writer.done();) text += writer.read(buffer);
  };
  if (const Array* array = value.if_array()) {
    text += '[';
    for (const Value& element : *array) {
      if (&element != array->begin()) text += ',';
      AppendSorted(element, writer, text);
    }
    text += ']';
  } else if (const Object* object = value.if_object()) {
    absl::InlinedVector<const boost::json::key_value_pair*, 16> members;
    for (const auto& member : *object) members.push_back(&member);
    std::ranges::sort(members, [](const auto* left, const auto* right) {
      return left->key() < right->key();
    });
    text += '{';
    for (const auto* member : members) {
      if (member != members.front()) text += ',';
      writer.reset(member->key());
      drain();
      text += ':';
      AppendSorted(member->value(), writer, text);
    }
    text += '}';
  } else {
    writer.reset(&value);
    drain();
  }
}

}  // namespace

absl::StatusOr<Value> Parse(std::string_view text, Arena* arena) {
  boost::json::parse_options options;
  options.max_depth = kMaxDepth;
  options.numbers = boost::json::number_precision::precise;
  boost::system::error_code error;
  Value value = boost::json::parse(
      text, error, arena == nullptr ? boost::json::storage_ptr() : arena,
      options);
  if (error) return absl::InvalidArgumentError("not JSON: " + error.message());
  return value;
}

absl::StatusOr<Value> ParseObject(std::string_view text, Arena* arena) {
  absl::StatusOr<Value> value = Parse(text, arena);
  if (value.ok() && !value->is_object()) {
    return absl::InvalidArgumentError("not a JSON object");
  }
  return value;
}

std::string Serialize(const Value& value) {
  return boost::json::serialize(value);
}

std::string SerializeSorted(const Value& value) {
  boost::json::serializer writer;
  std::string text;
  AppendSorted(value, writer, text);
  return text;
}

const Value& At(const Value& root, Path path) {
  static const Value null;
  const Value* value = &root;
  for (const std::string_view name : path) {
    const Object* object = value->if_object();
    value = object == nullptr ? nullptr : object->if_contains(name);
    if (value == nullptr) return null;
  }
  return *value;
}

std::string_view StringAt(const Value& root, Path path) {
  const auto* text = At(root, path).if_string();
  return text == nullptr ? std::string_view("") : std::string_view(*text);
}

int64_t IntAt(const Value& root, Path path, int64_t otherwise) {
  const int64_t* number = At(root, path).if_int64();
  return number == nullptr ? otherwise : *number;
}

bool BoolAt(const Value& root, Path path, bool otherwise) {
  const bool* flag = At(root, path).if_bool();
  return flag == nullptr ? otherwise : *flag;
}

const Array& ArrayAt(const Value& root, Path path) {
  static const Array empty;
  const Array* array = At(root, path).if_array();
  return array == nullptr ? empty : *array;
}

const Object& ObjectAt(const Value& root, Path path) {
  static const Object empty;
  const Object* object = At(root, path).if_object();
  return object == nullptr ? empty : *object;
}

std::vector<std::string> StringsAt(const Value& root, Path path) {
  std::vector<std::string> strings;
  for (const Value& each : ArrayAt(root, path))
    strings.emplace_back(StringAt(each, {}));
  return strings;
}

Value& Ensure(Value& root, Path path) {
  Value* value = &root;
  for (const std::string_view name : path) {
    if (!value->is_object()) value->emplace_object();
    value = &value->get_object()[name];
  }
  return *value;
}

void Erase(Value& root, Path path) {
  Value* value = &root;
  for (const auto* name = path.begin(); value != nullptr; ++name) {
    Object* object = value->if_object();
    if (object == nullptr) return;
    if (name + 1 == path.end()) {
      object->stable_erase(*name);
      return;
    }
    value = object->if_contains(*name);
  }
}

bool IsEmpty(const Value& value) {
  return value.is_null() || (value.is_object() && value.get_object().empty()) ||
         (value.is_array() && value.get_array().empty());
}

void MergePatch(Value& target, const Value& patch) {
  if (!patch.is_object()) {
    target = patch;
    return;
  }
  if (!target.is_object()) target.emplace_object();
  for (const auto& [name, value] : patch.get_object()) {
    if (value.is_null()) {
      target.get_object().stable_erase(name);
    } else {
      MergePatch(target.get_object()[name], value);
    }
  }
}

}  // namespace trimtab::json
