#pragma once

#include <functional>
#include <vector>

#include "absl/status/status.h"
#include "libs/serving/flags.h"

namespace trimtab::cli {

// One thing that `trimtab` can do: it runs if its flags were chosen.
struct Command {
  serving::Flags flags;
  std::function<absl::Status()> run;
};

using Commands = std::vector<Command>;

void AddInit(serving::Flags& program, Commands& commands);
// `command` is what follows "--" on the command line.
void AddRun(serving::Flags& program, Commands& commands,
            const std::vector<std::string>& command);
void AddDiff(serving::Flags& program, Commands& commands,
             const std::vector<std::string>& command);
void AddTemplate(serving::Flags& program, Commands& commands);
void AddBuild(serving::Flags& program, Commands& commands);
void AddRollout(serving::Flags& program, Commands& commands);
void AddIdle(serving::Flags& program, Commands& commands);
void AddCompletion(serving::Flags& program, Commands& commands);
void AddStatus(serving::Flags& program, Commands& commands);
void AddExplain(serving::Flags& program, Commands& commands);
void AddRelease(serving::Flags& program, Commands& commands);
void AddCert(serving::Flags& program, Commands& commands);
void AddCa(serving::Flags& program, Commands& commands);
void AddAdmission(serving::Flags& program, Commands& commands);
void AddCluster(serving::Flags& program, Commands& commands);
void AddRender(serving::Flags& program, Commands& commands);
void AddImport(serving::Flags& program, Commands& commands);
void AddPing(serving::Flags& program, Commands& commands);
void AddUninstall(serving::Flags& program, Commands& commands);
void AddSandbox(serving::Flags& program, Commands& commands);

}  // namespace trimtab::cli
