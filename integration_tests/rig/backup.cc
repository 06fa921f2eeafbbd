#include "integration_tests/rig/backup.h"

#include <filesystem>

#include "absl/log/check.h"
#include "absl/strings/str_cat.h"
#include "integration_tests/rig/world.h"

namespace trimtab::rig {

std::string Etcdctl(std::vector<std::string> arguments) {
  arguments.insert(
      arguments.begin(),
      {"etcdctl", absl::StrCat("--endpoints=unix://",
                               sandbox::ControlPlane::kEtcdSocket)});
  const auto output = os::Output(
      {.arguments = std::move(arguments), .directory = TheFolder().Path("")});
  CHECK_OK(output);
  return *output;
}

void SaveEtcd() { Etcdctl({"snapshot", "save", "snapshot.db"}); }

void RestoreEtcd() {
  for (const char* process : {"kube-apiserver", "etcd"}) Kill(process);
  std::filesystem::remove_all(TheFolder().Path("etcd"));
  Etcdctl({"snapshot", "restore", "snapshot.db", "--data-dir=etcd"});
  CHECK_OK(TheSuite().plane().StartEtcd());
  CHECK_OK(TheSuite().plane().StartApiServer());
}

json::Value Exported(json::Value object) {
  json::Erase(object, {"status"});
  for (const char* field : {"uid", "resourceVersion", "creationTimestamp",
                            "generation", "ownerReferences", "managedFields"}) {
    json::Erase(object, {"metadata", field});
  }
  return object;
}

}  // namespace trimtab::rig
