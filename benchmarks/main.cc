#include <iostream>

#include "absl/log/globals.h"
#include "absl/log/initialize.h"
#include "absl/status/status_macros.h"
#include "benchmarks/benchmarks.h"
#include "libs/os/file.h"
#include "libs/serving/flags.h"

namespace trimtab::bench {
namespace {

constexpr std::pair<const char*, absl::Status (*)(const Settings&, Report&)>
    kBenchmarks[] = {
        {"cache", Cache},
        {"fanout", Fanout},
        {"reconcile", Reconcile},
        {"operators", Operators},
        {"certificates", Certificates},
        {"admission", Admission},
        {"federation", Federation},
        {"claims", Claims},
        {"claims", Definitions},
};

absl::Status Run(const std::string& name, const Settings& settings,
                 Report& report) {
  std::string names;
  bool found = false;
  for (const auto& [each, run] : kBenchmarks) {
    if (!names.ends_with(each)) names += std::string(" ") + each;
    if (!name.empty() && name != each) continue;
    found = true;
    ABSL_RETURN_IF_ERROR(run(settings, report));
  }
  return found ? absl::OkStatus()
               : absl::InvalidArgumentError("no benchmark " + name +
                                            "; there are:" + names);
}

int Main(int argc, char** argv) {
  Settings settings;
  std::string name;
  std::string size = "both";
  std::string json_file;
  bool check = false;
  serving::Flags flags("./dev bench",
                       "Measures Trimtab beside its peers and floors.", false);
  flags.AddOptional("NAME", name, "One benchmark; all of them if left out");
  flags.Add("--peers", settings.peers,
            "The program built from benchmarks/peers");
  flags.Add("--runs", settings.runs,
            "Each figure is the median of this many runs");
  flags.Add("--size", size, "small, large (ten times that) or both");
  flags.Add("--shape", settings.shape, "Of the objects: web or batch");
  flags.Add("--only", settings.only, "Run one side, such as trimtab");
  flags.Add("--json", json_file,
            "Also write the figures and targets to this file");
  flags.Add("--check", check, "Exit with 1 if a target is missed");
  if (const auto exit_code = flags.Parse(argc, argv)) return *exit_code;
  absl::InitializeLog();
  absl::SetStderrThreshold(absl::LogSeverityAtLeast::kError);
  settings.small = size == "small" || size == "both";
  settings.large = size == "large" || size == "both";

  Report report;
  absl::Status status =
      settings.small || settings.large
          ? Run(name, settings, report)
          : absl::InvalidArgumentError("--size is small, large or both");
  std::cout << report.Text();
  if (status.ok() && !json_file.empty())
    status = os::WriteFile(json_file, json::Serialize(report.Json()) + "\n");
  if (!status.ok()) std::cerr << "bench: " << status.message() << "\n";
  return !status.ok() ? 2 : check && !report.AllMet() ? 1 : 0;
}

}  // namespace

absl::Status InTurn(const Settings& settings, const std::string& work,
                    const std::vector<std::string>& sides,
                    absl::FunctionRef<absl::Status(const std::string&)> run) {
  for (int number = 1; number <= settings.runs; ++number) {
    for (const std::string& side : sides) {
      if (!settings.only.empty() && settings.only != side) continue;
      std::cerr << work << ": run " << number << " of " << settings.runs << ", "
                << side << "\n";
      ABSL_RETURN_IF_ERROR(run(side));
    }
  }
  return absl::OkStatus();
}

}  // namespace trimtab::bench

int main(int argc, char** argv) { return trimtab::bench::Main(argc, argv); }
