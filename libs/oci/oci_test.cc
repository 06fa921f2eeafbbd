#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <random>

#include "absl/strings/escaping.h"
#include "absl/strings/str_format.h"
#include "libs/oci/artifact.h"
#include "libs/web/url.h"

namespace trimtab::oci {
namespace {

using ::testing::HasSubstr;

TEST(ReferenceTest, ItReadsNamesAsARuntimeDoes) {
  const std::string digest = "sha256:" + std::string(64, 'a');
  for (const auto& [text, whole] : std::map<std::string, std::string>{
           {"nginx", "docker.io/library/nginx latest"},
           {"team/app:1.2", "docker.io/team/app 1.2"},
           {"index.docker.io/nginx", "docker.io/library/nginx latest"},
           {"localhost/app", "localhost/app latest"},
           {"localhost:5000", "docker.io/library/localhost 5000"},
           {"[::1]:5000/a/b", "[::1]:5000/a/b latest"},
           {"Example.com:443/a:v@" + digest, "example.com:443/a " + digest}}) {
    const Reference image = Reference::Parse(text).value();
    EXPECT_EQ(image.Repository() + " " + image.Version(), whole);
  }
  for (const char* text :
       {"", "App", "a//b", "a/../b", "a:", "a:b?c", "a@sha256:1",
        "https://a.b/c", "a.b/", "u@a.b/c", "a b"})
    EXPECT_FALSE(Reference::Parse(text).ok()) << text;
}

TEST(LoginTest, TheLongestScopeThatCoversTheImageWins) {
  json::Value secret;
  json::Ensure(secret, {"data", ".dockerconfigjson"}) =
      absl::Base64Escape(R"({"auths": {
      "https://index.docker.io/v1/": {"auth": "aHViOnA6dw=="},
      "a.test": {"username": "host", "password": "p"},
      "a.test/team": {"username": "team", "password": "p"}}})");
  const auto login = [&](const char* image) {
    const Login found =
        LoginFor(Reference::Parse(image).value(), LoginsIn(secret))
            .value_or(Login());
    return found.user + "=" + found.password;
  };
  EXPECT_EQ(login("nginx"), "hub=p:w");
  EXPECT_EQ(login("a.test/team/app"), "team=p");
  EXPECT_EQ(login("a.test/teams/app"), "host=p");
  EXPECT_EQ(login("a.test.other/app"), "=");
}

TEST(UrlTest, OnlyTheAllowedOriginsMatch) {
  const std::vector<std::string> allowed = {
      "https://a.test", "https://*.cdn.test", "http://b.test:81/"};
  for (const char* url :
       {"https://A.test:443/x", "https://x.y.cdn.test/", "http://b.test:81"})
    EXPECT_TRUE(web::IsOn(url, allowed)) << url;
  for (const char* url :
       {"http://a.test", "https://a.test:444", "https://a.test@c.test",
        "https://u@a.test", "https://a.test.c.test", "https://cdn.test",
        "https://xcdn.test", "http://x.cdn.test:443",
        "https://c.test/.cdn.test", "https://c.test#.cdn.test",
        "file:///a.test", "a.test", ""})
    EXPECT_FALSE(web::IsOn(url, allowed)) << url;
}

std::string Entry(const std::string& name, const std::string& content,
                  char type = '0') {
  std::string header(512, '\0');
  header.replace(0, name.size(), name).replace(257, 5, "ustar");
  header.replace(124, 11, absl::StrFormat("%011o", content.size()))[156] = type;
  return header + content +
         std::string((512 - (content.size() % 512)) % 512, '\0');
}

TEST(UnpackTest, ItTakesOnlyPlainFilesAtTheTop) {
  EXPECT_EQ(
      Unpack(Entry("./", "", '5') + Entry("./a.lua", "one") + Entry("b", ""))
          .value(),
      (Files{{"a.lua", "one"}, {"b", ""}}));
  for (const std::string& archive : {Entry("../a", "x"), Entry("d/a", "x"),
                                     Entry("a", "", '2'), Entry(".a", "x")})
    EXPECT_THAT(Unpack(archive).status().message(),
                HasSubstr("only plain files"));
}

TEST(UnpackTest, ADamagedArchiveGivesAnErrorOrSafeNames) {
  std::mt19937 random(1);  // NOLINT(bugprone-random-generator-seed)
  const std::string whole = Entry("a", std::string(600, 'x')) + Entry("b", "y");
  for (int i = 0; i < 20000; ++i) {
    std::string archive = whole.substr(
        0, i % 2 == 0 ? whole.size() : 1 + (random() % whole.size()));
    for (int flips = 0; flips < 4; ++flips)
      archive[random() % std::min<size_t>(archive.size(), 160)] =
          "07./\0 x"[random() % 7];
    for (const auto& [name, content] : Unpack(archive).value_or(Files())) {
      ASSERT_TRUE(IsTag(name));
      ASSERT_LT(content.size(), archive.size());
    }
  }
}

}  // namespace
}  // namespace trimtab::oci
