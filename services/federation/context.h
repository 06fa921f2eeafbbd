#pragma once

#include <memory>

#include "libs/engine/host.h"
#include "services/federation/version_store.h"

namespace trimtab::federation {

// What all parts of the service work with.
struct Context {
  serving::Service& service;
  engine::Host& host;
  std::shared_ptr<grpc::Channel> gateway;
  VersionStore& versions;
};

}  // namespace trimtab::federation
