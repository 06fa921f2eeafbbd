#include "libs/json/scan.h"

#include <simdjson.h>

#include "absl/status/status_macros.h"
#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"

namespace trimtab::json {
namespace {

namespace ondemand = simdjson::ondemand;

// simdjson reads past the end of its input, so it gets a padded copy.
class Scanner {
 public:
  simdjson::simdjson_result<ondemand::document> Open(std::string_view text) {
    text_ = text;
    copy_.reserve(text.size() + simdjson::SIMDJSON_PADDING);
    copy_.assign(text);
    return parser_.iterate(copy_.data(), copy_.size(), copy_.capacity());
  }

  std::string_view Original(std::string_view part) const {
    return text_.substr(part.data() - copy_.data(), part.size());
  }

  std::string_view TextOf(ondemand::value value) const {
    return Original(absl::StripTrailingAsciiWhitespace(value.raw_json()));
  }

 private:
  std::string_view text_;
  std::string copy_;
  ondemand::parser parser_;
};

absl::Status NotJson(const simdjson::simdjson_error& error) {
  return absl::InvalidArgumentError(absl::StrCat("not JSON: ", error.what()));
}

// Each thread keeps a scanner's buffers, unless they would be large.
template <typename Read>
absl::Status Scan(std::string_view text, Read read) {
  thread_local Scanner kept;
  Scanner fresh;
  Scanner& scanner = text.size() <= 65536 ? kept : fresh;
  try {
    ondemand::document document = scanner.Open(text);
    read(scanner, document);
    return absl::OkStatus();
  } catch (const simdjson::simdjson_error& error) {
    return NotJson(error);
  }
}

void ExpectEnd(ondemand::document& document) {
  if (!document.at_end())
    throw simdjson::simdjson_error(simdjson::TRAILING_CONTENT);
}

Members MembersOf(const Scanner& scanner, ondemand::object object) {
  Members members;
  members.reserve(16);
  for (ondemand::field field : object) {
    const std::string_view name = field.escaped_key();
    members.push_back({scanner.Original(name), scanner.TextOf(field.value())});
  }
  return members;
}

}  // namespace

std::string_view Members::Find(std::string_view name) const {
  for (const Member& member : *this) {
    if (member.name == name) return member.value;
  }
  return "";
}

std::string_view Members::FindString(std::string_view name) const {
  const std::string_view value = Find(name);
  return value.starts_with('"') ? value.substr(1, value.size() - 2) : "";
}

absl::StatusOr<Members> ScanObject(std::string_view object) {
  Members members;
  ABSL_RETURN_IF_ERROR(
      Scan(object, [&](Scanner& scanner, ondemand::document& document) {
        members = MembersOf(scanner, document.get_object());
        ExpectEnd(document);
      }));
  return members;
}

absl::StatusOr<Members> ScanMember(std::string_view object,
                                   std::string_view name) {
  Members members;
  ABSL_RETURN_IF_ERROR(
      Scan(object, [&](Scanner& scanner, ondemand::document& document) {
        // Exceptions are slow, and a missing member is no rarity.
        auto member = document.find_field(name).get_object();
        if (member.error() != simdjson::NO_SUCH_FIELD)
          members = MembersOf(scanner, member.value());
      }));
  return members;
}

struct ArraySplitter::Parser : ondemand::parser {};

ArraySplitter::ArraySplitter() : parser_(std::make_unique<Parser>()) {}
ArraySplitter::~ArraySplitter() = default;

absl::StatusOr<Members> ArraySplitter::Split(
    std::string& object, std::string_view name,
    std::vector<std::string_view>& elements) {
  object.reserve(object.size() + simdjson::SIMDJSON_PADDING);
  elements.clear();
  try {
    // With room to spare, so that a slightly larger object needs no new
    // buffers.
    if (parser_->capacity() < object.size()) {
      if (const auto error = parser_->allocate(object.size() * 3 / 2))
        throw simdjson::simdjson_error(error);
    }
    ondemand::document document =
        parser_->iterate(object.data(), object.size(), object.capacity());
    Members members;
    for (ondemand::field field : document.get_object()) {
      const std::string_view key = field.escaped_key();
      if (key != name || field.value().type() != ondemand::json_type::array) {
        members.push_back({key, absl::StripTrailingAsciiWhitespace(
                                    field.value().raw_json())});
        continue;
      }
      for (ondemand::value element : field.value().get_array()) {
        elements.push_back(
            absl::StripTrailingAsciiWhitespace(element.raw_json()));
      }
    }
    ExpectEnd(document);
    return members;
  } catch (const simdjson::simdjson_error& error) {
    return NotJson(error);
  }
}

absl::StatusOr<std::vector<std::string_view>> ScanArray(
    std::string_view array) {
  std::vector<std::string_view> elements;
  absl::Status status =
      Scan(array, [&](Scanner& scanner, ondemand::document& document) {
        for (ondemand::value element : document.get_array()) {
          elements.push_back(scanner.TextOf(element));
        }
        ExpectEnd(document);
      });
  if (!status.ok()) return status;
  return elements;
}

std::string ScalarText(std::string_view value) {
  std::string text(value);
  if (!value.starts_with('"')) return text;
  if (value.find('\\') == std::string_view::npos)
    return text.substr(1, text.size() - 2);
  Scan(value, [&](Scanner&, ondemand::document& document) {
    text = document.get_string().value();
  }).IgnoreError();
  return text;
}

}  // namespace trimtab::json
