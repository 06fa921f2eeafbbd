#pragma once

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "absl/strings/str_cat.h"
#include "libs/cluster/cluster.h"
#include "libs/engine/controller.h"
#include "libs/engine/reconciler.h"
#include "libs/serving/channel.h"
#include "services/orchestrator/roster.h"

namespace trimtab::orchestrator {

inline constexpr char kDefaultClass[] = "default";

// What the orchestrator lends to built-in controllers. It outlives them.
struct Context {
  // How to call a user's program, which must prove to be `account`.
  serving::DialOptions Callee(std::string address,
                              const kube::ServiceAccount& account) const {
    return {.address = std::move(address),
            .peer_id = account.SpiffeId(trust_domain),
            .identity = identity,
            .mutual = true};
  }

  // The start of the spec of `name`, which is a part of the built-in `owner`.
  engine::Spec SpecOf(std::string_view owner, std::string_view name,
                      engine::Kind parent) const {
    return {.name = absl::StrCat("suite.", name),
            .parent = std::move(parent),
            .account = {suite_namespace, absl::StrCat("trimtab-", owner)}};
  }

  cluster::Cluster& cluster;
  Roster& roster;
  std::function<bool()> leading;
  std::string class_name;
  std::shared_ptr<serving::Identity> identity;
  std::string trust_domain;
  std::string suite_namespace;
};

// A controller that is compiled in: a spec, and the reconciler that any
// Controller would name.
class BuiltIn : public engine::Reconciler {
 public:
  virtual engine::Spec MakeSpec() = 0;

  // Bracket the life of `self`, the controller that calls this reconciler.
  virtual void Start(engine::Controller& /*self*/) {}
  virtual void Stop() {}
};

// The controllers that one name switches on. The first has that name.
using Parts = std::vector<std::shared_ptr<BuiltIn>>;

}  // namespace trimtab::orchestrator
