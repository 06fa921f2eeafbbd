#include "integration_tests/rig/registry.h"

#include "absl/log/check.h"
#include "integration_tests/rig/built_in.h"
#include "libs/pki/digest.h"

namespace trimtab::rig {
namespace {

std::string Store() { return "http://" + AddressOf("crane"); }

}  // namespace

Registry::Registry(const Corner& corner, std::string name)
    : corner_(corner), name_(std::move(name)) {
  if (!TheFolder().Find("crane").Running()) {
    CHECK_OK(TheFolder().Start("crane", {{"crane", "registry", "serve",
                                          "--address", AddressOf("crane")}}));
    CHECK_OK(TheFolder().Await("crane", [] {
      return Http("GET", Store() + "/v2/").ok()
                 ? absl::OkStatus()
                 : absl::UnavailableError("it does not answer");
    }));
  }
  url_ = absl::StrCat(
      Serve("registry_front", {AddressOf("registry_other"), Store()}), "/",
      name_);
  corner.Apply(absl::StrCat("{kind: ImageRegistry, metadata: {name: ", name_,
                            "}, spec: {requestsPerSecond: 1000, host: ", host(),
                            ", url: '", url_, "'}}"));
}

std::string Registry::other_url() const {
  return "http://" + AddressOf("registry_other");
}

void Registry::Behave(const std::string& yaml) const {
  CHECK(Http("POST", url_ + "/control", json::Serialize(corner_.Yaml(yaml)))
            .ok());
}

std::vector<std::string> Registry::Requests() const {
  return json::StringsAt(
      json::Parse(Http("GET", url_ + "/control").body).value(), {});
}

std::string Registry::PutManifest(const std::string& tag,
                                  const std::string& yaml) const {
  json::Value manifest = corner_.Yaml(yaml);
  const std::string type = absl::StrCat(
      "application/vnd.oci.image.",
      json::At(manifest, {"manifests"}).is_array() ? "index" : "manifest",
      ".v1+json");
  json::MergePatch(manifest, {{"schemaVersion", 2}, {"mediaType", type}});
  const std::string text = json::Serialize(manifest);
  std::string digest = "sha256:" + pki::Sha256(text);
  const web::Response response =
      Http("PUT",
           absl::StrCat(Store(), "/v2/", name_, "/app/manifests/",
                        tag.empty() ? digest : tag),
           text, type);
  CHECK(response.ok()) << response.body;
  return digest;
}

std::string Registry::PutImage(const std::string& tag,
                               const std::string& mark) const {
  return PutManifest(tag, "{layers: [], annotations: {mark: '" + mark + "'}}");
}

std::string Registry::PutBlob(const std::string& content) const {
  std::string digest = "sha256:" + pki::Sha256(content);
  CHECK(Http("POST",
             absl::StrCat(Store(), "/v2/", name_,
                          "/app/blobs/uploads/?digest=", digest),
             content, "application/octet-stream")
            .ok());
  return digest;
}

}  // namespace trimtab::rig
