#pragma once

#include <map>
#include <memory>
#include <string>
#include <vector>

#include "services/admission/paths.h"
#include "services/admission/route.h"

namespace trimtab::admission {

// A route for each AdmissionHook, on every replica. Thread-safe.
class Routes {
 public:
  Routes(const Route::Parts& parts, const Paths& paths,
         std::unique_ptr<Reviewer> own_kinds);
  // Waits for the work in progress.
  ~Routes();

  // OK once every hook has been read.
  absl::Status health() const { return hooks_.health(); }

  // Null if there is none.
  std::shared_ptr<Route> Find(const std::string& hook) const;
  // For HttpsServer.
  HttpsServer::Handler HandlerOf(std::string_view path) const;

  // Frees the routes that nothing uses any more. It may block.
  void Sweep();

 private:
  struct Entry {
    std::shared_ptr<Route> route;
    // API servers go on calling a hook for a moment after it has gone.
    absl::Time until = absl::InfiniteFuture();
  };

  void OnChange(const engine::View::Change& change);

  const Route::Parts& parts_;
  const Paths& paths_;
  mutable absl::Mutex mutex_;
  std::map<std::string, Entry> routes_ ABSL_GUARDED_BY(mutex_);
  // Kept so that none is destroyed on a thread that must not block.
  std::vector<std::shared_ptr<Route>> retired_ ABSL_GUARDED_BY(mutex_);
  engine::View hooks_;
};

}  // namespace trimtab::admission
