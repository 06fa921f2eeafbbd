// Seeded JSON for property tests. Its few names and values make parts that look
// alike, which is what trips a diff.
#pragma once

#include <algorithm>
#include <random>

#include "libs/json/json.h"

namespace trimtab::json {

class RandomValues {
 public:
  // Kubernetes does not keep every null.
  explicit RandomValues(unsigned seed, bool nulls = true)
      : random_(seed), nulls_(nulls) {}

  Value MakeObject(int depth = 4) {
    Object object;
    for (size_t n = Pick(5); n > 0; --n) object[Name()] = Make(depth - 1);
    return object;
  }

  Value Changed(Value value) {
    if (Object* object = value.if_object()) {
      for (auto& member : *object) {
        if (Pick(2) == 0)
          member.value() = Pick(8) == 0 ? Make(2) : Changed(member.value());
      }
      if (Pick(4) == 0) object->erase(Name());
      if (Pick(4) == 0) (*object)[Name()] = Make(2);
    } else if (Array* array = value.if_array()) {
      for (Value& element : *array) {
        if (Pick(3) == 0) element = Changed(element);
      }
      if (Pick(4) == 0) std::shuffle(array->begin(), array->end(), random_);
      if (Pick(3) == 0 && !array->empty())
        array->erase(array->begin() + Pick(array->size()));
      if (Pick(3) == 0) {
        const size_t place = Pick(array->size() + 1);
        array->insert(array->begin() + place, Make(2));
      }
    } else if (Pick(2) == 0) {
      value = Make(0);
    }
    return value;
  }

 private:
  size_t Pick(size_t count) { return random_() % count; }

  const char* Name() {
    constexpr const char* kNames[] = {"name", "name", "a", "b", "a/b",
                                      "~1",   "é\"<", "0", "-"};
    return kNames[Pick(std::size(kNames))];
  }

  Value Make(int depth) {
    const size_t choice = Pick(depth > 0 ? 11 : 6);
    if (choice >= 9) return MakeObject(depth);
    if (choice >= 6) {
      Array array;
      for (size_t n = Pick(5); n > 0; --n)
        array.push_back(Pick(2) == 0 ? MakeObject(depth) : Make(depth - 1));
      return array;
    }
    if (choice == 0) return nulls_ ? Value() : Value(1.5);
    if (choice == 1) return Pick(2) == 0;
    if (choice == 2)
      return (int64_t{1} << 53) * static_cast<int64_t>(Pick(2)) +
             static_cast<int64_t>(Pick(3));
    return Name();
  }

  std::mt19937 random_;
  const bool nulls_;
};

}  // namespace trimtab::json
