#include "libs/oci/artifact.h"

#include <zlib.h>

#include <charconv>

#include "absl/status/status_macros.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/strip.h"

namespace trimtab::oci {
namespace {

constexpr size_t kBlock = 512;
constexpr size_t kMaxLayers = 32;

absl::Status TooLarge() {
  return absl::OutOfRangeError("its files have more than 1 MiB");
}

absl::StatusOr<std::string> Gunzip(std::string packed) {
  // There is room for the headers of a few hundred files.
  std::string plain(2 * kMaxFileBytes, '\0');
  z_stream stream{.next_in = reinterpret_cast<Bytef*>(packed.data()),
                  .avail_in = static_cast<uInt>(packed.size()),
                  .next_out = reinterpret_cast<Bytef*>(plain.data()),
                  .avail_out = static_cast<uInt>(plain.size())};
  if (inflateInit2(&stream, 16 + MAX_WBITS) != Z_OK)
    return absl::InternalError("zlib did not start");
  const int result = inflate(&stream, Z_FINISH);
  inflateEnd(&stream);
  if (result != Z_STREAM_END)
    return stream.avail_out == 0
               ? TooLarge()
               : absl::DataLossError("a layer is not valid gzip");
  plain.resize(stream.total_out);
  return plain;
}

// As a ConfigMap's key must be.
absl::Status CheckName(std::string_view name) {
  if (IsTag(name)) return absl::OkStatus();
  return absl::FailedPreconditionError(
      "it may hold only plain files, with simple names, in no folder");
}

}  // namespace

absl::StatusOr<Files> Unpack(std::string archive) {
  if (archive.starts_with("\x1f\x8b")) {
    ABSL_ASSIGN_OR_RETURN(archive, Gunzip(std::move(archive)));
  }
  Files files;
  for (std::string_view rest = archive; !rest.empty() && rest[0] != '\0';) {
    if (rest.size() < kBlock || rest.substr(257, 5) != "ustar")
      return absl::DataLossError("a layer is not a tar archive");
    const auto field = [&](size_t at, size_t width) {
      const std::string_view text = rest.substr(at, width);
      return text.substr(0, text.find('\0'));
    };
    const std::string_view name =
        absl::StripPrefix(absl::StripPrefix(field(0, 100), "."), "/");
    const std::string_view digits = absl::StripAsciiWhitespace(field(124, 12));
    size_t size = 0;
    if (std::from_chars(digits.begin(), digits.end(), size, 8).ec !=
            std::errc() ||
        size > rest.size() - kBlock)
      return absl::DataLossError("a layer is cut short");
    const char type = rest[156];
    // Extended headers, and the root folder.
    if (type != 'x' && type != 'g' && (type != '5' || !name.empty())) {
      const bool plain =
          (type == '0' || type == '\0') && field(345, 155).empty() &&
          (!field(0, 100).starts_with('.') || field(0, 100).starts_with("./"));
      ABSL_RETURN_IF_ERROR(CheckName(plain ? name : ""));
      files[std::string(name)] = rest.substr(kBlock, size);
    }
    rest.remove_prefix(std::min(
        rest.size(), kBlock + ((size + kBlock - 1) / kBlock * kBlock)));
  }
  return files;
}

absl::StatusOr<Files> PullFiles(Repository& repository,
                                const std::string& version) {
  ABSL_ASSIGN_OR_RETURN(Manifest manifest, repository.ManifestOf(version));
  // Builders wrap even one image in an index. Files are the same everywhere.
  if (const auto platforms = manifest.Platforms(); !platforms.empty()) {
    ABSL_ASSIGN_OR_RETURN(manifest,
                          repository.ManifestOf(platforms.front().second));
  }
  const json::Array& layers = json::ArrayAt(manifest.body, {"layers"});
  if (layers.size() > kMaxLayers)
    return absl::OutOfRangeError("it has more than 32 layers");
  Files files;
  size_t bytes = 0;
  for (const json::Value& layer : layers) {
    ABSL_ASSIGN_OR_RETURN(
        std::string blob,
        repository.Blob(std::string(json::StringAt(layer, {"digest"}))));
    const std::string title(json::StringAt(
        layer, {"annotations", "org.opencontainers.image.title"}));
    Files more;
    if (title.empty()) {
      ABSL_ASSIGN_OR_RETURN(more, Unpack(std::move(blob)));
    } else {
      ABSL_RETURN_IF_ERROR(CheckName(title));
      more[title] = std::move(blob);
    }
    for (auto& [name, content] : more) {
      bytes += content.size();
      files[name] = std::move(content);
    }
    if (bytes > kMaxFileBytes) return TooLarge();
  }
  if (files.empty()) return absl::FailedPreconditionError("it holds no file");
  return files;
}

}  // namespace trimtab::oci
