#pragma once

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "absl/status/statusor.h"
#include "libs/os/wait.h"

namespace trimtab::rig {

// Only a failing test waits this long.
inline constexpr absl::Duration kPatience = absl::Seconds(60);

template <typename Get, typename Matcher>
::testing::AssertionResult ComesToMatch(Get get, const Matcher& matcher) {
  using Value = decltype(get());
  const auto typed = ::testing::SafeMatcherCast<const Value&>(matcher);
  const absl::Status status = os::Eventually(kPatience, [&] {
    const Value value = get();
    return typed.Matches(value)
               ? absl::OkStatus()
               : absl::UnknownError(
                     ::testing::PrintToString(value).substr(0, 4000));
  });
  if (status.ok()) return ::testing::AssertionSuccess();
  return ::testing::AssertionFailure()
         << "expected a value that "
         << ::testing::DescribeMatcher<const Value&>(typed) << "; it stayed "
         << status.message();
}

}  // namespace trimtab::rig

// Evaluates `expression` again and again until it matches.
#define ASSERT_EVENTUALLY(expression, matcher) \
  ASSERT_TRUE(::trimtab::rig::ComesToMatch([&] { return expression; }, matcher))

#define ASSERT_OK(expression) \
  ASSERT_EQ(::trimtab::rig::StatusOf(expression), absl::OkStatus())

namespace trimtab::rig {

inline absl::Status StatusOf(const absl::Status& status) { return status; }
template <typename T>
absl::Status StatusOf(const absl::StatusOr<T>& value) {
  return value.status();
}

MATCHER_P2(Fails, code, text,
           "fails with " + absl::StatusCodeToString(code) + " and \"" + text +
               "\"") {
  const absl::Status status = StatusOf(arg);
  *result_listener << status;
  return status.code() == code &&
         status.message().find(text) != std::string_view::npos;
}

}  // namespace trimtab::rig
