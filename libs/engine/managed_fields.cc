#include "libs/engine/managed_fields.h"

#include <algorithm>
#include <vector>

#include "absl/strings/str_cat.h"

namespace trimtab::engine {
namespace {

using Trees = std::vector<const json::Value*>;

const json::Array& Entries(const json::Value& object) {
  return json::ArrayAt(object, {"metadata", "managedFields"});
}

// A node with no children stands for a whole value; "." is the node itself.
bool IsLeaf(const json::Value& fields) {
  const json::Object& children = json::ObjectAt(fields, {});
  return children.size() == (children.contains(".") ? 1U : 0U);
}

Trees Descend(const Trees& trees, std::string_view step) {
  Trees inner;
  for (const json::Value* tree : trees) {
    if (const json::Value& node = json::At(*tree, {step}); node.is_object()) {
      inner.push_back(&node);
    }
  }
  return inner;
}

// One element of a list: "k:KEYS" in a keyed list, "v:VALUE" in a set.
struct Item {
  std::string_view step;
  json::Value key;
  const json::Value* fields;

  // An applied element may leave a key to its default, such as a port's
  // protocol.
  bool Is(const json::Value& element, bool allow_defaults) const {
    if (step.starts_with("v:")) return element == key;
    return std::ranges::all_of(json::ObjectAt(key, {}), [&](const auto& part) {
      const json::Value& have = json::At(element, {part.key()});
      return have == part.value() || (allow_defaults && have.is_null());
    });
  }
};

std::vector<Item> ItemsOf(const json::Value& fields) {
  std::vector<Item> items;
  for (const auto& member : json::ObjectAt(fields, {})) {
    const std::string_view step = member.key();
    if (step.starts_with("k:") || step.starts_with("v:")) {
      items.push_back({step, json::Parse(step.substr(2)).value_or(nullptr),
                       &member.value()});
    }
  }
  return items;
}

bool Owns(const json::Value& applied, const json::Value& live,
          const json::Value& ours, const Trees& others);

bool OwnsElements(const json::Array& applied, const json::Array& live,
                  const json::Value& ours, const Trees& others) {
  const std::vector<Item> items = ItemsOf(ours);
  std::vector<const Item*> matched(applied.size());
  for (const bool allow_defaults : {false, true}) {
    for (size_t i = 0; i < applied.size(); ++i) {
      for (auto item = items.begin();
           matched[i] == nullptr && item != items.end(); ++item) {
        if (item->Is(applied[i], allow_defaults) &&
            std::ranges::find(matched, &*item) == matched.end()) {
          matched[i] = &*item;
        }
      }
    }
  }
  const json::Value* next = live.begin();
  for (size_t i = 0; i < applied.size(); ++i) {
    const Item* item = matched[i];
    if (item == nullptr) return false;
    if (item->step.starts_with("v:")) continue;
    next = std::find_if(next, live.end(), [&](const json::Value& element) {
      return item->Is(element, false);
    });
    if (next == live.end() ||
        !Owns(applied[i], *next, *item->fields, Descend(others, item->step))) {
      return false;
    }
  }
  return true;
}

// Whether applying this value would leave no trace in managedFields.
bool LeavesNoTrace(const json::Value& applied, const json::Value& live,
                   const Trees& others) {
  if (applied.is_object()) {
    return std::ranges::all_of(
               applied.get_object(),
               [&](const auto& member) {
                 return LeavesNoTrace(
                     member.value(), json::At(live, {member.key()}),
                     Descend(others, absl::StrCat("f:", std::string_view(
                                                            member.key()))));
               }) &&
           (!applied.get_object().empty() || json::IsEmpty(live) ||
            !std::ranges::all_of(others,
                                 [](auto* tree) { return IsLeaf(*tree); }));
  }
  // An empty keyed list leaves others' elements alone; an atomic one does not.
  return json::IsEmpty(applied) &&
         (json::IsEmpty(live) || applied.is_null() ||
          !std::ranges::all_of(others,
                               [](auto* tree) { return IsLeaf(*tree); }));
}

bool Owns(const json::Value& applied, const json::Value& live,
          const json::Value& ours, const Trees& others) {
  if (!ours.is_object()) return LeavesNoTrace(applied, live, others);
  if (IsLeaf(ours)) return true;
  if (applied.is_array()) {
    return OwnsElements(applied.get_array(), json::ArrayAt(live, {}), ours,
                        others);
  }
  return std::ranges::all_of(
      json::ObjectAt(applied, {}), [&](const auto& member) {
        const std::string step =
            absl::StrCat("f:", std::string_view(member.key()));
        return Owns(member.value(), json::At(live, {member.key()}),
                    json::At(ours, {step}), Descend(others, step));
      });
}

// Returns whether it removed anything.
bool Subtract(json::Object& theirs, const json::Object& ours) {
  bool changed = false;
  for (const auto& [step, our_node] : ours) {
    json::Value* node = theirs.if_contains(step);
    if (node == nullptr || !node->is_object()) continue;
    json::Object& children = node->get_object();
    const json::Object& our_children = json::ObjectAt(our_node, {});
    const bool we_own_node = our_children.empty() || our_children.contains(".");
    if (children.empty() && !we_own_node) continue;
    const bool shared =
        children.empty() || (we_own_node && children.erase(".") != 0);
    changed |= Subtract(children, our_children) || shared;
    if (children.empty()) theirs.erase(step);
  }
  return changed;
}

}  // namespace

const json::Value* AppliedFields(const json::Value& object,
                                 std::string_view manager,
                                 std::string_view subresource) {
  for (const json::Value& entry : Entries(object)) {
    if (json::StringAt(entry, {"manager"}) == manager &&
        json::StringAt(entry, {"operation"}) == "Apply" &&
        json::StringAt(entry, {"subresource"}) == subresource) {
      return &json::At(entry, {"fieldsV1"});
    }
  }
  return nullptr;
}

bool StillOwns(const json::Value& applied, const json::Value& live,
               std::string_view manager) {
  const json::Value* ours = AppliedFields(live, manager, "");
  if (ours == nullptr) return false;
  Trees others;
  for (const json::Value& entry : Entries(live)) {
    const json::Value& fields = json::At(entry, {"fieldsV1"});
    if (&fields != ours) others.push_back(&fields);
  }
  json::Value tracked = applied;
  json::Erase(tracked, {"apiVersion"});
  json::Erase(tracked, {"kind"});
  json::Erase(tracked, {"metadata", "name"});
  json::Erase(tracked, {"metadata", "namespace"});
  return Owns(tracked, live, *ours, others);
}

json::Value Extract(const json::Value& value, const json::Value& fields) {
  if (json::ObjectAt(fields, {}).empty()) return value;
  if (value.is_array()) {
    const std::vector<Item> items = ItemsOf(fields);
    json::Array kept;
    for (const json::Value& element : value.get_array()) {
      const auto item = std::ranges::find_if(
          items, [&](const Item& each) { return each.Is(element, false); });
      if (item != items.end()) kept.push_back(Extract(element, *item->fields));
    }
    return kept;
  }
  json::Object kept;
  for (const auto& [name, member] : json::ObjectAt(value, {})) {
    const json::Value& inner =
        json::At(fields, {absl::StrCat("f:", std::string_view(name))});
    if (inner.is_object()) kept[name] = Extract(member, inner);
  }
  return kept;
}

std::optional<json::Array> Unshare(const json::Value& live,
                                   std::string_view manager) {
  const json::Value* ours = AppliedFields(live, manager, "");
  const auto is_plain_update = [](const json::Value& entry) {
    return json::StringAt(entry, {"operation"}) == "Update" &&
           json::StringAt(entry, {"subresource"}).empty() &&
           json::At(entry, {"fieldsV1"}).is_object();
  };
  if (ours == nullptr || std::ranges::none_of(Entries(live), is_plain_update)) {
    return std::nullopt;
  }
  json::Array entries;
  bool changed = false;
  for (json::Value entry : Entries(live)) {
    if (is_plain_update(entry)) {
      json::Object& theirs = json::Ensure(entry, {"fieldsV1"}).get_object();
      changed |= Subtract(theirs, json::ObjectAt(*ours, {}));
      if (theirs.empty()) continue;
    }
    entries.push_back(std::move(entry));
  }
  if (!changed) return std::nullopt;
  return entries;
}

std::string LastOtherManager(const json::Value& live,
                             std::string_view manager) {
  std::string_view last = "someone";
  std::string_view last_time;
  for (const json::Value& entry : Entries(live)) {
    if (json::StringAt(entry, {"manager"}) != manager &&
        json::StringAt(entry, {"subresource"}) != "status" &&
        json::StringAt(entry, {"time"}) >= last_time) {
      last = json::StringAt(entry, {"manager"});
      last_time = json::StringAt(entry, {"time"});
    }
  }
  return std::string(last);
}

}  // namespace trimtab::engine
