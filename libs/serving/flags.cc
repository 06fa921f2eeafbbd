#include "libs/serving/flags.h"

#include <CLI/CLI.hpp>
#include <span>

#include "absl/strings/ascii.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_replace.h"

namespace trimtab::serving {
namespace {

void Complete(CLI::Option* option, bool from_environment) {
  if (option->get_positional()) {
    option->required();
  } else if (from_environment) {
    option->envname("TRIMTAB_" +
                    absl::AsciiStrToUpper(absl::StrReplaceAll(
                        option->get_lnames().front(), {{"-", "_"}})));
  }
}

// Checked in the callback, because CLI11 silently drops an environment variable
// that fails a validator.
template <typename T, typename Parse>
CLI::Option* AddPositive(CLI::App& app, const std::string& names, T& value,
                         const std::string& help, const char* example,
                         Parse parse) {
  return app.add_option_function<std::string>(
      names,
      [=, &value](const std::string& text) {
        if (!parse(text, &value) || value <= T()) {
          throw CLI::ValidationError(
              names, "\"" + text + "\" is not a positive " + example);
        }
      },
      help);
}

}  // namespace

Flags::Flags(const std::string& program, const std::string& description,
             bool from_environment)
    : Flags(std::make_shared<CLI::App>(description, program),
            from_environment) {}

void Flags::Add(const std::string& names, std::string& value,
                const std::string& help) {
  Complete(app_->add_option(names, value, help)->capture_default_str(),
           from_environment_);
}

void Flags::Add(const std::string& names, std::vector<std::string>& values,
                const std::string& help) {
  Complete(app_->add_option(names, values, help)->allow_extra_args(false),
           from_environment_);
}

void Flags::Add(const std::string& names, bool& value,
                const std::string& help) {
  Complete(app_->add_flag(names, value, help), from_environment_);
}

void Flags::Add(const std::string& names, int& value, const std::string& help) {
  Complete(AddPositive(*app_, names, value, help, "whole number",
                       absl::SimpleAtoi<int>)
               ->type_name("NUMBER")
               ->default_str(std::to_string(value)),
           from_environment_);
}

void Flags::Add(const std::string& names, absl::Duration& value,
                const std::string& help) {
  Complete(AddPositive(*app_, names, value, help, "duration, such as 30s",
                       absl::ParseDuration)
               ->type_name("DURATION")
               ->default_str(absl::FormatDuration(value)),
           from_environment_);
}

void Flags::AddOptional(const std::string& name, std::string& value,
                        const std::string& help) {
  app_->add_option(name, value, help);
}

Flags Flags::Subcommand(const std::string& name,
                        const std::string& description) {
  app_->require_subcommand(1);
  CLI::App* command = app_->add_subcommand(name, description)->fallthrough();
  command->require_subcommand(0, 0);
  return {std::shared_ptr<CLI::App>(app_, command), from_environment_};
}

bool Flags::chosen() const { return app_->parsed(); }

std::vector<std::string> Flags::Completions(
    const std::vector<std::string>& words) const {
  std::vector<std::string> found;
  if (words.empty()) return found;
  CLI::App* command = app_.get();
  bool value_due = false;
  for (const std::string& word : std::span(words).first(words.size() - 1)) {
    if (word == "--") return found;
    if (std::exchange(value_due, false)) continue;
    for (const CLI::App* at = command; at != nullptr; at = at->get_parent()) {
      const CLI::Option* option =
          word.starts_with('-') ? at->get_option_no_throw(word) : nullptr;
      value_due |= option != nullptr && option->get_items_expected_min() > 0;
    }
    for (CLI::App* inner :
         command->get_subcommands([](CLI::App*) { return true; })) {
      if (inner->get_name() == word) command = inner;
    }
  }
  if (value_due) return found;
  for (const CLI::App* inner :
       command->get_subcommands([](CLI::App*) { return true; }))
    found.push_back(inner->get_name());
  for (CLI::App* at = command; at != nullptr && words.back().starts_with('-');
       at = at->get_parent()) {
    for (const CLI::Option* option : at->get_options()) {
      for (const std::string& name : option->get_lnames())
        found.push_back("--" + name);
    }
  }
  std::erase_if(found, [&](const std::string& it) {
    return !it.starts_with(words.back());
  });
  std::ranges::sort(found);
  found.erase(std::ranges::unique(found).begin(), found.end());
  return found;
}

std::optional<int> Flags::Parse(int argc, const char* const* argv) {
  try {
    app_->parse(argc, argv);
    return std::nullopt;
  } catch (const CLI::ParseError& error) {
    return app_->exit(error) == 0 ? 0 : 2;
  }
}

}  // namespace trimtab::serving
