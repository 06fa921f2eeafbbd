#include "libs/store/object.h"

#include <zdict.h>
#include <zstd.h>

#include <algorithm>
#include <boost/hash2/xxhash.hpp>

#include "absl/log/check.h"
#include "absl/status/status_macros.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "libs/json/scan.h"

namespace trimtab::store {
namespace {

constexpr int kLevel = 1;
constexpr size_t kSamples = 16;
constexpr size_t kMaxSampleBytes = 16384;
constexpr int kMeasuredObjects = 32;

template <typename T, size_t (*kFree)(T*)>
struct Free {
  void operator()(T* pointer) const { kFree(pointer); }
};
template <typename T, size_t (*kFree)(T*)>
using Owned = std::unique_ptr<T, Free<T, kFree>>;

// Half of the samples are the content; the rest tell zstd which symbols are
// common, which spares it building tables for each object.
std::string MakeDictionary(const std::vector<std::string>& samples) {
  std::string content;
  std::string others;
  std::vector<size_t> sizes;
  for (size_t i = 0; i < samples.size(); ++i) {
    (i % 2 == 0 ? content : others) += samples[i];
    if (i % 2 != 0) sizes.push_back(samples[i].size());
  }
  std::string dictionary(content.size() + 1024, '\0');
  const size_t size = ZDICT_finalizeDictionary(
      dictionary.data(), dictionary.size(), content.data(), content.size(),
      others.data(), sizes.data(), sizes.size(), {.compressionLevel = kLevel});
  // Bare content is a dictionary too.
  return ZDICT_isError(size) ? content : dictionary.substr(0, size);
}

}  // namespace

// Lives as long as any object that was compressed against it.
class Dictionary {
 public:
  explicit Dictionary(std::string_view samples)
      : decoder_(ZSTD_createDDict(samples.data(), samples.size())) {}

  const ZSTD_DDict* decoder() const { return decoder_.get(); }

 private:
  Owned<ZSTD_DDict, ZSTD_freeDDict> decoder_;
};

struct Packer::Encoder {
  explicit Encoder(std::string_view samples)
      : tables(ZSTD_createCDict(samples.data(), samples.size(), kLevel)),
        dictionary(std::make_shared<Dictionary>(samples)),
        bytes(samples.size() + 32768) {}

  Owned<ZSTD_CDict, ZSTD_freeCDict> tables;
  std::shared_ptr<const Dictionary> dictionary;
  size_t bytes;  // What a dictionary costs to keep.
};

std::string KeyOf(std::string_view ns, std::string_view name) {
  return absl::StrCat(ns, "/", name);
}

absl::StatusOr<Header> Header::Scan(std::string_view text) {
  ABSL_ASSIGN_OR_RETURN(const json::Members metadata,
                        json::ScanMember(text, "metadata"));
  if (metadata.empty())
    return absl::InvalidArgumentError("an object with no metadata");
  Header header{.text = text,
                .ns = std::string(metadata.FindString("namespace")),
                .name = json::ScalarText(metadata.Find("name")),
                .uid = metadata.FindString("uid"),
                .resource_version = metadata.FindString("resourceVersion")};
  if (!absl::SimpleAtoi(header.resource_version, &header.revision)) {
    header.revision = 0;
  }
  if (const auto labels = metadata.Find("labels"); labels.starts_with('{')) {
    ABSL_ASSIGN_OR_RETURN(const json::Members all, json::ScanObject(labels));
    for (const json::Member& label : all) {
      absl::StrAppend(&header.labels, label.name, "=",
                      json::ScalarText(label.value), ",");
    }
  }
  return header;
}

uint64_t Header::Fingerprint() const {
  boost::hash2::xxhash_64 hash;
  hash.update(text.data(), text.size());
  return hash.result();
}

Object::Object(const Header& header, std::string_view packed,
               std::shared_ptr<const Dictionary> dictionary)
    : dictionary_(std::move(dictionary)),
      revision_(header.revision),
      fingerprint_(header.Fingerprint()),
      slash_(header.ns.size()),
      key_end_(slash_ + 1 + header.name.size()),
      uid_end_(key_end_ + header.uid.size()),
      labels_end_(uid_end_ + header.labels.size()),
      end_(labels_end_ + packed.size()),
      text_size_(header.text.size()) {
  data_ = std::make_unique_for_overwrite<char[]>(end_);
  char* next = data_.get();
  for (const std::string_view part :
       {std::string_view(header.ns), std::string_view("/"),
        std::string_view(header.name), header.uid,
        std::string_view(header.labels), packed}) {
    next = std::ranges::copy(part, next).out;
  }
}

std::string Object::Text() const {
  const std::string_view packed = Part(labels_end_, end_);
  if (dictionary_ == nullptr) return std::string(packed);
  thread_local const Owned<ZSTD_DCtx, ZSTD_freeDCtx> context(ZSTD_createDCtx());
  std::string text(text_size_, '\0');
  CHECK_EQ(ZSTD_decompress_usingDDict(context.get(), text.data(), text.size(),
                                      packed.data(), packed.size(),
                                      dictionary_->decoder()),
           text.size());
  return text;
}

Packer::Packer() = default;
Packer::~Packer() = default;

ObjectPtr Packer::Pack(const Header& header) {
  const std::string_view text = header.text;
  if (encoder_ == nullptr) {
    Observe(text, text.size());
    return std::make_shared<Object>(header, text, nullptr);
  }
  thread_local const Owned<ZSTD_CCtx, ZSTD_freeCCtx> context(ZSTD_createCCtx());
  const size_t bound = ZSTD_compressBound(text.size());
  const auto packed = std::make_unique_for_overwrite<char[]>(bound);
  const size_t size =
      ZSTD_compress_usingCDict(context.get(), packed.get(), bound, text.data(),
                               text.size(), encoder_->tables.get());
  CHECK(!ZSTD_isError(size)) << ZSTD_getErrorName(size);
  auto object = std::make_shared<Object>(
      header, std::string_view(packed.get(), size), encoder_->dictionary);
  Observe(text, size);
  return object;
}

// A dictionary is made once doing without it has wasted more than it costs.
void Packer::Observe(std::string_view text, size_t packed_size) {
  const auto size = static_cast<double>(text.size());
  const auto packed = static_cast<double>(packed_size);
  if (encoder_ != nullptr && measured_ < kMeasuredObjects) {
    ++measured_;
    measured_text_ += size;
    measured_packed_ += packed;
    return;
  }
  const double cost =
      encoder_ == nullptr ? 32768 : 2 * static_cast<double>(encoder_->bytes);
  if (wasted_bytes_ < cost) {
    const double expected =
        encoder_ == nullptr ? 0 : 1.25 * measured_packed_ / measured_text_;
    wasted_bytes_ = std::max(0.0, wasted_bytes_ + packed - size * expected);
    return;
  }
  samples_.emplace_back(text.substr(0, kMaxSampleBytes));
  if (samples_.size() < kSamples) return;
  encoder_ =
      std::make_unique<Encoder>(MakeDictionary(std::exchange(samples_, {})));
  measured_ = 0;
  measured_text_ = measured_packed_ = wasted_bytes_ = 0;
}

}  // namespace trimtab::store
