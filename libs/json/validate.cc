#include "libs/json/validate.h"

#include <boost/json/basic_parser_impl.hpp>

#include "libs/json/json.h"

namespace trimtab::json {
namespace {

// NOLINTBEGIN(readability-identifier-naming): Boost.JSON's names.
struct Ignorer {
  static constexpr size_t max_object_size = SIZE_MAX;
  static constexpr size_t max_array_size = SIZE_MAX;
  static constexpr size_t max_key_size = SIZE_MAX;
  static constexpr size_t max_string_size = SIZE_MAX;

  static constexpr auto kGoOn = [](auto&&...) { return true; };
  static constexpr auto kSkip = [](boost::json::string_view, auto&&...) {
    return true;
  };
  static constexpr auto kSkipNumber = [](double, boost::json::string_view,
                                         auto&) { return true; };
  static constexpr auto on_document_begin = kGoOn, on_document_end = kGoOn,
                        on_object_begin = kGoOn, on_object_end = kGoOn,
                        on_array_begin = kGoOn, on_array_end = kGoOn,
                        on_bool = kGoOn, on_null = kGoOn;
  static constexpr auto on_key_part = kSkip, on_key = kSkip,
                        on_string_part = kSkip, on_string = kSkip,
                        on_number_part = kSkip, on_comment_part = kSkip,
                        on_comment = kSkip;
  static constexpr auto on_int64 = kSkipNumber, on_uint64 = kSkipNumber,
                        on_double = kSkipNumber;
};
// NOLINTEND(readability-identifier-naming)

}  // namespace

absl::Status Validate(std::string_view text) {
  boost::json::parse_options options;
  options.max_depth = kMaxDepth;
  options.numbers = boost::json::number_precision::none;
  boost::system::error_code error;
  const size_t read = boost::json::basic_parser<Ignorer>(options).write_some(
      false, text.data(), text.size(), error);
  if (!error && read < text.size()) error = boost::json::error::extra_data;
  return error ? absl::InvalidArgumentError("not JSON: " + error.message())
               : absl::OkStatus();
}

}  // namespace trimtab::json
