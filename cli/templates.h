#pragma once

#include <span>
#include <string_view>

namespace trimtab::cli {

struct EmbeddedFile {
  std::string_view path;  // In the source tree.
  std::string_view text;
};

// What `trimtab init` writes: cli/templates and the SDKs. The build makes it.
std::span<const EmbeddedFile> EmbeddedFiles();

}  // namespace trimtab::cli
