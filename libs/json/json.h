// JSON as a tree, for code that edits it. Code that only reads a few fields of
// many documents uses scan.h.
#pragma once

#include <boost/json/monotonic_resource.hpp>
#include <boost/json/value.hpp>
#include <cstdint>
#include <initializer_list>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"

namespace trimtab::json {

using Value = boost::json::value;
using Object = boost::json::object;
using Array = boost::json::array;

// Memory that is freed all at once, which makes short-lived trees cheap. A
// value in an arena, and any copy of it, must not outlive the arena or leave
// its thread.
using Arena = boost::json::monotonic_resource;

// Member names, from the outside in.
using Path = std::initializer_list<std::string_view>;

inline constexpr int kMaxDepth = 256;

// Integers keep all 64 bits. An error never quotes the text, which may be
// secret.
absl::StatusOr<Value> Parse(std::string_view text, Arena* arena = nullptr);
// As Parse, but anything other than an object is an error.
absl::StatusOr<Value> ParseObject(std::string_view text,
                                  Arena* arena = nullptr);

std::string Serialize(const Value& value);
// With members in order of name, so that equal values give equal text.
std::string SerializeSorted(const Value& value);

// What is at `path`. These give null, or the type's empty value, if nothing of
// that type is there.
const Value& At(const Value& root, Path path);
std::string_view StringAt(const Value& root, Path path);
int64_t IntAt(const Value& root, Path path, int64_t otherwise = 0);
bool BoolAt(const Value& root, Path path, bool otherwise = false);
const Array& ArrayAt(const Value& root, Path path);
const Object& ObjectAt(const Value& root, Path path);
std::vector<std::string> StringsAt(const Value& root, Path path);

// The value at `path`, to assign to. Objects are made along the way.
Value& Ensure(Value& root, Path path);
void Erase(Value& root, Path path);

// Whether it is null, {} or [].
bool IsEmpty(const Value& value);

// Applies an RFC 7386 merge patch.
void MergePatch(Value& target, const Value& patch);

}  // namespace trimtab::json
