#include <algorithm>
#include <filesystem>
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

  // kubectl runs its plugins, and their completion, under these names.
  const std::string name = std::filesystem::path(argv[0]).filename();
  const bool for_kubectl = name == "kubectl_complete-trimtab";
  const std::vector<std::string> words(argv + 1, argv + argc);
  const auto dashes = std::ranges::find(words, "--");
  const std::vector<std::string> reconciler(
      dashes == words.end() ? dashes : dashes + 1, words.end());

  trimtab::serving::Flags program(
      name == "kubectl-trimtab" ? "kubectl trimtab" : "trimtab",
      "Runs and inspects Trimtab.", false);
  trimtab::cli::Commands commands;
  trimtab::cli::AddInit(program, commands);
  trimtab::cli::AddRun(program, commands, reconciler);
  trimtab::cli::AddDiff(program, commands, reconciler);
  trimtab::cli::AddStatus(program, commands);
  trimtab::cli::AddExplain(program, commands);
  trimtab::cli::AddRelease(program, commands);
  trimtab::cli::AddCert(program, commands);
  trimtab::cli::AddCa(program, commands);
  trimtab::cli::AddAdmission(program, commands);
  trimtab::cli::AddCluster(program, commands);
  trimtab::cli::AddRender(program, commands);
  trimtab::cli::AddTemplate(program, commands);
  trimtab::cli::AddIdle(program, commands);
  trimtab::cli::AddBuild(program, commands);
  trimtab::cli::AddRollout(program, commands);
  trimtab::cli::AddImport(program, commands);
  trimtab::cli::AddPing(program, commands);
  trimtab::cli::AddUninstall(program, commands);
  trimtab::cli::AddSandbox(program, commands);
  trimtab::cli::AddCompletion(program, commands);

  if (for_kubectl || (!words.empty() && words[0] == "__complete")) {
    const std::vector<std::string> found = program.Completions(
        {words.begin() + (for_kubectl ? 0 : 1), words.end()});
    for (const std::string& each : found) std::cout << each << "\n";
    // Whether the shell should offer file names.
    if (for_kubectl) std::cout << (found.empty() ? ":0\n" : ":4\n");
    return 0;
  }
  const bool runs = std::ranges::any_of(
      words.begin(), dashes,
      [](const std::string& it) { return it == "run" || it == "diff"; });
  const int own = runs ? static_cast<int>(dashes - words.begin()) + 1 : argc;
  if (const auto exit_code = program.Parse(own, argv)) return *exit_code;
  for (const Command& command : commands) {
    if (!command.flags.chosen()) continue;
    const absl::Status status = command.run();
    if (!status.ok()) std::cerr << "trimtab: " << status.message() << "\n";
    return status.ok() ? 0 : 1;
  }
  return 2;
}
