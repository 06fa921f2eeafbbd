// Kubernetes objects kept as compressed JSON behind a small parsed header.
#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"

namespace trimtab::store {

// "NAMESPACE/NAME"; the slash is there even without a namespace.
std::string KeyOf(std::string_view ns, std::string_view name);

// What is read of an object without parsing it. The views point into its text.
struct Header {
  static absl::StatusOr<Header> Scan(std::string_view text);

  std::string_view text;
  std::string ns;
  std::string name;
  std::string_view uid;
  std::string_view resource_version;
  uint64_t revision = 0;  // The resourceVersion, or 0 if that is no number.
  std::string labels;     // "KEY=VALUE," for each.

  // The same in every process for the same text.
  uint64_t Fingerprint() const;
};

class Dictionary;

// One version of one object. Immutable, so any thread may read it.
class Object {
 public:
  Object(const Header& header, std::string_view packed,
         std::shared_ptr<const Dictionary> dictionary);

  std::string_view key() const { return Part(0, key_end_); }
  std::string_view ns() const { return Part(0, slash_); }
  std::string_view name() const { return Part(slash_ + 1, key_end_); }
  std::string_view uid() const { return Part(key_end_, uid_end_); }
  std::string_view labels() const { return Part(uid_end_, labels_end_); }
  uint64_t revision() const { return revision_; }
  uint64_t fingerprint() const { return fingerprint_; }

  // The JSON, exactly as it was given.
  std::string Text() const;
  size_t text_size() const { return text_size_; }
  // About how much memory it holds.
  size_t bytes() const { return sizeof(Object) + end_ + 48; }

 private:
  std::string_view Part(uint32_t begin, uint32_t end) const {
    return {data_.get() + begin, end - begin};
  }

  std::shared_ptr<const Dictionary> dictionary_;
  std::unique_ptr<char[]> data_;  // Key, UID, labels, compressed text.
  uint64_t revision_;
  uint64_t fingerprint_;
  uint32_t slash_, key_end_, uid_end_, labels_end_, end_, text_size_;
};

using ObjectPtr = std::shared_ptr<const Object>;

// Compresses objects of one kind against a dictionary made of a few of them,
// and makes a new dictionary when objects have drifted from the old one. Not
// thread-safe.
class Packer {
 public:
  Packer();
  ~Packer();

  ObjectPtr Pack(const Header& header);

 private:
  struct Encoder;

  void Observe(std::string_view text, size_t packed_size);

  std::unique_ptr<Encoder> encoder_;  // Null until there is a dictionary.
  std::vector<std::string> samples_;
  // How well the dictionary did on the first objects after it was made.
  int measured_ = 0;
  double measured_text_ = 0;
  double measured_packed_ = 0;
  double wasted_bytes_ = 0;
};

}  // namespace trimtab::store
