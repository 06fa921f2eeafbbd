#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "absl/time/time.h"

namespace CLI {  // NOLINT(readability-identifier-naming)
class App;
}

namespace trimtab::serving {

// A command line. A flag's default is what its variable holds when it is added.
class Flags {
 public:
  // With `from_environment`, "--some-flag" falls back on TRIMTAB_SOME_FLAG.
  Flags(const std::string& program, const std::string& description,
        bool from_environment);

  // `names` is "--long", "-s,--long" or, for a required argument, "NAME".
  void Add(const std::string& names, std::string& value,
           const std::string& help);
  void Add(const std::string& names, std::vector<std::string>& values,
           const std::string& help);
  void Add(const std::string& names, bool& value, const std::string& help);
  // These refuse a value that is not positive.
  void Add(const std::string& names, int& value, const std::string& help);
  void Add(const std::string& names, absl::Duration& value,
           const std::string& help);
  // An argument that may be left out.
  void AddOptional(const std::string& name, std::string& value,
                   const std::string& help);

  // One of a program's subcommands must be given. The flags of a command may
  // also follow its subcommand.
  Flags Subcommand(const std::string& name, const std::string& description);
  // After Parse: whether this subcommand was given.
  bool chosen() const;

  // The commands or flags that the last of `words` could become. None where a
  // value is due.
  std::vector<std::string> Completions(
      const std::vector<std::string>& words) const;

  // Returns an exit code if it has printed help or an error.
  std::optional<int> Parse(int argc, const char* const* argv);

 private:
  Flags(std::shared_ptr<CLI::App> app, bool from_environment)
      : app_(std::move(app)), from_environment_(from_environment) {}

  std::shared_ptr<CLI::App> app_;
  bool from_environment_;
};

}  // namespace trimtab::serving
