#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <filesystem>

#include "libs/os/file.h"
#include "libs/os/process.h"
#include "libs/os/wait.h"

namespace trimtab::os {
namespace {

using ::testing::HasSubstr;

TEST(File, IsPrivateAndReadsBack) {
  const std::string path = ::testing::TempDir() + "file";
  ASSERT_TRUE(WriteFile(path, std::string("a\0b", 3)).ok());
  EXPECT_EQ(ReadFile(path).value(), std::string("a\0b", 3));
  using std::filesystem::perms;
  EXPECT_EQ(std::filesystem::status(path).permissions(),
            perms::owner_read | perms::owner_write);
}

TEST(File, AnErrorNamesIt) {
  const absl::Status status = ReadFile("/no/such/file").status();
  EXPECT_TRUE(absl::IsNotFound(status));
  EXPECT_THAT(status.message(), HasSubstr("/no/such/file"));
}

TEST(Process, ArgumentsStayText) {
  EXPECT_EQ(Output({{"echo", "$HOME; `id`"}}).value(), "$HOME; `id`\n");
}

TEST(Process, PassesInputAndEnvironmentAndReportsFailure) {
  const auto outcome =
      os::Run({{"sh", "-c", "cat; echo $X >&2; exit 3"}, {{"X", "y"}}}, "in");
  ASSERT_TRUE(outcome.ok());
  EXPECT_EQ(outcome->output, "in");
  EXPECT_EQ(outcome->error, "y\n");
  EXPECT_EQ(outcome->exit_code, 3);
}

TEST(Process, IsKilledAtItsTimeout) {
  EXPECT_TRUE(absl::IsDeadlineExceeded(
      os::Run({{"sleep", "600"}}, "", absl::Milliseconds(20)).status()));
}

TEST(Process, ANamesakeIsNotStopped) {
  const Process real = Process::Start({{"sleep", "600"}}, {}, true).value();
  Process{.id = real.id, .started = real.started - 1}.Stop(absl::Seconds(1));
  EXPECT_TRUE(real.Running());
  real.Stop(absl::Seconds(1));
  EXPECT_FALSE(real.Running());
}

TEST(Backoff, DoublesUpToItsLimit) {
  const absl::Duration third = Backoff(3, absl::Seconds(1), absl::Hours(1));
  EXPECT_GE(third, absl::Milliseconds(3200));
  EXPECT_LE(third, absl::Seconds(4));
  EXPECT_LE(Backoff(1000, absl::Seconds(1), absl::Hours(1)), absl::Hours(1));
}

}  // namespace
}  // namespace trimtab::os
