// trimtab completion SHELL
#include <iostream>

#include "cli/command.h"

namespace trimtab::cli {
namespace {

// Each asks `trimtab __complete`, and falls back on file names.
constexpr std::pair<std::string_view, std::string_view> kScripts[] = {
    {"bash", R"(_trimtab() {
  mapfile -t COMPREPLY < <(trimtab __complete "${COMP_WORDS[@]:1:COMP_CWORD}")
}
complete -o default -F _trimtab trimtab
)"},
    {"zsh", R"sh(#compdef trimtab
_trimtab() {
  local -a found
  found=(${(f)"$(trimtab __complete "${(@)words[2,CURRENT]}")"})
  if (( $#found )); then compadd -a found; else _files; fi
}
compdef _trimtab trimtab
)sh"},
    {"fish",
     "complete -c trimtab -a '(trimtab __complete (commandline -opc)[2..] "
     "(commandline -ct | string collect --allow-empty))'\n"},
};

}  // namespace

void AddCompletion(serving::Flags& program, Commands& commands) {
  const auto shell = std::make_shared<std::string>();
  serving::Flags flags = program.Subcommand(
      "completion", "Print the script that completes commands and flags");
  flags.Add("SHELL", *shell, "bash, zsh or fish");
  commands.push_back({flags, [=] {
                        for (const auto& [name, script] : kScripts) {
                          if (name != *shell) continue;
                          std::cout << script;
                          return absl::OkStatus();
                        }
                        return absl::InvalidArgumentError(
                            "SHELL is bash, zsh or fish");
                      }});
}

}  // namespace trimtab::cli
