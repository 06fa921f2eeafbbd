#pragma once

#include <set>
#include <stop_token>
#include <string>
#include <string_view>

#include "absl/status/statusor.h"
#include "libs/engine/marks.h"
#include "libs/engine/views.h"

namespace trimtab::engine {

// Which views one pass reads, and as whom. They last for the pass.
class Outlook {
 public:
  Outlook(const Spec& spec, Views& views, std::string parent_key,
          std::stop_token stop);

  // For a spec that delegates. An empty account makes it blind.
  void Delegate(const Parent& parent, kube::ServiceAccount account);

  // Who reads and writes children, and related objects of unlisted kinds.
  const kube::ServiceAccount& account() const { return account_; }

  // Nobody does.
  bool blind() const { return spec_.delegates && account_.name.empty(); }

  // Whether each namespace has a view of children of its own, as for a tenant's
  // account, which has no rights everywhere. Children then takes the namespace.
  bool piecemeal() const { return piecemeal_; }

  // Where children are looked for, by default; empty for everywhere.
  const std::string& scope() const { return scope_; }

  // The problem is InvalidReply if the spec does not allow the kind, and
  // KindNotServed if it is unlisted and not served. The view may be unhealthy.
  absl::StatusOr<View*> Children(const Kind& kind, std::string_view ns = "");
  absl::StatusOr<View*> Related(const Kind& kind, std::string_view ns);

  // Lets go of the views that earlier passes read and this one has not.
  void ReleaseTheRest() { views_.Release(parent_key_, read_); }

 private:
  absl::StatusOr<View*> Use(Views::Role role, const Kind& kind,
                            std::string_view ns);

  const Spec& spec_;
  Views& views_;
  const std::string parent_key_;
  const std::stop_token stop_;
  kube::ServiceAccount account_;
  std::string scope_;
  bool piecemeal_ = false;
  std::set<const View*> read_;
};

}  // namespace trimtab::engine
