// Objects and tables in brief, for a person.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "libs/json/json.h"

namespace trimtab::cli {

// `object`, `ready` ("True", "False" or "Unknown"), `reason` and `message`, by
// the condition `type`. One of an earlier generation counts as Unknown.
json::Object Summary(const json::Value& object, std::string_view type);

// "True", or "False (REASON): MESSAGE".
std::string ReadyText(const json::Value& summary);

// Aligns all columns but the last.
std::string Table(const std::vector<std::vector<std::string>>& rows);

// A member as text, whatever its type; "-" if there is none.
std::string Cell(const json::Value& holder, std::string_view member);

// The report's `notes`, one a line.
std::string NotesText(const json::Value& report);

}  // namespace trimtab::cli
