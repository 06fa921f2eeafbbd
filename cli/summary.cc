#include "cli/summary.h"

#include <algorithm>

#include "absl/strings/str_cat.h"
#include "libs/engine/readiness.h"
#include "libs/engine/spec.h"

namespace trimtab::cli {

json::Object Summary(const json::Value& object, std::string_view type) {
  const json::Value& condition = engine::ConditionOf(object, type);
  json::Object summary = {{"object", engine::ObjectId::Of(object).ToString()}};
  const int64_t generation = json::IntAt(object, {"metadata", "generation"});
  const bool current =
      condition.is_object() &&
      json::IntAt(condition, {"observedGeneration"}, generation) >= generation;
  summary["ready"] =
      current ? json::StringAt(condition, {"status"}) : "Unknown";
  summary["reason"] =
      current ? json::StringAt(condition, {"reason"}) : "NotObserved";
  summary["message"] = current ? json::StringAt(condition, {"message"})
                               : "no controller has seen its latest change";
  return summary;
}

std::string ReadyText(const json::Value& summary) {
  if (json::StringAt(summary, {"ready"}) == "True") return "True";
  return absl::StrCat(Cell(summary, "ready"), " (", Cell(summary, "reason"),
                      "): ", Cell(summary, "message"));
}

std::string Table(const std::vector<std::vector<std::string>>& rows) {
  std::vector<size_t> widths;
  for (const auto& row : rows) {
    widths.resize(std::max(widths.size(), row.size()));
    for (size_t i = 0; i + 1 < row.size(); ++i)
      widths[i] = std::max(widths[i], row[i].size() + 2);
  }
  std::string text;
  for (const auto& row : rows) {
    for (size_t i = 0; i < row.size(); ++i) {
      text += row[i];
      if (i + 1 < row.size()) text.append(widths[i] - row[i].size(), ' ');
    }
    text += "\n";
  }
  return text;
}

std::string Cell(const json::Value& holder, std::string_view member) {
  const json::Value& value = json::At(holder, {member});
  if (value.is_null() || value == "") return "-";
  return value.is_string() ? std::string(value.get_string())
                           : json::Serialize(value);
}

std::string NotesText(const json::Value& report) {
  std::string text;
  for (const json::Value& note : json::ArrayAt(report, {"notes"})) {
    absl::StrAppend(&text, text.empty() ? "\n" : "",
                    "Note: ", json::StringAt(note, {}), "\n");
  }
  return text;
}

}  // namespace trimtab::cli
