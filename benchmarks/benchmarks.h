#pragma once

#include <string>
#include <vector>

#include "absl/status/status.h"
#include "benchmarks/report.h"

namespace trimtab::bench {

struct Settings {
  std::string peers;  // The program built from benchmarks/peers.
  int runs = 3;
  bool small = true;  // The usual size of input.
  bool large = true;  // Ten times that.
  std::string only;   // Run this side alone, as for a profile.

  std::vector<int> Sizes(int usual) const {
    std::vector<int> sizes;
    if (small) sizes.push_back(usual);
    if (large) sizes.push_back(usual * 10);
    return sizes;
  }
  bool Wants(const std::string& side) const {
    return only.empty() || only == side;
  }
};

absl::Status Reconcile(const Settings& settings, Report& report);

}  // namespace trimtab::bench
