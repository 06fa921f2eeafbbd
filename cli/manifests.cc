#include "cli/manifests.h"

#include <filesystem>
#include <iostream>
#include <set>

#include "absl/status/status_macros.h"
#include "absl/strings/str_cat.h"
#include "libs/engine/spec.h"
#include "libs/json/yaml.h"
#include "libs/os/file.h"

namespace trimtab::cli {
namespace {

namespace fs = std::filesystem;

absl::Status ReadInto(const std::string& file,
                      std::vector<json::Value>& objects) {
  ABSL_ASSIGN_OR_RETURN(const std::string text,
                        os::ReadFile(file == "-" ? "/dev/stdin" : file));
  ABSL_ASSIGN_OR_RETURN(const auto documents, json::ParseYaml(text),
                        _.SetPrepend() << file << ": ");
  int number = 0;
  for (const json::Value& document : documents) {
    const bool list = json::StringAt(document, {"kind"}).ends_with("List") &&
                      json::At(document, {"items"}).is_array();
    for (const json::Value& object :
         list ? json::ArrayAt(document, {"items"}) : json::Array(1, document)) {
      const engine::Kind kind = engine::Kind::Of(object);
      ++number;
      if (kind.api_version.empty() || kind.kind.empty()) {
        return absl::InvalidArgumentError(absl::StrCat(
            file, ": object ", number, " needs an apiVersion and a kind"));
      }
      objects.push_back(object);
    }
  }
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<std::vector<json::Value>> ReadManifests(
    const std::string& path) {
  std::set<std::string> files;
  std::error_code no_folder;
  for (const fs::path& file : fs::directory_iterator(path, no_folder)) {
    if (file.extension() == ".yaml" || file.extension() == ".yml" ||
        file.extension() == ".json")
      files.insert(file);
  }
  if (no_folder) files.insert(path);
  std::vector<json::Value> objects;
  for (const std::string& file : files)
    ABSL_RETURN_IF_ERROR(ReadInto(file, objects));
  if (objects.empty())
    return absl::InvalidArgumentError(path + " holds no object");
  return objects;
}

absl::StatusOr<std::vector<json::Value>> ReadManifests(
    const std::vector<std::string>& paths) {
  if (paths.empty())
    return absl::InvalidArgumentError("name the input with -f FILE");
  std::vector<json::Value> objects;
  for (const std::string& path : paths) {
    ABSL_ASSIGN_OR_RETURN(const auto more, ReadManifests(path));
    objects.insert(objects.end(), more.begin(), more.end());
  }
  return objects;
}

absl::Status PrintManifests(const std::vector<json::Value>& objects) {
  for (const json::Value& object : objects)
    std::cout << "---\n" << json::ToYaml(object);
  return std::cout.flush() ? absl::OkStatus()
                           : absl::DataLossError("cannot write the output");
}

}  // namespace trimtab::cli
