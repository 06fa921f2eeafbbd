#pragma once

#include <functional>
#include <span>
#include <stop_token>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "libs/cluster/cluster.h"
#include "libs/engine/view.h"

namespace trimtab::engine {

// One write, and the view that must show its result.
struct Order {
  // A write to `live`, which lands on that very version or not at all.
  static Order On(const json::Value& live, cluster::api::Write::Verb verb,
                  const json::Value& body, View* view, std::string_view action);
  // A write that makes `object`, and fails if its name is taken.
  static Order Create(const json::Value& object, cluster::api::Write::Verb verb,
                      View* view);

  Order As(kube::ServiceAccount actor) && {
    account = std::move(actor);
    return std::move(*this);
  }

  cluster::api::Write write;
  View* view = nullptr;          // Optional.
  std::string action;            // Such as "update Deployment shop/web".
  kube::ServiceAccount account;  // Empty for the controller's.
};

// Every page of a list, parsed.
absl::StatusOr<std::vector<json::Value>> ReadObjects(
    cluster::Cluster& cluster, const cluster::api::ListRequest& request,
    const std::stop_token& stop);

// Does the reads and writes of one pass, as the controller's account.
class Writer {
 public:
  Writer(cluster::Cluster& cluster, const Spec& spec,
         const std::function<bool()>& leading, std::stop_token stop)
      : cluster_(cluster),
        spec_(spec),
        leading_(leading),
        stop_(std::move(stop)) {}

  // For each order, the object as stored (empty if it has gone), or an error
  // that names the action. One that lost a race is Aborted.
  std::vector<absl::StatusOr<std::string>> Send(std::span<const Order> orders);
  absl::StatusOr<std::string> Send(const Order& order);
  // The first error among them.
  absl::Status SendAll(std::span<const Order> orders);

  // Has the gateway end the protection of the children that match.
  absl::Status Unprotect(const std::string& ns, const std::string& selector);

  // From the API server itself. Null if there is no such object.
  absl::StatusOr<json::Value> Read(const Kind& kind, const ObjectId& id,
                                   const kube::ServiceAccount& account = {});
  absl::StatusOr<std::vector<json::Value>> ReadAll(
      const Kind& kind, const std::string& ns, const std::string& selector,
      const kube::ServiceAccount& account = {});

  const std::stop_token& stop() const { return stop_; }
  // The actions that changed something, and the revisions that they made.
  const std::vector<std::string>& done() const { return done_; }
  const std::vector<uint64_t>& revisions() const { return revisions_; }

 private:
  absl::StatusOr<std::string> Absorb(const Order& order,
                                     cluster::api::WriteResult& result);

  cluster::Cluster& cluster_;
  const Spec& spec_;
  const std::function<bool()>& leading_;
  const std::stop_token stop_;
  std::vector<std::string> done_;
  std::vector<uint64_t> revisions_;
};

}  // namespace trimtab::engine
