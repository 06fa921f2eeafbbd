#include "libs/json/diff.h"

#include <algorithm>
#include <numeric>
#include <tuple>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/functional/function_ref.h"
#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "libs/json/json.h"
#include "libs/json/scan.h"

namespace trimtab::json {
namespace {

using Text = std::string_view;

constexpr size_t kUnmatched = SIZE_MAX;
// Comparisons for finding moved elements in one array.
constexpr size_t kMaxSearch = 4096;
// A fraction of a second. Real objects need their size a few dozen times at
// most.
constexpr size_t kMaxScannedBytes = size_t{512} << 20;

// Decoded, in their order. Of two with one name, the last counts.
std::vector<std::pair<std::string, Text>> MembersOf(
    Text object, absl::flat_hash_map<std::string, size_t>& places) {
  std::vector<std::pair<std::string, Text>> members;
  for (const Member& member : ScanObject(object).value_or(Members())) {
    std::string name =
        ScalarText({member.name.data() - 1, member.name.size() + 2});
    const auto [place, first] = places.try_emplace(name, members.size());
    if (first) members.emplace_back(std::move(name), "");
    members[place->second].second = member.value;
  }
  return members;
}

// Empty unless it is an object with a name.
std::string NameOf(Text element) {
  if (!element.starts_with('{')) return "";
  const Text name = ScanObject(element).value_or(Members()).Find("name");
  return name.starts_with('"') ? ScalarText(name) : "";
}

// Pairs the elements of two arrays, in rounds from the surest to the least
// sure.
struct Matching {
  using Test = absl::FunctionRef<bool(size_t old_index, size_t new_index)>;

  Matching(size_t old_size, size_t new_size)
      : source(new_size, kUnmatched),
        taken(old_size),
        old_left(old_size),
        new_left(new_size) {
    std::iota(old_left.begin(), old_left.end(), 0);
    std::iota(new_left.begin(), new_left.end(), 0);
  }

  // From both ends, then at the same place and, if few are left, anywhere.
  void PairUp(Test alike) {
    const auto attempt = [&](size_t i, size_t j) {
      return !taken[i] && source[j] == kUnmatched && alike(i, j) && Pair(i, j);
    };
    const size_t common = std::min(old_left.size(), new_left.size());
    for (size_t k = 0; k < common && attempt(old_left[k], new_left[k]);) ++k;
    for (size_t k = 1; k <= common && attempt(old_left[old_left.size() - k],
                                              new_left[new_left.size() - k]);)
      ++k;
    Tidy();
    if (old_left.size() * new_left.size() > kMaxSearch) {
      for (size_t k = 0; k < std::min(old_left.size(), new_left.size()); ++k)
        attempt(old_left[k], new_left[k]);
    } else {
      for (const size_t j : new_left) {
        for (const size_t i : old_left) attempt(i, j);
      }
    }
    Tidy();
  }

  // Only a name that is left once on each side says anything.
  void PairByName(const std::vector<std::string>& old_names,
                  const std::vector<std::string>& new_names) {
    absl::flat_hash_map<Text,
                        std::pair<std::vector<size_t>, std::vector<size_t>>>
        places;
    for (const size_t i : old_left) places[old_names[i]].first.push_back(i);
    for (const size_t j : new_left) places[new_names[j]].second.push_back(j);
    for (const auto& [name, both] : places) {
      if (!name.empty() && both.first.size() == 1 && both.second.size() == 1)
        Pair(both.first[0], both.second[0]);
    }
    Tidy();
  }

  // Each with the one that follows its predecessor's.
  void PairInOrder(Test allowed) {
    for (size_t j = 0, i = 0; j < source.size(); ++j, ++i) {
      if (source[j] == kUnmatched && i < taken.size() && !taken[i] &&
          allowed(i, j))
        Pair(i, j);
      if (source[j] != kUnmatched) i = source[j];
    }
  }

  bool Pair(size_t i, size_t j) {
    source[j] = i;
    taken[i] = true;
    return true;
  }

  void Tidy() {
    std::erase_if(old_left, [this](size_t i) { return taken[i]; });
    std::erase_if(new_left,
                  [this](size_t j) { return source[j] != kUnmatched; });
  }

  std::vector<size_t> source;
  std::vector<bool> taken;
  std::vector<size_t> old_left;
  std::vector<size_t> new_left;
};

// It works on the text, and so never looks into a part that is spelled the
// same.
class Differ {
 public:
  bool exhausted() const { return scanned_ > kMaxScannedBytes; }

  // Appends operations, each followed by a comma.
  void Compare(Text before, Text after, bool exact, const std::string& path,
               std::string& patch) {
    if (before == after) return;
    scanned_ += before.size() + after.size();
    if (exhausted()) return;
    if (before.starts_with('{') && after.starts_with('{')) {
      CompareObjects(before, after, exact, path, patch);
    } else if (before.starts_with('[') && after.starts_with('[')) {
      CompareArrays(before, after, exact, path, patch);
    } else if (!SameScalar(before, after, exact)) {
      Emit("replace", path, "value", after, patch);
    }
  }

 private:
  static void Emit(Text op, const std::string& path, Text member, Text value,
                   std::string& patch) {
    absl::StrAppend(&patch, R"({"op":")", op, R"(","path":)",
                    Serialize(Value(path)));
    if (!member.empty()) absl::StrAppend(&patch, ",\"", member, "\":", value);
    patch += "},";
  }

