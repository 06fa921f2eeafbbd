#include "libs/kube/selector.h"

#include <gtest/gtest.h>

#include "libs/kube/discovery.h"
#include "libs/kube/names.h"

namespace trimtab::kube {
namespace {

LabelSelector Labels(std::string_view text) {
  return LabelSelector::Parse(text).value();
}

FieldSelector Fields(std::string_view text) {
  return FieldSelector::Parse(text).value();
}

TEST(LabelSelector, Matches) {
  constexpr std::string_view kLabels = "app=web,a.io/n=7,blank=,";
  for (const char* text : {"", "app", "!ap", "app==web", "other!=x", "blank=",
                           "app in (db, web),a.io/n>6", "other notin (x)"}) {
    EXPECT_TRUE(Labels(text).Matches(kLabels)) << text;
  }
  for (const char* text :
       {"ap", "!blank", "app=we", "other=", "app>1", "a.io/n<7", "app,other"}) {
    EXPECT_FALSE(Labels(text).Matches(kLabels)) << text;
  }
}

TEST(LabelSelector, RefusesBadSyntax) {
  for (const char* text :
       {",", "a,", "a b", "a in b", "a in (b", "!a=b", "a>x", "a=b c", "-a"}) {
    EXPECT_FALSE(LabelSelector::Parse(text).ok()) << text;
  }
}

TEST(LabelSelector, CoversANarrowerOneHoweverItIsSpelled) {
  EXPECT_TRUE(Labels("a in (1)").Covers(Labels("b, a == 1")));
  EXPECT_FALSE(Labels("a=1,b").Covers(Labels("a=1")));
}

TEST(FieldSelector, OnlyNameAndNamespaceCanBeNarrowedLocally) {
  EXPECT_TRUE(Fields("").Covers(Fields("metadata.name!=a")));
  EXPECT_FALSE(Fields("").Covers(Fields("spec.nodeName=a")));
  EXPECT_FALSE(Fields("metadata.name=a").Covers(Fields("")));
  EXPECT_TRUE(Fields(R"(metadata.name==a\,b)").Matches("ns", "a,b"));
  EXPECT_FALSE(FieldSelector::Parse("metadata.name=a=b").ok());
}

TEST(Resource, ANameCannotLeadElsewhere) {
  const Resource pods{"v1", "Pod", "pods", true, {}};
  EXPECT_EQ(pods.Path("a", "b?watch=1#").value(),
            "/api/v1/namespaces/a/pods/b%3Fwatch%3D1%23");
  for (const char* name : {"..", "b/exec", "%2e%2e"}) {
    EXPECT_FALSE(pods.Path("a", name).ok()) << name;
  }
  EXPECT_FALSE(pods.Path("a/secrets/s?", "b").ok());
  EXPECT_FALSE(pods.Path("a", "b", "proxy/x").ok());
  EXPECT_FALSE(pods.Path("", "b").ok());
}

TEST(ServiceAccount, ComesOnlyFromItsOwnFormOfUserName) {
  EXPECT_EQ(ServiceAccount::FromUser("system:serviceaccount:a:b"),
            (ServiceAccount{"a", "b"}));
  EXPECT_FALSE(ServiceAccount::FromUser("system:serviceaccount:a:b:c"));
  EXPECT_FALSE(ServiceAccount::FromUser("alice"));
}

}  // namespace
}  // namespace trimtab::kube
