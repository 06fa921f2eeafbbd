#include "services/federation/version_store.h"

#include "absl/status/status_macros.h"
#include "libs/engine/writer.h"
#include "libs/os/wait.h"

namespace trimtab::federation {
namespace {

using Write = cluster::api::Write;

constexpr int kMaxTries = 64;

engine::View::Options ViewOf(bool cluster_scoped) {
  engine::View::Options options{.on_change = [](const auto&) {},
                                .on_health = [] {}};
  const engine::Kind kind = RecordKind(cluster_scoped);
  *options.request.mutable_query()->mutable_kind() =
      cluster::MakeKind(kind.api_version, kind.kind);
  options.request.set_pace_milliseconds(100);
  return options;
}

}  // namespace

// One call's reads and writes of one record.
class VersionStore::Transaction {
 public:
  Transaction(VersionStore& store, const Access& access,
              const v1::Object& object)
      : id_(RecordId(object)),
        view_(id_.ns.empty() ? store.cluster_scoped_ : store.namespaced_),
        cached_(access.cached && view_.health().ok()),
        writer_(access.hub, spec_, always_, access.stop) {}

  // Null if there is none. Only the first read may come from the cache.
  absl::StatusOr<json::Value> Read() {
    if (!std::exchange(cached_, false))
      return writer_.Read(RecordKind(id_.ns.empty()), id_);
    const store::ObjectPtr held = view_.Find(store::KeyOf(id_.ns, id_.name));
    return held == nullptr ? json::Value() : json::Parse(held->Text());
  }

  // Sends what `plan` makes of the stored record, if anything, until no other
  // writer has come between.
  absl::Status Change(
      absl::FunctionRef<std::optional<engine::Order>(const json::Value&)>
          plan) {
    for (int tries = 1;; ++tries) {
      ABSL_ASSIGN_OR_RETURN(const json::Value stored, Read());
      std::optional<engine::Order> order = plan(stored);
      if (!order) return absl::OkStatus();
      order->view = &view_;
      absl::Status status = writer_.Send(*order).status();
      if ((!absl::IsAborted(status) && !absl::IsAlreadyExists(status)) ||
          tries == kMaxTries ||
          !os::Sleep(writer_.stop(), os::Backoff(tries, absl::Milliseconds(1),
                                                 absl::Milliseconds(100)))) {
        return status;
      }
    }
  }

 private:
  const engine::Spec spec_{.name = "federation"};
  const std::function<bool()> always_ = [] { return true; };
  const engine::ObjectId id_;
  engine::View& view_;
  bool cached_;
  engine::Writer writer_;
};

VersionStore::VersionStore(cluster::Cluster& hub)
    : namespaced_(hub, ViewOf(false)), cluster_scoped_(hub, ViewOf(true)) {
  namespaced_.Start();
  cluster_scoped_.Start();
}

absl::Status VersionStore::health() const {
  ABSL_RETURN_IF_ERROR(namespaced_.health());
  return cluster_scoped_.health();
}

absl::StatusOr<v1::GetResponse> VersionStore::Get(
    const Access& access, const v1::GetRequest& request) {
  ABSL_RETURN_IF_ERROR(Check(request.object()));
  ABSL_ASSIGN_OR_RETURN(const json::Value stored,
                        Transaction(*this, access, request.object()).Read());
  v1::Record record = ReadRecord(stored);
  v1::GetResponse response;
  if (Applies(record, request))
    response.mutable_versions()->Swap(record.mutable_versions());
  return response;
}

absl::StatusOr<v1::UpdateResponse> VersionStore::Update(
    const Access& access, const v1::UpdateRequest& request) {
  ABSL_RETURN_IF_ERROR(Check(request));
  v1::UpdateResponse response;
  const auto plan =
      [&](const json::Value& stored) -> std::optional<engine::Order> {
    const v1::Record before = ReadRecord(stored);
    const v1::Record after = Merge(before, request);
    *response.mutable_versions() = after.versions();
    // A restore takes the owner reference away.
    response.set_changed(
        after.SerializeAsString() != before.SerializeAsString() ||
        json::ArrayAt(stored, {"metadata", "ownerReferences"}).empty());
    if (!response.changed()) return std::nullopt;
    return stored.is_null()
               ? engine::Order::Create(WriteRecord(after), Write::VERB_CREATE,
                                       nullptr)
               : engine::Order::On(stored, Write::VERB_MERGE_PATCH,
                                   WriteRecord(after), nullptr, "update");
  };
  ABSL_RETURN_IF_ERROR(
      Transaction(*this, access, request.object()).Change(plan));
  return response;
}

absl::StatusOr<v1::DeleteResponse> VersionStore::Delete(
    const Access& access, const v1::DeleteRequest& request) {
  ABSL_RETURN_IF_ERROR(Check(request.object()));
  const auto plan =
      [&](const json::Value& stored) -> std::optional<engine::Order> {
    if (stored.is_null() || !IsOf(ReadRecord(stored), request.object()))
      return std::nullopt;
    return engine::Order::On(stored, Write::VERB_DELETE, nullptr, nullptr,
                             "delete");
  };
  ABSL_RETURN_IF_ERROR(
      Transaction(*this, access, request.object()).Change(plan));
  return v1::DeleteResponse();
}

absl::StatusOr<bool> VersionStore::IsOrphaned(const Access& access,
                                              const v1::Object& object) {
  ABSL_ASSIGN_OR_RETURN(const json::Value stored,
                        Transaction(*this, access, object).Read());
  return IsOf(ReadRecord(stored), object) &&
         json::ArrayAt(stored, {"metadata", "ownerReferences"}).empty();
}

}  // namespace trimtab::federation
