#pragma once

#include <memory>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "libs/cluster/direct.h"
#include "libs/engine/spec.h"
#include "libs/json/json.h"
#include "libs/serving/flags.h"

namespace trimtab::cli {

struct SessionOptions {
  void AddTo(serving::Flags& flags);

  kube::ConfigFlags kubectl;
  std::string suite_namespace = "trimtab-system";
  std::string output = "text";
};

// Messages come from reconcilers and tenants; they must not steer the terminal.
std::string Printable(std::string text);

// The cluster of the user's kubeconfig, with the user's own rights.
class Session {
 public:
  static absl::StatusOr<std::unique_ptr<Session>> Open(
      const SessionOptions& options);

  // The object that "KIND/NAME" means to kubectl.
  absl::StatusOr<json::Value> Find(const std::string& reference);
  absl::StatusOr<json::Value> Get(const engine::Kind& kind,
                                  const std::string& ns,
                                  const std::string& name);
  // `ns` is ignored for a cluster-scoped kind.
  absl::StatusOr<std::vector<json::Value>> List(
      const engine::Kind& kind, const std::string& ns,
      const std::string& selector = "");
  absl::StatusOr<std::vector<json::Value>> Controllers();

  // Lands on that very object or not at all.
  absl::Status Write(const json::Value& object, cluster::api::Write::Verb verb,
                     const json::Value& body);
  // The same for a merge patch.
  absl::Status Patch(const json::Value& object, const json::Value& patch);

  // Writes the whole object. If it has a UID, the write lands on that very
  // object.
  absl::Status Send(cluster::api::Write::Verb verb, const json::Value& object);
  // Succeeds if it has gone already.
  absl::Status Remove(const json::Value& object);

  // Takes Trimtab's finalizers off that very version of it, and returns them.
  absl::StatusOr<json::Array> Unfinalize(const json::Value& object,
                                         bool dry_run = false);

  // Prints `report` as JSON, or else what `to_text` makes of it.
  void Print(const json::Value& report,
             std::string (*to_text)(const json::Value&)) const;

  const SessionOptions& options() const { return options_; }
  kube::Client& client() { return client_; }
  cluster::DirectCluster& cluster() { return cluster_; }

 private:
  Session(SessionOptions options, kube::Config config)
      : options_(std::move(options)),
        client_(std::move(config)),
        cluster_(client_, {}) {}

  const SessionOptions options_;
  kube::Client client_;
  cluster::DirectCluster cluster_;
};

}  // namespace trimtab::cli
