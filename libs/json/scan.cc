#include "libs/json/scan.h"

#include <simdjson.h>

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

// Each thread keeps a scanner's buffers, unless they would be large.
template <typename Read>
absl::Status Scan(std::string_view text, Read read) {
  thread_local Scanner kept;
  Scanner fresh;
  Scanner& scanner = text.size() <= 65536 ? kept : fresh;
  try {
    ondemand::document document = scanner.Open(text);
    read(scanner, document);
    if (document.at_end()) return absl::OkStatus();
    return absl::InvalidArgumentError("not JSON: text follows the value");
  } catch (const simdjson::simdjson_error& error) {
    return absl::InvalidArgumentError(absl::StrCat("not JSON: ", error.what()));
  }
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
  members.reserve(16);
  const absl::Status status =
      Scan(object, [&](Scanner& scanner, ondemand::document& document) {
        for (ondemand::field field : document.get_object()) {
          const std::string_view name = field.escaped_key();
          members.push_back(
              {scanner.Original(name), scanner.TextOf(field.value())});
        }
      });
  if (!status.ok()) return status;
  return members;
}

absl::StatusOr<std::vector<std::string_view>> ScanArray(
    std::string_view array) {
  std::vector<std::string_view> elements;
  const absl::Status status =
      Scan(array, [&](Scanner& scanner, ondemand::document& document) {
        for (ondemand::value element : document.get_array()) {
          elements.push_back(scanner.TextOf(element));
        }
      });
  if (!status.ok()) return status;
  return elements;
}

std::string ScalarText(std::string_view value) {
  std::string text(value);
  if (!value.starts_with('"')) return text;
  Scan(value, [&](Scanner&, ondemand::document& document) {
    text = document.get_string().value();
  }).IgnoreError();
  return text;
}

}  // namespace trimtab::json
