// trimtab init NAME
#include <filesystem>
#include <fstream>
#include <iostream>

#include "absl/status/status_macros.h"
#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "cli/command.h"
#include "cli/templates.h"
#include "libs/json/yaml.h"
#include "libs/kube/names.h"

namespace trimtab::cli {
namespace {

namespace fs = std::filesystem;

struct Options {
  std::string name;
  std::string language = "python";
  std::string kind;
  std::string plural;
  std::string group = "example.com";
  std::string image;
  std::string suite_namespace = "trimtab-system";
  std::string trust_domain = "cluster.local";
};

// "cache-server-operator" gives "CacheServer".
std::string KindFor(std::string_view name) {
  std::string kind;
  for (const std::string_view word : absl::StrSplit(
           absl::StripSuffix(name, "-operator"), '-', absl::SkipEmpty())) {
    kind += absl::ascii_toupper(word[0]);
    kind += word.substr(1);
  }
  return kind;
}

std::string PluralOf(std::string_view kind) {
  std::string word = absl::AsciiStrToLower(kind);
  for (const char* ending : {"s", "x", "z", "ch", "sh"}) {
    if (word.ends_with(ending)) return word + "es";
  }
  if (word.size() > 1 && word.back() == 'y' &&
      !absl::StrContains("aeiou", word[word.size() - 2]))
    return word.substr(0, word.size() - 1) + "ies";
  return word + "s";
}

// It goes into YAML without quotes, where "on" or "null" would not be text.
bool IsName(const std::string& text) {
  if (text.empty() || !absl::ascii_isalpha(text[0]) ||
      !kube::IsDnsLabel(absl::AsciiStrToLower(text)))
    return false;
  const auto read = json::ParseYaml("[" + text + "]");
  return read.ok() && read->at(0).at(0).is_string();
}

absl::Status Settle(Options& options) {
  const auto refuse = [](std::string_view why) {
    return absl::InvalidArgumentError(why);
  };
  const std::string& name = options.name;
  if (!IsName(name) || !kube::IsDnsLabel(name) || name.size() > 50) {
    return refuse(
        "NAME is also a namespace's: at most 50 lower-case letters, digits and "
        "dashes, starting with a letter, and no word such as \"null\" or "
        "\"on\"");
  }
  // Its manifests would change, and on deletion take, that namespace.
  if (name == "default" || name.starts_with("kube-") ||
      name == options.suite_namespace)
    return refuse("NAME is also a namespace's, and that one is taken");
  if (options.language != "python" && options.language != "go")
    return refuse("--language is python or go");
  if (options.kind.empty()) options.kind = KindFor(name);
  if (!IsName(options.kind) || !absl::ascii_isupper(options.kind[0]) ||
      absl::StrContains(options.kind, '-'))
    return refuse("--kind is one CamelCase word, such as CacheServer");
  if (options.plural.empty()) options.plural = PluralOf(options.kind);
  if (!IsName(options.plural) || !kube::IsDnsLabel(options.plural))
    return refuse("--plural is one word in lower case");
  for (const std::string& domain : {options.group, options.trust_domain}) {
    if (!kube::IsDnsSubdomain(domain) || !absl::StrContains(options.group, '.'))
      return refuse(
          "--group and --trust-domain are domains, such as example.com");
  }
  if (!IsName(options.suite_namespace))
    return refuse("--suite-namespace is the name of a namespace");
  if (options.image.empty()) options.image = "localhost/" + name + ":0.1.0";
  return absl::OkStatus();
}

// By their paths in the project.
std::map<std::string, std::string> FilesFor(const Options& options) {
  std::map<std::string, std::string> files;
  const std::string image = json::Serialize(json::Value(options.image));
  for (auto [path, text] : EmbeddedFiles()) {
    if (absl::ConsumePrefix(&path, "sdk/" + options.language + "/")) {
      files[absl::StrCat("third_party/trimtab/", path)] = text;
    } else if (absl::ConsumePrefix(&path, "cli/templates/shared/") ||
               absl::ConsumePrefix(&path,
                                   "cli/templates/" + options.language + "/")) {
      files[std::string(absl::StripPrefix(path, "dot"))] = absl::StrReplaceAll(
          text, {{"the-operator", options.name},
                 {"Sample", options.kind},
                 {"samples", options.plural},
                 {"group.example.com", options.group},
                 {"IMAGE_REFERENCE", image},
                 {"SUITE_NAMESPACE_NAME", options.suite_namespace},
                 {"TRUST_DOMAIN_NAME", options.trust_domain},
                 {"../../../sdk/go", "./third_party/trimtab"}});
    }
  }
  return files;
}

absl::Status Init(Options options) {
  ABSL_RETURN_IF_ERROR(Settle(options));
  const fs::path root = options.name;
  std::error_code error;
  if (fs::exists(root, error) &&
      !(fs::is_directory(root, error) && fs::is_empty(root, error))) {
    return absl::AlreadyExistsError(options.name +
                                    " exists, and is not an empty folder");
  }
  for (const auto& [path, text] : FilesFor(options)) {
    fs::create_directories((root / path).parent_path(), error);
    if (!(std::ofstream(root / path) << text << std::flush))
      return absl::ErrnoToStatus(errno,
                                 "cannot write " + (root / path).string());
  }
  std::cout << "Wrote an operator for " << options.kind << " in "
            << options.group << "/v1. " << options.name
            << "/README.md says how to go on.\n";
  return absl::OkStatus();
}

}  // namespace

void AddInit(serving::Flags& program, Commands& commands) {
  const auto options = std::make_shared<Options>();
  serving::Flags flags =
      program.Subcommand("init", "Write a working operator into a new folder");
  flags.Add("NAME", options->name,
            "Of the folder, the Controller, its account and its namespace");
  flags.Add("--language", options->language, "python or go");
  flags.Add("--kind", options->kind,
            "Default: NAME in CamelCase, less -operator");
  flags.Add("--plural", options->plural, "Default: from the kind");
  flags.Add("--group", options->group, "The kind's API group");
  flags.Add("--image", options->image, "Default: localhost/NAME:0.1.0");
  flags.Add("--suite-namespace", options->suite_namespace,
            "Where Trimtab is installed");
  flags.Add("--trust-domain", options->trust_domain, "The chart's trustDomain");
  commands.push_back({flags, [=] { return Init(*options); }});
}

}  // namespace trimtab::cli
