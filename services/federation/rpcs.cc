#include "services/federation/rpcs.h"

#include <atomic>
#include <set>

#include "absl/status/status_macros.h"
#include "libs/cluster/remote.h"
#include "services/federation/record_stream.h"
#include "trimtab/federation/v1/versions.grpc.pb.h"

namespace trimtab::federation {
namespace {

using Call = grpc::CallbackServerContext;
using Reactor = grpc::ServerUnaryReactor;
using serving::Caller;

constexpr int kMaxBatch = 256;
constexpr int kBatchThreads = 16;

absl::Status CheckBatch(const auto&) { return absl::OkStatus(); }

absl::Status CheckBatch(const v1::BatchUpdateRequest& batch) {
  std::set<engine::ObjectId> seen;
  for (const v1::UpdateRequest& request : batch.requests()) {
    if (Check(request.object()).ok() &&
        !seen.insert(RecordId(request.object())).second)
      return absl::InvalidArgumentError("the batch has two updates for " +
                                        request.object().name());
  }
  return absl::OkStatus();
}

void Fill(v1::Result& result, const v1::GetResponse& response) {
  *result.mutable_versions() = response.versions();
}

void Fill(v1::Result& result, const v1::UpdateResponse& response) {
  *result.mutable_versions() = response.versions();
  result.set_changed(response.changed());
}

void Fill(v1::Result&, const v1::DeleteResponse&) {}

class Rpcs : public v1::VersionManager::CallbackService {
 public:
  explicit Rpcs(const Context& context)
      : context_(context), service_(context.service) {}

  Reactor* Get(Call* call, const v1::GetRequest* request,
               v1::GetResponse* response) override {
    return One(call, "Get", request, response);
  }
  Reactor* Update(Call* call, const v1::UpdateRequest* request,
                  v1::UpdateResponse* response) override {
    return One(call, "Update", request, response);
  }
  Reactor* Delete(Call* call, const v1::DeleteRequest* request,
                  v1::DeleteResponse* response) override {
    return One(call, "Delete", request, response);
  }
  Reactor* BatchGet(Call* call, const v1::BatchGetRequest* request,
                    v1::BatchGetResponse* response) override {
    return Batch(call, "BatchGet", request, response);
  }
  Reactor* BatchUpdate(Call* call, const v1::BatchUpdateRequest* request,
                       v1::BatchUpdateResponse* response) override {
    return Batch(call, "BatchUpdate", request, response);
  }
  Reactor* BatchDelete(Call* call, const v1::BatchDeleteRequest* request,
                       v1::BatchDeleteResponse* response) override {
    return Batch(call, "BatchDelete", request, response);
  }

  grpc::ServerWriteReactor<v1::WatchResponse>* Watch(
      Call* call, const v1::WatchRequest* request) override {
    return StartRecordStream(context_, serving::Dispatcher::TokenOf(*call),
                             *request);
  }

  Reactor* HasSynced(Call* call, const v1::HasSyncedRequest* request,
                     v1::HasSyncedResponse* response) override {
    return service_.dispatcher().Unary(
        call, "HasSynced", request, response,
        [this](const Caller& caller) -> absl::StatusOr<v1::HasSyncedResponse> {
          ABSL_RETURN_IF_ERROR(service_.reviews().Authorize(
              caller.account, RecordAccess("list", false, caller.account.ns)));
          v1::HasSyncedResponse answer;
          answer.set_synced(context_.versions.health().ok());
          return answer;
        });
  }

 private:
  // The caller's own token goes on to the gateway, so the API server judges it.
  std::unique_ptr<cluster::Cluster> HubAs(const Caller& caller) const {
    return cluster::ThroughGateway(context_.gateway,
                                   [token = caller.token] { return token; });
  }

  absl::StatusOr<v1::GetResponse> Do(const Caller& caller,
                                     const v1::GetRequest& request) {
    if (!request.allow_cached())
      return context_.versions.Get({*HubAs(caller), caller.stop}, request);
    ABSL_RETURN_IF_ERROR(Check(request.object()));
    const std::string& ns = request.object().namespace_();
    ABSL_RETURN_IF_ERROR(service_.reviews().Authorize(
        caller.account, RecordAccess("get", ns.empty(), ns)));
    return context_.versions.Get({context_.host.gateway(), caller.stop, true},
                                 request);
  }
  absl::StatusOr<v1::UpdateResponse> Do(const Caller& caller,
                                        const v1::UpdateRequest& request) {
    return context_.versions.Update({*HubAs(caller), caller.stop}, request);
  }
  absl::StatusOr<v1::DeleteResponse> Do(const Caller& caller,
                                        const v1::DeleteRequest& request) {
    return context_.versions.Delete({*HubAs(caller), caller.stop}, request);
  }

  template <typename Request, typename Response>
  Reactor* One(Call* call, const char* method, const Request* request,
               Response* response) {
    return service_.dispatcher().Unary(
        call, method, request, response,
        [this, request](const Caller& caller) { return Do(caller, *request); });
  }

  template <typename Request, typename Response>
  absl::StatusOr<Response> DoAll(const Caller& caller, const Request& batch) {
    const int size = batch.requests_size();
    if (size > kMaxBatch)
      return absl::InvalidArgumentError("a batch holds at most 256 requests");
    ABSL_RETURN_IF_ERROR(CheckBatch(batch));
    Response response;
    for (int i = 0; i < size; ++i) response.add_results();
    std::atomic<int> next = 0;
    const auto work = [&] {
      for (int i = next++; i < size; i = next++) {
        const auto answer = Do(caller, batch.requests(i));
        v1::Result& result = *response.mutable_results(i);
        result.set_code(answer.status().raw_code());
        result.set_message(answer.status().message());
        if (answer.ok()) Fill(result, *answer);
      }
    };
    std::vector<std::jthread> threads(std::min(size, kBatchThreads));
    for (std::jthread& thread : threads) thread = std::jthread(work);
    threads.clear();
    return response;
  }

  template <typename Request, typename Response>
  Reactor* Batch(Call* call, const char* method, const Request* request,
                 Response* response) {
    return service_.dispatcher().Unary(
        call, method, request, response, [this, request](const Caller& caller) {
          return DoAll<Request, Response>(caller, *request);
        });
  }

  const Context& context_;
  serving::Service& service_;
};

}  // namespace

absl::Status Serve(const Context& context,
                   const std::function<absl::Status()>& ready) {
  Rpcs rpcs(context);
  return context.service.Run(rpcs, ready);
}

}  // namespace trimtab::federation
