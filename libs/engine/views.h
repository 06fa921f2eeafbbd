#pragma once

#include <functional>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "absl/synchronization/mutex.h"
#include "libs/engine/spec.h"
#include "libs/engine/view.h"

namespace trimtab::engine {

cluster::api::Account AccountOf(const Spec& spec);

// The group, in a view of children, of the parent at `key`; and of a child.
std::string GroupOfParent(std::string_view ns, std::string_view name);
std::string GroupOfChild(const store::Object& child);

// All the views of one controller. Thread-safe.
class Views {
 public:
  enum class Role { kParent, kChild, kRelated };

  // Called on the views' threads, from Start until Stop.
  struct Listener {
    std::function<void(Role, const Kind&, const View::Change&)> on_change;
    std::function<void()> on_health;
  };

  Views(cluster::Cluster& cluster, const Spec& spec, Listener listener);

  void Start();
  void Stop();

  View& parents() { return *parents_; }
  // Null for a kind that the spec does not list.
  View* Related(const Kind& kind);
  // Starts a view of an unlisted kind if the spec allows any and it is served.
  // Otherwise the problem is InvalidReply or KindNotServed.
  absl::StatusOr<View*> Children(const Kind& kind, const std::stop_token& stop);

  // The first problem among the kinds that the spec lists; one that will not
  // pass by itself goes before one that may.
  absl::Status health() const;
  // Whether the parents are known, and no other listed kind is merely late.
  bool settled() const;
  size_t child_count() const;

 private:
  std::unique_ptr<View> Make(Role role, const Kind& kind,
                             const std::string& selector);

  cluster::Cluster& cluster_;
  const Spec& spec_;
  const Listener listener_;
  std::unique_ptr<View> parents_;
  std::map<Kind, std::unique_ptr<View>> related_;
  std::vector<View*> listed_;

  mutable absl::Mutex mutex_;
  std::map<Kind, std::unique_ptr<View>> children_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace trimtab::engine
