#include "services/federation/record.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <random>
#include <set>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"

namespace trimtab::federation {
namespace {

// `versions` is such as "a=1 b=".
v1::UpdateRequest Update(std::string_view selected, std::string_view versions) {
  v1::UpdateRequest request;
  v1::Object& object = *request.mutable_object();
  object.set_api_version("apps/v1");
  object.set_kind("Deployment");
  object.set_namespace_("shop");
  object.set_name("web");
  object.set_uid("u1");
  request.set_template_hash("t");
  request.set_override_hash("o");
  for (const std::string_view name : absl::StrSplit(selected, ' '))
    request.add_selected_clusters(name);
  for (const std::string_view pair :
       absl::StrSplit(versions, ' ', absl::SkipEmpty())) {
    v1::ClusterVersion& entry = *request.add_versions();
    entry.set_cluster_name(pair.substr(0, 1));
    entry.set_version(pair.substr(2));
  }
  return request;
}

std::string Text(const v1::Record& record) {
  std::string text;
  for (const v1::ClusterVersion& entry : record.versions())
    absl::StrAppend(&text, text.empty() ? "" : " ", entry.cluster_name(), "=",
                    entry.version());
  return text;
}

TEST(RecordTest, MergingFollowsKubeFedsRules) {
  const v1::Record stored = Merge({}, Update("a b c", "c=1 a=1 b=1"));
  EXPECT_EQ(Text(stored), "a=1 b=1 c=1");
  EXPECT_EQ(Text(Merge(stored, Update("a b", "b=2"))), "a=1 b=2");
  EXPECT_EQ(Text(Merge(stored, Update("a b", "a= Z=3"))), "Z=3 b=1");
  v1::UpdateRequest request = Update("a b", "b=2");
  request.set_template_hash("other");
  EXPECT_EQ(Text(Merge(stored, request)), "b=2");
  request = Update("a b", "b=2");
  request.set_override_hash("");
  EXPECT_EQ(Text(Merge(stored, request)), "b=2");
  request = Update("a b", "b=2");
  request.mutable_object()->set_uid("u2");
  EXPECT_EQ(Text(Merge(stored, request)), "b=2");
}

TEST(RecordTest, ARepeatedUpdateChangesNothingThatIsStored) {
  for (unsigned seed = 0; seed < 200; ++seed) {
    std::mt19937 random(seed);
    v1::Record record;
    for (int step = 0; step < 10; ++step) {
      std::string selected;
      std::string versions;
      for (const char* name : {"d", "b", "a", "c"}) {
        if (random() % 3 != 0) absl::StrAppend(&selected, name, " ");
        if (random() % 2 == 0)
          absl::StrAppend(&versions, name, "=", std::string(random() % 3, 'v'),
                          " ");
      }
      v1::UpdateRequest request = Update(selected, versions);
      if (random() % 4 == 0) request.set_template_hash("");
      for (v1::ClusterVersion& entry : *request.mutable_versions())
        entry.set_uid(std::string(random() % 2, 'u'));
      const v1::Record merged = Merge(record, request);
      record = ReadRecord(WriteRecord(merged));
      ASSERT_EQ(record.SerializeAsString(), merged.SerializeAsString()) << seed;
      // New versions of unselected clusters are kept each time.
      ASSERT_EQ(Merge(record, request).SerializeAsString(),
                merged.SerializeAsString())
          << seed;
    }
  }
}

TEST(RecordTest, NamesAreValidAndTellObjectsApart) {
  std::set<std::string> names;
  const std::string stem(252, 'a');
  for (const auto& [version, kind, name] :
       std::vector<std::array<std::string, 3>>{
           {"v1", "Service", "web"},
           {"serving.knative.dev/v1", "Service", "web"},
           {"v1", "A", "b-c"},
           {"v1", "A", "b.c"},
           {"v1", "A", "B:c"},
           {"b/v1", "A", "c"},
           {"v1", "A", stem + "1"},
           {"v1", "A", stem + "2"}}) {
    v1::Object object;
    object.set_api_version(version);
    object.set_kind(kind);
    object.set_name(name);
    const std::string made = RecordId(object).name;
    EXPECT_TRUE(kube::IsDnsSubdomain(made)) << made;
    EXPECT_TRUE(names.insert(made).second) << made;
  }
  // Stored records are found by this name.
  v1::Object object = Update("", "").object();
  object.set_api_version("trimtab.io/v2");
  object.set_kind("Propagation");
  object.set_name("greeting");
  EXPECT_EQ(RecordId(object).name,
            "propagation-trimtab-io-greeting-30baaf1ef36dcc2d");
}

TEST(RecordTest, ARequestPastALimitIsRefused) {
  EXPECT_EQ(Check(Update("a", "a=1")), absl::OkStatus());
  EXPECT_THAT(Check(Update("a", "a=1 a=2")).message(),
              ::testing::HasSubstr("two versions for a"));
  EXPECT_THAT(Check(Update("a", "a=" + std::string(257, 'v'))).message(),
              ::testing::HasSubstr("256 bytes"));
  EXPECT_THAT(Check(Update(std::string(1000, ' '), "")).message(),
              ::testing::HasSubstr("1,000"));
  v1::UpdateRequest request = Update("a", "");
  request.mutable_object()->clear_uid();
  EXPECT_THAT(Check(request).message(), ::testing::HasSubstr("uid"));
}

}  // namespace
}  // namespace trimtab::federation
