#pragma once

#include <optional>
#include <stop_token>
#include <string>
#include <vector>

#include "libs/oci/login.h"
#include "libs/web/client.h"

namespace trimtab::oci {

struct Registry {
  std::string url;  // What comes before "/v2/".
  web::Site site;
};

struct Manifest {
  // Of an index, such as "linux/arm64/v8", each with its manifest's digest.
  std::vector<std::pair<std::string, std::string>> Platforms() const;

  std::string digest;  // Of the bytes that came.
  json::Value body;
};

// Reads one repository, by the OCI distribution specification. It answers Basic
// and Bearer challenges, and keeps its token. A missing thing is NotFound.
class Repository {
 public:
  Repository(web::Client& client, Registry registry, const Reference& image,
             std::optional<Login> login, std::stop_token stop);

  const Registry& registry() const { return registry_; }

  // By HEAD, which registries do not count as a pull. Empty if it does not say.
  absl::StatusOr<std::string> DigestOf(const std::string& version);
  // These two check the content against a digest that is asked for.
  absl::StatusOr<Manifest> ManifestOf(const std::string& version);
  absl::StatusOr<std::string> Blob(const std::string& digest);

  // Fails if there are more than `most`.
  absl::StatusOr<std::vector<std::string>> Tags(size_t most);

  // `type` and `digest` of what cosign, Sigstore or Notation has attached, in
  // order. Nothing is verified.
  absl::StatusOr<json::Array> Signatures(const std::string& digest);

 private:
  absl::StatusOr<web::Response> Send(const std::string& url,
                                     const char* method = "GET");
  absl::Status Answer(const std::string& challenge);
  // The list `member` of every page, up to the first page that takes it past
  // `most`.
  absl::StatusOr<json::Array> Pages(std::string url, std::string_view member,
                                    size_t most);

  web::Client& client_;
  const Registry registry_;
  const std::string path_;
  const std::string base_;
  const std::optional<Login> login_;
  const std::stop_token stop_;
  web::Headers credentials_;
};

}  // namespace trimtab::oci
