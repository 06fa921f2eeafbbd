#include "services/orchestrator/images/image_streams.h"

#include "absl/status/status_macros.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/time/clock.h"
#include "libs/engine/problem.h"
#include "libs/engine/status.h"
#include "services/orchestrator/checked_kind.h"
#include "services/orchestrator/images/importer.h"
#include "services/orchestrator/images/registries.h"
#include "services/orchestrator/images/stream_tag.h"
#include "services/orchestrator/images/triggers.h"
#include "services/orchestrator/memory.h"
#include "services/orchestrator/memos.h"
#include "services/orchestrator/tenant_kind.h"

namespace trimtab::orchestrator::images {
namespace {

using engine::Kind;

struct Tag {
  Wish wish;
  bool unresolved = false;  // The name is passed on as it is.
  std::string build;
};

// One pass over one stream.
class StreamPass {
 public:
  StreamPass(const v1::ReconcileRequest& request, json::Value stream)
      : stream_(std::move(stream)),
        spec_(json::At(stream_.object(), {"spec"})),
        memory_(stream_, {"tags", "listed"}),
        asker_(request, reply_) {}

  v1::ReconcileResponse Run(web::Client& client, Memos<Findings>& memos,
                            const std::stop_token& stop) && {
    std::vector<json::Value> registries = asker_.All(OwnKind(kRegistryKind));
    std::vector<oci::Login> logins = Logins();
    const std::vector<json::Value> workloads = Workloads();
    if (!asker_.complete()) return std::move(reply_);

    Importer importer(client, stream_.id().ns, std::move(registries),
                      std::move(logins), memos.Get(stream_.uid()), stop);
    for (const auto& [name, tag] : Wanted(importer))
      Import(importer, name, tag);
    // Images go first, if the pass has no time for all.
    for (json::Value& tag : shown_) Sign(importer, tag);
    engine::RequeueAfter(reply_, importer.wait());
    memos.Put(stream_.uid(), std::move(importer).findings());

    state_["tags"] = std::move(remembered_);
    memory_.Save(reply_, std::move(state_),
                 {{"tags", std::move(shown_)}, {"pushed", pushes_}});
    if (!pushes_.empty() &&
        json::At(stream_.object(),
                 {"metadata", "annotations", kPushedAnnotation})
            .is_null()) {
      engine::Annotate(*reply_.mutable_patches(), stream_.object(),
                       kPushedAnnotation,
                       json::Value(json::Serialize(pushes_)));
    }
    Tell(Trigger(workloads));
    // A workload that cannot be patched must not hide the tags from others.
    reply_.set_provisional(true);
    return std::move(reply_);
  }

 private:
  std::vector<oci::Login> Logins() {
    std::vector<oci::Login> all;
    for (const std::string& name : json::StringsAt(spec_, {"pullSecrets"})) {
      const std::vector<oci::Login> logins =
          oci::LoginsIn(asker_.One({"v1", "Secret"}, name));
      if (logins.empty())
        errors_.push_back("the Secret " + name +
                          " is missing, or is no pull Secret");
      all.insert(all.end(), logins.begin(), logins.end());
    }
    return all;
  }

  std::vector<json::Value> Workloads() {
    std::vector<json::Value> all;
    if (!json::At(spec_, {"serviceAccountName"}).is_string()) return all;
    std::set<std::string> namespaces = {stream_.id().ns};
    for (std::string& ns : json::StringsAt(spec_, {"triggerNamespaces"})) {
      // One that goes takes the account's rights there along.
      const json::Value it = asker_.One({"v1", "Namespace"}, ns);
      if (it.is_object() && !engine::IsDeleting(it))
        namespaces.insert(std::move(ns));
    }
    for (const std::string& ns : namespaces) {
      for (const Kind& kind : {Kind{"apps/v1", "Deployment"},
                               {"apps/v1", "DaemonSet"},
                               {"apps/v1", "StatefulSet"},
                               {"batch/v1", "CronJob"}}) {
        for (json::Value& each :
             asker_.Mentioning(kind, ns, kTriggersAnnotation))
          all.push_back(std::move(each));
      }
    }
    return all;
  }

