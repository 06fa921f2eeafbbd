// The two ways in which clusters are restored.
#pragma once

#include <string>
#include <vector>

#include "libs/json/json.h"

namespace trimtab::rig {

// etcdctl's output, from the sandbox's etcd.
std::string Etcdctl(std::vector<std::string> arguments);

void SaveEtcd();
// Stops the API server and etcd, and starts them on what SaveEtcd saved.
// Revisions go back to what they were then.
void RestoreEtcd();

// An object as a backup tool brings it back: without its UID, status, owner
// references and field managers.
json::Value Exported(json::Value object);

}  // namespace trimtab::rig
