#include "libs/kube/config.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <cstdlib>

#include "libs/kube/client.h"
#include "libs/kube/credentials.h"
#include "libs/os/file.h"

namespace trimtab::kube {
namespace {

using ::testing::HasSubstr;
using ::testing::Not;

std::string Save(const std::string& name, const std::string& text) {
  std::string path = ::testing::TempDir() + name;
  EXPECT_TRUE(os::WriteFile(path, text).ok());
  return path;
}

std::string WithUser(const std::string& user,
                     const std::string& server = "https://one/") {
  return "current-context: c\n"
         "contexts: [{name: c, context: {cluster: k, user: u, namespace: "
         "n1}}]\n"
         "clusters: [{name: k, cluster: {server: '" +
         server + "'}}]\nusers: [{name: u, user: " + user + "}]\n";
}

absl::StatusOr<Config> Load(const std::string& text) {
  return LoadConfig({.kubeconfig = Save("config", text)});
}

TEST(Kubeconfig, TheFirstFileToDefineANameWins) {
  const std::string list =
      Save("first", "users: [{name: u, user: {tokenFile: token}}]") +
      ":/missing::" + Save("empty", "") + ":" +
      Save("second", WithUser("{token: loses}"));
  setenv("KUBECONFIG", list.c_str(), 1);
  const Config config = LoadConfig({}).value();
  unsetenv("KUBECONFIG");
  EXPECT_EQ(config.server, "https://one");
  EXPECT_EQ(config.ns, "n1");
  EXPECT_EQ(config.token.content, "");
  EXPECT_EQ(config.token.file, ::testing::TempDir() + "token");
}

TEST(Kubeconfig, FlagsOverrideIt) {
  const Config config =
      LoadConfig({.kubeconfig = Save("config", WithUser("{token: a}")),
                  .server = "two:6443",
                  .token = "b",
                  .ns = "n2"})
          .value();
  EXPECT_EQ(config.server, "https://two:6443");
  EXPECT_EQ(config.token.content, "b");
  EXPECT_EQ(config.ns, "n2");
}

TEST(Kubeconfig, CredentialsAreNotSentInTheClear) {
  EXPECT_TRUE(Load(WithUser("{token: a}", "http://one")).value().token.empty());
}

TEST(Kubeconfig, ErrorsNameTheFileAndTheCause) {
  EXPECT_THAT(Load("a: [\n}").status().message(), HasSubstr("config: line 2"));
  EXPECT_THAT(Load("current-context: gone").status().message(),
              HasSubstr("no context \"gone\" in /"));
  EXPECT_THAT(Load(WithUser("{client-key-data: '*'}")).status().message(),
              HasSubstr("client-key-data is not base64"));
  EXPECT_THAT(Load(WithUser("{auth-provider: {name: gcp}}")).status().message(),
              HasSubstr("exec plugin"));
}

TEST(Credentials, AMissingPluginShowsItsInstallHint) {
  Credentials credentials(
      Load(WithUser("{exec: {command: no-such-plugin, installHint: Get it.}}"))
          .value());
  EXPECT_THAT(credentials.Get().status().message(), HasSubstr("Get it."));
}

TEST(Errors, CanBeToldWithoutTheirValues) {
  const absl::Status status = WithoutValues(ErrorOf(
      422, R"({"reason":"Invalid","message":"bad hunter2","details":{"causes":
      [{"field":"data","reason":"FieldValueInvalid","message":"hunter2"}]}})"));
  EXPECT_TRUE(absl::IsInvalidArgument(status));
  EXPECT_THAT(status.message(), HasSubstr("data: FieldValueInvalid"));
  EXPECT_THAT(status.ToString(), Not(HasSubstr("hunter2")));
}

}  // namespace
}  // namespace trimtab::kube