  // A later source of a tag goes before an earlier one.
  std::map<std::string, Tag> Wanted(Importer& importer) {
    std::map<std::string, Tag> tags;
    if (const std::string whole(
            json::StringAt(spec_, {"dockerImageRepository"}));
        !whole.empty()) {
      json::Value listed = json::At(memory_.recalled(), {"listed"});
      if (json::StringAt(listed, {"repository"}) != whole) {
        const Finding& finding = importer.Tags(whole);
        if (Check(finding, whole))
          listed = {{"repository", whole}, {"tags", finding.answer}};
      }
      for (const std::string& tag : json::StringsAt(listed, {"tags"}))
        tags[tag].wish.image =
            absl::StrCat(json::StringAt(listed, {"repository"}), ":", tag);
      if (!listed.is_null()) state_["listed"] = std::move(listed);
    }
    pushes_ = PushesOf(stream_.object());
    const std::string_view output = json::StringAt(spec_, {"outputRepository"});
    for (const auto& [name, push] : pushes_) {
      // Whoever may patch the stream can write this, so it names no repository.
      const std::string_view digest = json::StringAt(push, {"image"});
      if (output.empty() || !oci::IsTag(name) || !oci::IsDigest(digest))
        continue;
      tags[name] = {
          .wish = {.image = absl::StrCat(output, "@", digest)},
          .build = engine::Shorten(json::StringAt(push, {"build"}), 63)};
    }
    for (const json::Value& each : json::ArrayAt(spec_, {"tags"})) {
      Tag tag{
          .wish = {.image = std::string(json::StringAt(each, {"from", "name"})),
                   .platform = std::string(
                       json::StringAt(each, {"importPolicy", "platform"})),
                   .generation = json::IntAt(each, {"generation"})},
          .unresolved = json::BoolAt(each, {"reference"})};
      // What a digest names cannot change.
      if (json::BoolAt(each, {"importPolicy", "scheduled"}) &&
          !absl::StrContains(tag.wish.image, '@'))
        tag.wish.interval = absl::Seconds(
            json::IntAt(each, {"importPolicy", "intervalSeconds"}, 900));
      tags[std::string(json::StringAt(each, {"name"}))] = std::move(tag);
    }
    return tags;
  }

  // Whether it has an answer. Notes why not.
  bool Check(const Finding& finding, std::string_view what) {
    if (!finding.error.ok())
      errors_.push_back(absl::StrCat(what, ": ", finding.error.message()));
    importing_ |= finding.error.ok() && finding.answer.is_null();
    return finding.error.ok() && !finding.answer.is_null();
  }

  const json::Value& ShownBefore(std::string_view tag) const {
    return EntryOf(json::ArrayAt(stream_.object(), {"status", "tags"}), "tag",
                   tag);
  }

  static void Prepend(json::Array& history, const json::Value& item) {
    const json::Path path = {"dockerImageReference"};
    if (item.is_object() &&
        (history.empty() || json::At(history[0], path) != json::At(item, path)))
      history.insert(history.begin(), item);
  }

  void Import(Importer& importer, const std::string& name, const Tag& tag) {
    const json::Value& before =
        EntryOf(json::ArrayAt(memory_.recalled(), {"tags"}), "tag", name);
    json::Array history = json::ArrayAt(ShownBefore(name), {"items"});
    if (const json::Array& items = json::ArrayAt(before, {"items"});
        !items.empty())
      Prepend(history, items[0]);
    std::string source(json::StringAt(before, {"source"}));
    const bool current = !history.empty() && source == tag.wish.Source();

    json::Object entry = {{"tag", name}};
    if (tag.unresolved) {
      source = "reference " + tag.wish.image;
      Prepend(history, {{"dockerImageReference", tag.wish.image},
                        {"created", engine::Timestamp(absl::Now())}});
    } else if (!current || tag.wish.interval != absl::InfiniteDuration()) {
      const Finding& finding =
          importer.Image(name, tag.wish, current ? history[0] : json::Value());
      // A restart asks again, which is no news.
      if ((!current || !finding.answer.is_null() || !finding.error.ok()) &&
          Check(finding, tag.wish.image)) {
        source = tag.wish.Source();
        json::Value item = finding.answer;
        if (!tag.build.empty()) json::Ensure(item, {"build"}) = tag.build;
        Prepend(history, item);
        // An index may change around the platform's image.
        if (const json::Value& index = json::At(item, {"index"});
            index.is_string())
          json::Ensure(history[0], {"index"}) = index;
      }
      if (!finding.error.ok()) entry["error"] = finding.error.message();
    }
    history.resize(std::min<size_t>(history.size(),
                                    json::IntAt(spec_, {"historyLimit"}, 10)));
    if (!history.empty()) {
      newest_[name] = json::StringAt(history[0], {"dockerImageReference"});
      json::Value item = history[0];
      json::Erase(item, {"signatures"});
      remembered_.push_back(
          {{"tag", name}, {"source", source}, {"items", json::Array(1, item)}});
      entry["source"] = source;
    }
    entry["items"] = std::move(history);
    shown_.push_back(std::move(entry));
  }

