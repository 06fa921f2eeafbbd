#pragma once

#include <string>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "benchmarks/report.h"

namespace trimtab::bench {

struct Settings {
  std::string peers;  // The program built from benchmarks/peers.
  int runs = 3;
  bool small = true;  // The usual size of input.
  bool large = true;  // Ten times that.
  std::string shape = "web";
  std::string only;  // Run this side alone, as for a profile.

  std::vector<int> Sizes(int usual) const {
    std::vector<int> sizes;
    if (small) sizes.push_back(usual);
    if (large) sizes.push_back(usual * 10);
    return sizes;
  }
};

// Has each side take its turn, once for every run, and shows the progress.
absl::Status InTurn(const Settings& settings, const std::string& work,
                    const std::vector<std::string>& sides,
                    absl::FunctionRef<absl::Status(const std::string&)> run);

absl::Status Admission(const Settings& settings, Report& report);
absl::Status Cache(const Settings& settings, Report& report);
absl::Status Certificates(const Settings& settings, Report& report);
absl::Status Claims(const Settings& settings, Report& report);
absl::Status Definitions(const Settings& settings, Report& report);
absl::Status Fanout(const Settings& settings, Report& report);
absl::Status Federation(const Settings& settings, Report& report);
absl::Status Reconcile(const Settings& settings, Report& report);
absl::Status Operators(const Settings& settings, Report& report);

}  // namespace trimtab::bench
