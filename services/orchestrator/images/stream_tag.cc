#include "services/orchestrator/images/stream_tag.h"

#include "absl/strings/str_split.h"

namespace trimtab::orchestrator::images {

StreamTag StreamTag::Of(const json::Value& reference) {
  const std::pair<std::string, std::string> parts =
      absl::StrSplit(json::StringAt(reference, {"name"}), ':');
  return {std::string(json::StringAt(reference, {"namespace"})), parts.first,
          parts.second.empty() ? "latest" : parts.second};
}

std::string ImageOf(const json::Value& from, Asker& asker) {
  if (json::StringAt(from, {"kind"}) == "DockerImage")
    return std::string(json::StringAt(from, {"name"}));
  const StreamTag wanted = StreamTag::Of(from);
  const json::Value stream =
      asker.One(OwnKind("ImageStream"), wanted.stream, wanted.ns);
  const json::Array& items = json::ArrayAt(
      EntryOf(json::ArrayAt(stream, {"status", "tags"}), "tag", wanted.tag),
      {"items"});
  return items.empty()
             ? ""
             : std::string(json::StringAt(items[0], {"dockerImageReference"}));
}

json::Object PushesOf(const json::Value& stream) {
  const json::Value& text =
      json::At(stream, {"metadata", "annotations", kPushedAnnotation});
  if (text.is_null()) return json::ObjectAt(stream, {"status", "pushed"});
  const json::Value all =
      json::Parse(json::StringAt(text, {})).value_or(nullptr);
  json::Object pushes;
  for (const auto& [tag, push] : json::ObjectAt(all, {})) {
    if (pushes.size() == kMaxTags) break;
    pushes[tag] = {{"image", json::StringAt(push, {"image"})},
                   {"build", json::StringAt(push, {"build"})},
                   {"rank", json::StringAt(push, {"rank"})}};
  }
  return pushes;
}

}  // namespace trimtab::orchestrator::images