  // A failure keeps the list as it was, and holds nothing up.
  void Sign(Importer& importer, json::Value& tag) const {
    const json::Array& items = json::ArrayAt(tag, {"items"});
    if (items.empty() || json::StringAt(items[0], {"image"}).empty()) return;
    const Finding& finding = importer.Signatures(
        std::string(json::StringAt(items[0], {"dockerImageReference"})));
    if (!finding.answer.is_null())
      json::Ensure(json::Ensure(tag, {"items"}).get_array()[0],
                   {"signatures"}) = finding.answer;
  }

  // Returns what is wrong with the others.
  std::vector<std::string> Trigger(const std::vector<json::Value>& workloads) {
    std::vector<std::string> faults;
    for (const json::Value& workload : workloads) {
      const absl::StatusOr<json::Value> patch =
          PlanTriggers(workload, stream_.id(), newest_);
      if (!patch.ok()) {
        faults.push_back(absl::StrCat(engine::ObjectId::Of(workload).ToString(),
                                      ": ", patch.status().message()));
      } else if (!patch->is_null()) {
        engine::AddPatch(*reply_.mutable_patches(), workload, *patch);
      }
    }
    std::ranges::sort(faults);
    return faults;
  }

  void Tell(const std::vector<std::string>& faults) {
    if (!errors_.empty()) {
      engine::AddCondition(reply_, "Ready", false, "ImportFailed",
                           engine::Summarize(errors_));
    } else if (importing_) {
      engine::AddCondition(reply_, "Ready", false, "Importing",
                           "Some tags are still to be imported.");
    } else if (!faults.empty()) {
      engine::AddCondition(reply_, "Ready", false, "InvalidTrigger",
                           engine::Summarize(faults));
    } else {
      engine::AddCondition(
          reply_, "Ready", true, "Imported",
          json::At(spec_, {"serviceAccountName"}).is_string()
              ? "Every tag is imported, and workloads follow them."
              : "Every tag is imported. It names no account, so it updates no "
                "workload.");
    }
  }

  const engine::Parent stream_;
  const json::Value& spec_;
  const Memory memory_;
  v1::ReconcileResponse reply_;
  Asker asker_;
  json::Object state_;
  json::Object pushes_;
  json::Array remembered_;  // Each tag with only its newest item.
  json::Array shown_;
  std::map<std::string, std::string> newest_;
  std::vector<std::string> errors_;
  bool importing_ = false;
};

class ImageStreams : public TenantKind {
 public:
  explicit ImageStreams(const Context& context)
      : TenantKind(context, kName, "ImageStream",
                   R"({"serviceAccountName":"trimtab-policy-probe"})") {}

  engine::Spec MakeSpec() override {
    engine::Spec spec = base();
    spec.finalizes = [](const json::Value&) { return false; };
    spec.related = {{OwnKind(kRegistryKind)}, {{"v1", "Namespace"}}};
    spec.allowed_namespaces = {"*"};
    // They mostly wait for registries.
    spec.workers = 32;
    return spec;
  }

  absl::StatusOr<v1::ReconcileResponse> Reconcile(
      const v1::ReconcileRequest& request,
      const std::stop_token& stop) override {
    ABSL_ASSIGN_OR_RETURN(json::Value stream, json::Parse(request.parent()));
    return StreamPass(request, std::move(stream)).Run(client_, memos_, stop);
  }

 private:
  bool IsSettled(const engine::Parent& stream) const override {
    return json::At(stream.object(), {"spec", "serviceAccountName"}).is_null();
  }

  web::Client client_;
  Memos<Findings> memos_;
};

}  // namespace

Parts Make(const Context& context) {
  return {std::make_shared<ImageStreams>(context),
          MakeCheckedKind(context, kName, "image-registries", kRegistryKind,
                          CheckRegistry)};
}

}  // namespace trimtab::orchestrator::images
