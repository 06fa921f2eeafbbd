#pragma once

#include <string>
#include <string_view>

#include "absl/status/statusor.h"

namespace trimtab::oci {

// "sha256:" and 64 hexadecimal digits.
bool IsDigest(std::string_view text);
bool IsTag(std::string_view text);

// An image's name, as a container runtime reads it. Every part is safe in a
// URL.
struct Reference {
  // [HOST/]PATH[:TAG][@DIGEST]
  static absl::StatusOr<Reference> Parse(std::string_view text);

  std::string Repository() const { return host + "/" + path; }
  // What to ask the registry for: the digest, the tag, or "latest".
  std::string Version() const;

  std::string host;
  std::string path;
  std::string tag;
  std::string digest;
};

}  // namespace trimtab::oci
