#include "services/admission/publication.h"

#include "absl/status/status_macros.h"
#include "absl/strings/escaping.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/strip.h"
#include "libs/pki/digest.h"
#include "services/admission/controllers.h"

namespace trimtab::admission {

Publication::Publication(cluster::Cluster& gateway) {
  for (const bool mutating : {false, true}) {
    const engine::Kind kind = RegistrationKind(mutating);
    engine::View::Options options{
        .on_change = [](const engine::View::Change&) {}, .on_health = [] {}};
    cluster::api::Query& query = *options.request.mutable_query();
    *query.mutable_kind() = cluster::MakeKind(kind.api_version, kind.kind);
    query.set_label_selector(absl::StrCat(engine::kControllerLabel, " in (",
                                          kHooksController, ",",
                                          kOwnKindsController, ")"));
    (views_[mutating] =
         std::make_unique<engine::View>(gateway, std::move(options)))
        ->Start();
  }
}

Publication::~Publication() {
  for (const auto& view : views_) view->Stop();
}

absl::Status Publication::health() const {
  for (const auto& view : views_) ABSL_RETURN_IF_ERROR(view->health());
  return absl::OkStatus();
}

std::vector<std::string> Publication::Behind(const std::string& trust) const {
  const std::string wanted = absl::Base64Escape(trust);
  std::vector<std::string> hooks;
  for (const auto& view : views_) {
    for (const store::ObjectPtr& registration : view->InNamespace("")) {
      const auto bundles = json::ScalarsAt(
          registration->Text(), {"webhooks", "*", "clientConfig", "caBundle"});
      if (std::ranges::count(bundles, wanted) != std::ssize(bundles))
        hooks.emplace_back(absl::StripPrefix(registration->name(), "trimtab-"));
    }
  }
  return hooks;
}

bool Publication::HasToken(std::string_view hook,
                           std::string_view token) const {
  for (const auto& view : views_) {
    const store::ObjectPtr registration =
        view->Find(store::KeyOf("", absl::StrCat("trimtab-", hook)));
    if (registration == nullptr) continue;
    const json::Value object =
        json::Parse(registration->Text()).value_or(nullptr);
    const json::Array& webhooks = json::ArrayAt(object, {"webhooks"});
    if (webhooks.empty()) continue;
    const json::Value& client = json::At(webhooks[0], {"clientConfig"});
    const std::string path =
        absl::StrCat(json::StringAt(client, {"url"}),
                     json::StringAt(client, {"service", "path"}));
    if (!token.empty() && pki::SameSecret(token, std::string_view(path).substr(
                                                     path.rfind('/') + 1)))
      return true;
  }
  return false;
}

}  // namespace trimtab::admission
