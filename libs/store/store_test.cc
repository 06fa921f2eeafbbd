#include "libs/store/store.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <map>
#include <random>

#include "absl/strings/str_cat.h"

namespace trimtab::store {
namespace {

using ::testing::ElementsAre;

std::string Text(const std::string& ns, int name, const std::string& value) {
  return absl::StrCat(R"({"metadata":{"name":"n)", name, R"(","namespace":")",
                      ns, R"(","uid":"u","resourceVersion":"7",)",
                      R"("labels":{"a":"b"}},"value":")", value, "\"}");
}

ObjectPtr Pack(Packer& packer, const std::string& text) {
  return packer.Pack(Header::Scan(text).value());
}

// Text that does not compress by itself.
std::string Noise(unsigned seed) {
  std::mt19937 random(seed);
  std::string noise(4000, ' ');
  for (char& c : noise) c = static_cast<char>('a' + random() % 26);
  return noise;
}

TEST(Object, KeepsItsHeader) {
  Packer packer;
  const ObjectPtr object = Pack(packer, Text("shop", 1, ""));
  EXPECT_EQ(object->key(), "shop/n1");
  EXPECT_EQ(object->ns(), "shop");
  EXPECT_EQ(object->name(), "n1");
  EXPECT_EQ(object->uid(), "u");
  EXPECT_EQ(object->labels(), "a=b,");
  EXPECT_EQ(object->revision(), 7U);
}

TEST(Packer, FollowsObjectsThatChangeShapeAndLosesNothing) {
  Packer packer;
  std::vector<std::pair<std::string, ObjectPtr>> all;
  for (const unsigned shape : {1, 2, 3}) {
    for (int i = 0; i < 300; ++i) {
      const std::string text = Text("a", i, Noise(shape));
      all.emplace_back(text, Pack(packer, text));
    }
    EXPECT_LT(all.back().second->bytes(), 400U) << "shape " << shape;
  }
  for (const auto& [text, object] : all) ASSERT_EQ(object->Text(), text);
}

TEST(Store, ScansOneNamespaceFromAKey) {
  Packer packer;
  Store store;
  for (const char* ns : {"a", "a-b", "ab"}) {
    for (const int name : {1, 2, 3})
      store.Put(Pack(packer, Text(ns, name, "")));
  }
  std::vector<std::string> keys;
  store.Scan("a", "a/n1", [&](const ObjectPtr& object) {
    keys.emplace_back(object->key());
    return true;
  });
  EXPECT_THAT(keys, ElementsAre("a/n2", "a/n3"));
}

TEST(Store, AnIndexAgreesWithAModel) {
  std::mt19937 random(3);  // NOLINT(bugprone-random-generator-seed)
  Packer packer;
  Store store;
  std::map<std::string, std::string> model;
  for (int step = 0; step < 2000; ++step) {
    const int name = static_cast<int>(random() % 20);
    const std::string key = absl::StrCat("a/n", name);
    const std::string value = absl::StrCat(random() % 3);
    if (random() % 3 == 0) {
      store.Erase(key);
      model.erase(key);
    } else {
      store.Put(Pack(packer, Text("a", name, value)));
      model[key] = value;
    }
    if (step < 50) continue;
    ASSERT_TRUE(store.AddIndex("/value").ok());
    std::vector<std::string> found;
    std::vector<std::string> expected;
    store.Lookup("/value", value, "", [&](const ObjectPtr& object) {
      found.emplace_back(object->key());
      return true;
    });
    for (const auto& [each, held] : model) {
      if (held == value) expected.push_back(each);
    }
    ASSERT_EQ(found, expected);
  }
}

}  // namespace
}  // namespace trimtab::store
