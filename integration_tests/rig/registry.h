#pragma once

#include <string>
#include <vector>

#include "integration_tests/rig/world.h"

namespace trimtab::rig {

// A real registry, behind registry_front.py, which adds what hosted ones have.
// Its images are those of the host NAME.test, which the ImageRegistry NAME
// allows.
class Registry {
 public:
  Registry(const Corner& corner, std::string name);

  std::string host() const { return name_ + ".test"; }
  // Of the front, and of a second origin that has its token service and takes
  // its redirects.
  const std::string& url() const { return url_; }
  std::string other_url() const;

  // Sets the front's options, which start out unset.
  void Behave(const std::string& yaml) const;
  // "METHOD PATH CREDENTIALS" for this host's repository "app", and for the
  // second origin.
  std::vector<std::string> Requests() const;

  // These go to the repository "app", and return the digest. `tag` may be
  // empty.
  std::string PutManifest(const std::string& tag,
                          const std::string& yaml) const;
  std::string PutImage(const std::string& tag, const std::string& mark) const;
  std::string PutBlob(const std::string& content) const;

 private:
  const Corner& corner_;
  const std::string name_;
  std::string url_;
};

}  // namespace trimtab::rig
