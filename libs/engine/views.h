#pragma once

#include <functional>
#include <map>
#include <memory>
#include <set>
#include <string>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/synchronization/mutex.h"
#include "libs/engine/spec.h"
#include "libs/engine/view.h"

namespace trimtab::engine {

cluster::api::Account ActAs(const kube::ServiceAccount& account);

// The group, in a view of children, of the parent at `key`; and of a child.
std::string GroupOfParent(std::string_view ns, std::string_view name);
std::string GroupOfChild(const store::Object& child);

// All the views of one controller: those that the spec lists, for as long as it
// runs, and others for as long as some parent uses them. Thread-safe.
class Views {
 public:
  enum class Role { kParent, kChild, kRelated };

  struct Source {
    Role role;
    Kind kind;
    kube::ServiceAccount account;
    std::string ns;  // Empty for all.

    auto operator<=>(const Source&) const = default;
  };

  // Called on the views' threads, from Start until Stop.
  struct Listener {
    std::function<void(Role, const Kind&, const View::Change&)> on_change;
    std::function<void()> on_health;
    // A view that these parents use, and that is not listed, has healed.
    std::function<void(const std::vector<std::string>&)> on_recovery;
  };

  Views(cluster::Cluster& cluster, const Spec& spec, Listener listener);

  void Start();
  void Stop();

  View& parents() { return *parents_; }
  // Null for a kind that the spec does not list.
  View* Listed(Role role, const Kind& kind);

  // Starts the view if need be; the problem is KindNotServed if its kind is
  // not. It lasts until `parent` lets go of it.
  absl::StatusOr<View*> Use(const std::string& parent, const Source& source,
                            const std::stop_token& stop);

  // Lets go of those that `parent` uses, other than `kept`. No view's callback
  // may be waiting for the caller.
  void Release(const std::string& parent, const std::set<const View*>& kept);

  // The first problem among the kinds that the spec lists; one that will not
  // pass by itself goes before one that may.
  absl::Status health() const;
  // Whether the parents are known, and no other listed kind is merely late.
  bool settled() const;
  size_t child_count() const;

  size_t unlisted() const;

 private:
  struct Demand {
    std::unique_ptr<View> view;
    size_t users = 0;
  };
  using Demands = std::map<Source, Demand>;

  std::unique_ptr<View> Make(const Source& source, const RelatedKind& selectors,
                             std::function<void()> on_health);
  void List(Role role, const RelatedKind& listed);
  View* Join(const std::string& parent, Demands::iterator demand)
      ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  void OnHealth(const Source& source);

  cluster::Cluster& cluster_;
  const Spec& spec_;
  const Listener listener_;
  std::map<std::pair<Role, Kind>, std::unique_ptr<View>> listed_;
  View* parents_ = nullptr;

  mutable absl::Mutex mutex_;
  Demands demands_ ABSL_GUARDED_BY(mutex_);
  absl::flat_hash_map<std::string, std::vector<Demands::iterator>> uses_
      ABSL_GUARDED_BY(mutex_);
};

}  // namespace trimtab::engine
