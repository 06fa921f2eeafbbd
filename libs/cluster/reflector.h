// The one list and watch loop.
#pragma once

#include <memory>
#include <stop_token>
#include <string>
#include <thread>
#include <vector>

#include "absl/synchronization/mutex.h"
#include "libs/cluster/feed.h"
#include "libs/json/scan.h"
#include "libs/kube/client.h"
#include "libs/kube/discovery.h"
#include "libs/store/object.h"

namespace trimtab::cluster {

// One page of a list. The views point into the response's body.
struct Page {
  static absl::StatusOr<Page> Scan(std::string& body,
                                   json::ArraySplitter& splitter);

  // The item as a whole object: lists of built-in kinds leave out the
  // apiVersion and the kind.
  static std::string Complete(std::string_view item,
                              const kube::Resource& resource);

  std::vector<std::string_view> items;
  std::string resource_version;
  std::string next;
};

// Keeps a Feed equal to the cluster, on a thread of its own.
//
// Each watch is asked to end after a set time, and is continued from where it
// was. One that ends in any other way, or outstays that time, is followed by a
// list: the API server may have restarted on a restored etcd, and would accept
// our old revision without a word.
class Reflector {
 public:
  // All three outlive it. `watch_period` bounds how long a silently dead
  // connection goes unnoticed, to 4/3 of itself.
  Reflector(kube::Client& client, kube::Discovery& discovery, Feed& feed,
            absl::Duration watch_period);

  // Call when Feed::Behind may have turned true. Thread-safe.
  void CatchUp();

 private:
  void Loop(const std::stop_token& stop);
  absl::Status List(const std::stop_token& stop);
  // Returns OK if the next watch can continue where this one ended.
  absl::Status Watch(const std::stop_token& stop);
  absl::Status Consume(std::string& buffer, const std::stop_token& stop);
  absl::Status TellLeftFromDeleted(std::vector<Change>& changes,
                                   const std::stop_token& stop);

  kube::Client& client_;
  kube::Discovery& discovery_;
  Feed& feed_;
  const absl::Duration watch_period_;

  // For the reflector's thread alone.
  store::Packer packer_;
  std::shared_ptr<const kube::Resource> resource_;
  std::string path_;
  std::string resource_version_;
  size_t listed_ = 0;
  absl::Time next_catch_up_ = absl::InfinitePast();

  absl::Mutex mutex_;
  std::stop_source interrupt_ ABSL_GUARDED_BY(mutex_);
  std::jthread thread_;
};

}  // namespace trimtab::cluster
