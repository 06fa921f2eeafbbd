// An ImageStream's tags, as other controllers read and feed them.
#pragma once

#include <string>
#include <string_view>

#include "services/orchestrator/asker.h"

namespace trimtab::orchestrator::images {

// On an ImageStream: by tag, the `image` that a Build has pushed, that `build`,
// and its `rank` among others.
inline constexpr char kPushedAnnotation[] = "trimtab.io/pushed";
inline constexpr size_t kMaxTags = 100;

struct StreamTag {
  // Reads a `from` or `to` whose name is STREAM[:TAG].
  static StreamTag Of(const json::Value& reference);

  std::string ToString() const { return stream + ":" + tag; }
  bool operator==(const StreamTag&) const = default;

  std::string ns;  // Empty for the reader's.
  std::string stream;
  std::string tag;
};

// What a `from` stands for now: a DockerImage's name, or the newest image of an
// ImageStreamTag. Empty if there is none yet.
std::string ImageOf(const json::Value& from, Asker& asker);

// The annotation or, if someone has dropped that, its copy in the status.
json::Object PushesOf(const json::Value& stream);

}  // namespace trimtab::orchestrator::images
