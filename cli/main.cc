#include <iostream>

#include "absl/log/globals.h"
#include "absl/log/initialize.h"
#include "cli/command.h"

int main(int argc, char** argv) {
  using trimtab::cli::Command;
  // What the libraries log reaches the user as a command's error, or not at
  // all.
  absl::InitializeLog();
  absl::SetStderrThreshold(absl::LogSeverityAtLeast::kFatal);

  trimtab::serving::Flags program("trimtab", "Runs and inspects Trimtab.",
                                  false);
  trimtab::cli::Commands commands;
  trimtab::cli::AddStatus(program, commands);
  trimtab::cli::AddExplain(program, commands);
  trimtab::cli::AddRelease(program, commands);
  trimtab::cli::AddCert(program, commands);
  trimtab::cli::AddCa(program, commands);
  trimtab::cli::AddAdmission(program, commands);
  trimtab::cli::AddCluster(program, commands);
  trimtab::cli::AddRender(program, commands);
  trimtab::cli::AddImport(program, commands);
  trimtab::cli::AddPing(program, commands);
  trimtab::cli::AddUninstall(program, commands);
  trimtab::cli::AddSandbox(program, commands);
  if (const auto exit_code = program.Parse(argc, argv)) return *exit_code;
  for (const Command& command : commands) {
    if (!command.flags.chosen()) continue;
    const absl::Status status = command.run();
    if (!status.ok()) std::cerr << "trimtab: " << status.message() << "\n";
    return status.ok() ? 0 : 1;
  }
  return 2;
}
