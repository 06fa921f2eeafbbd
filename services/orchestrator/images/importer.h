#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "libs/oci/repository.h"

namespace trimtab::orchestrator::images {

// One tag that a stream should have.
struct Wish {
  // Differs for any wish that must be imported anew.
  std::string Source() const;

  std::string image;
  std::string platform;
  int64_t generation = 0;
  absl::Duration interval = absl::InfiniteDuration();
};

// What was last learnt about one thing.
struct Finding {
  std::string question;
  absl::Time due = absl::InfinitePast();  // By os::Monotonic.
  int failures = 0;
  absl::Status error;
  json::Value answer;  // The last good one, or null.
};

using Findings = std::map<std::string, Finding>;

// Asks registries for one pass over one stream: only what is due, and only for
// some seconds. A refusal is not tried again before its interval, unless the
// question, the pull Secret or the ImageRegistry changes.
class Importer {
 public:
  Importer(web::Client& client, std::string ns,
           std::vector<json::Value> registries, std::vector<oci::Login> logins,
           Findings before, std::stop_token stop);

  // The answer is an item of the history. `known` is the newest one, if that is
  // of this very wish.
  const Finding& Image(const std::string& tag, const Wish& wish,
                       const json::Value& known);
  const Finding& Signatures(const std::string& image);
  const Finding& Tags(const std::string& repository);

  // Until some finding of this pass is due again; an hour at most.
  absl::Duration wait() const;
  Findings findings() && { return std::move(findings_); }

 private:
  using Query = absl::FunctionRef<absl::StatusOr<json::Value>(
      oci::Repository&, const oci::Reference&)>;

  const Finding& Find(const std::string& key, const std::string& image,
                      const std::string& question, absl::Duration interval,
                      Query query);

  web::Client& client_;
  const std::string ns_;
  const std::vector<json::Value> registries_;
  const std::vector<oci::Login> logins_;
  const std::stop_token stop_;
  const absl::Time deadline_;
  Findings before_;
  Findings findings_;
  std::map<std::string, oci::Repository> repositories_;
};

}  // namespace trimtab::orchestrator::images
