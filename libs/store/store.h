#pragma once

#include <map>
#include <string>
#include <string_view>
#include <utility>

#include "absl/container/btree_set.h"
#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "libs/json/fields.h"
#include "libs/store/object.h"

namespace trimtab::store {

// The current objects of one kind, in order of key. Not thread-safe.
class Store {
 public:
  // Return false to stop.
  using Visitor = absl::FunctionRef<bool(const ObjectPtr&)>;

  static constexpr size_t kMaxIndices = 16;

  // Null if there is none.
  ObjectPtr Find(std::string_view key) const;

  // Both return the object that was there, or null.
  ObjectPtr Put(const ObjectPtr& object);
  ObjectPtr Erase(std::string_view key);

  // Visits the objects of `ns` (empty for all) whose keys follow `after`.
  void Scan(std::string_view ns, std::string_view after, Visitor visit) const;

  // Starts to keep the index `name`, a JSON pointer as ScalarsAt takes it.
  // Does nothing if it is kept already.
  absl::Status AddIndex(const std::string& name);
  // As Scan, for objects that hold `value` in an index that was added.
  void Lookup(const std::string& name, const std::string& value,
              std::string_view after, Visitor visit) const;

  size_t size() const { return objects_.size(); }
  size_t bytes() const { return bytes_; }

 private:
  struct ByKey {
    using is_transparent = void;
    static std::string_view Key(const ObjectPtr& it) { return it->key(); }
    static std::string_view Key(std::string_view key) { return key; }
    bool operator()(const auto& left, const auto& right) const {
      return Key(left) < Key(right);
    }
  };
  struct Index {
    json::Pointer field;
    // A value and a key, which points into the stored object.
    absl::btree_set<std::pair<std::string, std::string_view>> entries;
  };

  void Reindex(const Object& object, bool add);

  absl::btree_set<ObjectPtr, ByKey> objects_;
  std::map<std::string, Index> indices_;
  size_t bytes_ = 0;
};

}  // namespace trimtab::store