  static bool SameScalar(Text before, Text after, bool exact) {
    const auto number = [](Text text) {
      return text[0] == '-' || absl::ascii_isdigit(text[0]);
    };
    if (before[0] == '"' && after[0] == '"')
      return ScalarText(before) == ScalarText(after);
    if (!number(before) || !number(after)) return false;
    const Value left = Parse(before).value_or(0);
    const Value right = Parse(after).value_or(1);
    if (exact && !(left.is_double() && right.is_double())) return left == right;
    return left.to_number<double>() == right.to_number<double>();
  }

  // Remembered: nested arrays would ask the same again at every level.
  bool Same(Text before, Text after, bool exact) {
    if (before == after) return true;
    const Question key = {&before[0], &after[0], exact};
    if (const auto known = same_.find(key); known != same_.end())
      return known->second;
    std::string patch;
    Compare(before, after, exact, "", patch);
    return same_[key] = patch.empty();
  }

  void CompareObjects(Text before, Text after, bool exact,
                      const std::string& path, std::string& patch) {
    absl::flat_hash_map<std::string, size_t> old_places;
    absl::flat_hash_map<std::string, size_t> new_places;
    const auto old_members = MembersOf(before, old_places);
    const auto below = [&](const std::string& name) {
      return absl::StrCat(
          path, "/", absl::StrReplaceAll(name, {{"~", "~0"}, {"/", "~1"}}));
    };
    for (const auto& [name, value] : MembersOf(after, new_places)) {
      const auto place = old_places.find(name);
      const Text old =
          place == old_places.end() ? "" : old_members[place->second].second;
      if (old == value) continue;
      if (!exact && value == "null") {
        if (!old.empty()) Emit("remove", below(name), "", "", patch);
      } else if (old.empty()) {
        Emit("add", below(name), "value", value, patch);
      } else {
        Compare(old, value, exact, below(name), patch);
      }
    }
    for (const auto& [name, value] : old_members) {
      if (exact && !new_places.contains(name))
        Emit("remove", below(name), "", "", patch);
    }
  }

  // For each element of `after`, the one of `before` that it stands for.
  std::vector<size_t> Match(const std::vector<Text>& before,
                            const std::vector<Text>& after, bool exact) {
    Matching matching(before.size(), after.size());
    matching.PairUp([&](size_t i, size_t j) { return before[i] == after[j]; });
    std::vector<std::string> old_names(before.size());
    std::vector<std::string> new_names(after.size());
    for (const size_t i : matching.old_left) old_names[i] = NameOf(before[i]);
    for (const size_t j : matching.new_left) new_names[j] = NameOf(after[j]);
    matching.PairByName(old_names, new_names);
    // Members of one element must not be kept in another.
    const auto in_place = [&](size_t i, size_t j) {
      return exact || (i == j && before.size() == after.size() &&
                       old_names[i] == new_names[j]);
    };
    const bool obvious = matching.old_left.size() == 1 &&
                         matching.new_left.size() == 1 &&
                         in_place(matching.old_left[0], matching.new_left[0]);
    if (!obvious) {
      matching.PairUp(
          [&](size_t i, size_t j) { return Same(before[i], after[j], true); });
      if (!exact)
        matching.PairUp([&](size_t i, size_t j) {
          return Same(before[i], after[j], false);
        });
    }
    matching.PairInOrder(in_place);
    return std::move(matching.source);
  }

  void CompareArrays(Text before_text, Text after_text, bool exact,
                     const std::string& path, std::string& patch) {
    const auto before = ScanArray(before_text).value_or(std::vector<Text>());
    const auto after = ScanArray(after_text).value_or(std::vector<Text>());
    const std::vector<size_t> source = Match(before, after, exact);
    // The array as the operations so far have left it.
    std::vector<size_t> now = source;
    std::erase(now, kUnmatched);
    std::ranges::sort(now);
    for (size_t i = before.size(); i-- > 0;) {
      if (!std::ranges::binary_search(now, i))
        Emit("remove", absl::StrCat(path, "/", i), "", "", patch);
    }
    for (size_t j = 0; j < after.size(); ++j) {
      const auto here = now.begin() + static_cast<ptrdiff_t>(j);
      if (source[j] == kUnmatched) {
        Emit("add", absl::StrCat(path, "/", j), "value", after[j], patch);
        now.insert(here, kUnmatched);
        continue;
      }
      if (const auto there = std::find(here, now.end(), source[j]);
          there != here) {
        Emit("move", absl::StrCat(path, "/", j), "from",
             Serialize(Value(absl::StrCat(path, "/", there - now.begin()))),
             patch);
        std::rotate(here, there, there + 1);
      }
      if (before[source[j]] != after[j])
        Compare(before[source[j]], after[j], exact, absl::StrCat(path, "/", j),
                patch);
    }
  }

  using Question = std::tuple<const void*, const void*, bool>;

  size_t scanned_ = 0;
  absl::flat_hash_map<Question, bool> same_;
};

}  // namespace

absl::StatusOr<std::string> Diff(std::string_view before,
                                 std::string_view after, Omission omission) {
  std::string patch = "[";
  Differ differ;
  differ.Compare(absl::StripAsciiWhitespace(before),
                 absl::StripAsciiWhitespace(after),
                 omission == Omission::kRemoves, "", patch);
  if (differ.exhausted())
    return absl::ResourceExhaustedError(
        "the object is too large and too deep to compare");
  if (patch.size() == 1) return "";
  patch.back() = ']';
  return patch;
}

}  // namespace trimtab::json
