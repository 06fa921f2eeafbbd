// The sandbox that the tests of one program share, and the fixture that gives
// each test its own corner of it.
#pragma once

#include <gtest/gtest.h>

#include <memory>
#include <string>
#include <vector>

#include "integration_tests/rig/eventually.h"
#include "libs/cluster/cluster.h"
#include "libs/json/json.h"
#include "libs/sandbox/suite.h"

namespace trimtab::rig {

namespace api = cluster::api;

// Call it before anything else, from a global's initializer. Otherwise the
// services take their certificates from files.
bool UseTheCertificateService();

// Started on first use, with the chart, the test kinds and the Website kind,
// but with no service running.
sandbox::Suite& TheSuite();
const sandbox::Folder& TheFolder();
// With the administrator's rights, straight to the API server.
cluster::Cluster& Admin();

// Starts a replica with short periods, so that faults show soon.
void StartService(sandbox::Suite::Replica replica);
void Kill(const std::string& process);

// The same, and deletes its Lease, so that its successor need not wait.
void KillLeader(const std::string& service);

std::string AddressOf(const std::string& process);
// The sum of the samples on /metrics whose line starts with `prefix`.
double Metric(const std::string& process, const std::string& prefix);

// What the CLI prints or, if it fails, "exit CODE: " and all that it prints.
std::string TrimtabAsAdmin(std::vector<std::string> arguments);

// From TRIMTAB_SEED and TRIMTAB_FULL, which `./dev test` sets.
unsigned Seed();
bool FullRun();

// The kind of that name, among those that tests use.
api::Kind KindNamed(const std::string& kind);

// Adds one, or moves it to another group.
void NameKind(const std::string& kind, const std::string& api_version);

// One test's namespace in one cluster, with the administrator's rights. In
// YAML,
// "$N" stands for its name. A reference is "Kind/name", or
// "Kind/namespace/name" elsewhere.
class Corner {
 public:
  // Makes the namespace.
  Corner(cluster::Cluster& admin, std::string name);

  json::Value Yaml(const std::string& text) const;
  // Applies objects, whose apiVersion and namespace may be left out.
  void Apply(const std::string& yaml,
             const std::string& manager = "test") const;
  absl::Status TryApply(json::Value object,
                        const std::string& manager = "test") const;
  // As `kubectl create` and `kubectl patch` do, so not by server-side apply.
  void Create(const std::string& yaml) const;
  void Patch(const std::string& reference, const std::string& yaml,
             const std::string& subresource = "") const;
  void Delete(const std::string& reference) const;
  // Installs the CRD of a namespaced kind whose name starts with "Late".
  void Define(const std::string& kind) const;
  // Many at once, made by `make` from 0 to `count` - 1.
  void ApplyMany(int count, const std::function<json::Value(int)>& make) const;

  // Null if there is none.
  json::Value Get(const std::string& reference) const;
  bool Exists(const std::string& reference) const {
    return !Get(reference).is_null();
  }
  // The value at a JSON pointer, as text; empty if there is none.
  std::string Field(const std::string& reference,
                    const std::string& pointer) const;
  std::string Uid(const std::string& reference) const {
    return Field(reference, "/metadata/uid");
  }
  // "STATUS REASON: MESSAGE", or "stale" if it is not of the current
  // generation.
  std::string Condition(const std::string& reference,
                        const std::string& type) const;
  std::string Ready(const std::string& reference) const {
    return Condition(reference, "Ready");
  }
  // In this test's namespace.
  std::vector<json::Value> List(const std::string& kind,
                                const std::string& selector = "") const;
  std::vector<std::string> Names(const std::string& kind,
                                 const std::string& selector = "") const;

  // Makes the ServiceAccount NAME, in this test's namespace, or replaces its
  // rules. They hold in that namespace, or everywhere if `cluster_wide`.
  kube::ServiceAccount Grant(const std::string& name, const std::string& rules,
                             bool cluster_wide = false) const;
  std::string TokenOf(const kube::ServiceAccount& account) const;
  // The gateway at `address`, as seen by the holder of `token`.
  static std::unique_ptr<cluster::Cluster> Gateway(
      const std::string& token,
      const std::string& address = AddressOf("gateway"));

  api::Query QueryOf(const std::string& kind,
                     const std::string& selector = "") const;
  api::Write WriteOf(api::Write::Verb verb, const std::string& reference,
                     const std::string& yaml = "") const;
  static absl::StatusOr<std::string> Send(cluster::Cluster& cluster,
                                          const api::Write& write);

 protected:
  const std::string name_;

 private:
  api::Write WriteObject(api::Write::Verb verb, json::Value object,
                         const std::string& manager) const;

  cluster::Cluster& admin_;
};

// Each test has a name, which is also that of its corner of the hub.
class WorldTest : public ::testing::Test, public Corner {
 protected:
  WorldTest();
  void TearDown() override;
};

}  // namespace trimtab::rig
