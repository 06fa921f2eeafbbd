#include "libs/store/store.h"

#include <algorithm>

#include "absl/status/status_macros.h"

namespace trimtab::store {

ObjectPtr Store::Find(std::string_view key) const {
  const auto found = objects_.find(key);
  return found == objects_.end() ? nullptr : *found;
}

ObjectPtr Store::Put(const ObjectPtr& object) {
  bytes_ += object->bytes();
  const auto [place, added] = objects_.insert(object);
  ObjectPtr old;
  if (!added) {
    // The key stays the same, so the order does.
    old = std::exchange(const_cast<ObjectPtr&>(*place), object);
    bytes_ -= old->bytes();
    Reindex(*old, false);
  }
  Reindex(*object, true);
  return old;
}

ObjectPtr Store::Erase(std::string_view key) {
  const auto found = objects_.find(key);
  if (found == objects_.end()) return nullptr;
  ObjectPtr old = *found;
  objects_.erase(found);
  bytes_ -= old->bytes();
  Reindex(*old, false);
  return old;
}

void Store::Scan(std::string_view ns, std::string_view after,
                 Visitor visit) const {
  const std::string prefix = ns.empty() ? "" : KeyOf(ns, "");
  for (auto it =
           objects_.upper_bound(std::max<std::string_view>(prefix, after));
       it != objects_.end() && (*it)->key().starts_with(prefix); ++it) {
    if (!visit(*it)) return;
  }
}

absl::Status Store::AddIndex(const std::string& name) {
  if (indices_.contains(name)) return absl::OkStatus();
  if (indices_.size() == kMaxIndices) {
    return absl::ResourceExhaustedError("a cache keeps at most 16 indices");
  }
  Index index;
  ABSL_ASSIGN_OR_RETURN(index.field, json::ParsePointer(name));
  for (const ObjectPtr& object : objects_) {
    for (std::string& value : json::ScalarsAt(object->Text(), index.field)) {
      index.entries.emplace(std::move(value), object->key());
    }
  }
  indices_.emplace(name, std::move(index));
  return absl::OkStatus();
}

void Store::Lookup(const std::string& name, const std::string& value,
                   std::string_view after, Visitor visit) const {
  const auto& entries = indices_.at(name).entries;
  for (auto it = entries.upper_bound({value, after});
       it != entries.end() && it->first == value; ++it) {
    if (!visit(Find(it->second))) return;
  }
}

void Store::Reindex(const Object& object, bool add) {
  if (indices_.empty()) return;
  const std::string text = object.Text();
  for (auto& [name, index] : indices_) {
    for (std::string& value : json::ScalarsAt(text, index.field)) {
      if (add) {
        index.entries.emplace(std::move(value), object.key());
      } else {
        index.entries.erase({std::move(value), object.key()});
      }
    }
  }
}

}  // namespace trimtab::store
