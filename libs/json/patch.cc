#include "libs/json/patch.h"

#include <algorithm>

#include "absl/status/status_macros.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "libs/json/fields.h"

namespace trimtab::json {
namespace {

constexpr size_t kMaxCarriedBytes = size_t{4} << 20;

absl::Status Missing() {
  return absl::InvalidArgumentError("nothing is at that path");
}

// Returns its depth, and adds about its size in memory.
size_t Measure(const Value& value, size_t& bytes) {
  bytes += sizeof value + StringAt(value, {}).size();
  size_t depth = 0;
  for (const Value& element : ArrayAt(value, {}))
    depth = std::max(depth, Measure(element, bytes));
  for (const auto& member : ObjectAt(value, {})) {
    bytes += member.key().size();
    depth = std::max(depth, Measure(member.value(), bytes));
  }
  return depth + 1;
}

// A member or an element, which need not exist yet.
class Place {
 public:
  static absl::StatusOr<Place> Find(Value& root, std::string_view pointer) {
    ABSL_ASSIGN_OR_RETURN(Pointer steps, ParsePointer(pointer));
    Place place;
    place.depth_ = steps.size();
    place.name_ = std::move(steps.back());
    place.holder_ = const_cast<Value*>(
        Resolve(root, pointer.substr(0, pointer.rfind('/'))));
    if (place.holder_ == nullptr || !place.holder_->is_structured())
      return absl::InvalidArgumentError("the path's parent does not exist");
    if (const Array* array = place.holder_->if_array()) {
      place.index_ = array->size();
      if (place.name_ != "-" &&
          (!absl::SimpleAtoi(place.name_, &place.index_) ||
           absl::StrCat(place.index_) != place.name_ ||
           place.index_ > array->size())) {
        return absl::InvalidArgumentError("the list has no such index");
      }
    }
    return place;
  }

  Value* Existing() const {
    return holder_->is_array() ? holder_->get_array().if_contains(index_)
                               : holder_->get_object().if_contains(name_);
  }

  absl::Status Put(Value value, bool replace) const {
    size_t bytes = 0;
    if (depth_ + Measure(value, bytes) > kMaxDepth)
      return absl::InvalidArgumentError("the result is nested too deeply");
    if (replace) {
      if (Existing() == nullptr) return Missing();
      *Existing() = std::move(value);
    } else if (Array* array = holder_->if_array()) {
      array->insert(array->begin() + index_, std::move(value));
    } else {
      holder_->get_object()[name_] = std::move(value);
    }
    return absl::OkStatus();
  }

  absl::StatusOr<Value> Take() const {
    if (Existing() == nullptr) return Missing();
    Value value = std::move(*Existing());
    if (Array* array = holder_->if_array()) {
      array->erase(array->begin() + index_);
    } else {
      holder_->get_object().stable_erase(name_);
    }
    return value;
  }

 private:
  Value* holder_ = nullptr;
  std::string name_;
  size_t index_ = 0;
  size_t depth_ = 0;
};

// What the operation puts or tests.
absl::StatusOr<Value> Operand(Value& target, const Value& operation,
                              size_t& carried) {
  const std::string_view op = StringAt(operation, {"op"});
  const std::string_view from = StringAt(operation, {"from"});
  if (op == "add" || op == "replace" || op == "test") {
    const Value* value = ObjectAt(operation, {}).if_contains("value");
    if (value == nullptr) return absl::InvalidArgumentError("it needs a value");
    return *value;
  }
  if (op != "move" && op != "copy") {
    return absl::InvalidArgumentError(
        "op is add, remove, replace, move, copy or test");
  }
  const Value* source = from.empty() ? nullptr : Resolve(target, from);
  if (source == nullptr)
    return absl::InvalidArgumentError("nothing is at its `from`");
  Measure(*source, carried);
  if (carried > kMaxCarriedBytes)
    return absl::InvalidArgumentError(
        "the patch copies and moves more than 4 MiB");
  if (op == "copy") return *source;
  if (StringAt(operation, {"path"}).starts_with(absl::StrCat(from, "/")))
    return absl::InvalidArgumentError("a value cannot move into itself");
  ABSL_ASSIGN_OR_RETURN(const Place place, Place::Find(target, from));
  return place.Take();
}

absl::Status ApplyOne(Value& target, const Value& operation, size_t& carried) {
  const std::string_view op = StringAt(operation, {"op"});
  Value value;
  if (op != "remove") {
    ABSL_ASSIGN_OR_RETURN(value, Operand(target, operation, carried));
  }
  ABSL_ASSIGN_OR_RETURN(const Place place,
                        Place::Find(target, StringAt(operation, {"path"})));
  if (op == "remove") return place.Take().status();
  if (op != "test") return place.Put(std::move(value), op == "replace");
  return place.Existing() != nullptr && *place.Existing() == value
             ? absl::OkStatus()
             : absl::InvalidArgumentError("the value there is another");
}

}  // namespace

const Value* Resolve(const Value& root, std::string_view pointer) {
  boost::system::error_code ignored;
  return root.find_pointer(pointer, ignored);
}

absl::Status ApplyPatch(Value& target, const Array& operations) {
  size_t carried = 0;
  for (const Value& operation : operations) {
    ABSL_RETURN_IF_ERROR(ApplyOne(target, operation, carried)).SetPrepend()
        << "cannot " << StringAt(operation, {"op"}) << " "
        << StringAt(operation, {"path"}) << ": ";
  }
  return absl::OkStatus();
}

}  // namespace trimtab::json
