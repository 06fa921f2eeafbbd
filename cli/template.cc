// trimtab template process -f FILE
#include <iostream>

#include "absl/status/status_macros.h"
#include "absl/strings/str_split.h"
#include "cli/command.h"
#include "cli/manifests.h"
#include "libs/templates/process.h"

namespace trimtab::cli {
namespace {

struct Options {
  std::vector<std::string> files;
  std::vector<std::string> parameters;
  std::string output = "yaml";
};

absl::Status Process(const Options& options) {
  if (options.output != "yaml" && options.output != "json")
    return absl::InvalidArgumentError("--output is yaml or json");
  ABSL_ASSIGN_OR_RETURN(const auto objects, ReadManifests(options.files));
  const std::string_view kind = json::StringAt(objects[0], {"kind"});
  if (objects.size() != 1 ||
      (kind != "Template" && kind != "TemplateInstance")) {
    return absl::InvalidArgumentError(
        "the input must be one Template or one TemplateInstance");
  }
  const json::Value& source = kind == "Template"
                                  ? objects[0]
                                  : json::At(objects[0], {"spec", "template"});

  templates::Values given;
  for (const std::string& flag : options.parameters) {
    const std::vector<std::string> parts =
        absl::StrSplit(flag, absl::MaxSplits('=', 1));
    if (parts.size() != 2 || !given.emplace(parts[0], parts[1]).second)
      return absl::InvalidArgumentError(
          "--param is NAME=VALUE, once for each name");
  }
  ABSL_ASSIGN_OR_RETURN(templates::Values generated,
                        templates::Generate(source, given));
  given.merge(generated);
  ABSL_ASSIGN_OR_RETURN(const auto made, templates::Process(source, given));
  if (options.output == "yaml") return PrintManifests(made);
  std::cout << json::Serialize(json::Object{
                   {"apiVersion", "v1"},
                   {"kind", "List"},
                   {"items", json::Array(made.begin(), made.end())}})
            << "\n";
  return std::cout.flush() ? absl::OkStatus()
                           : absl::DataLossError("cannot write the output");
}

}  // namespace

void AddTemplate(serving::Flags& program, Commands& commands) {
  const auto options = std::make_shared<Options>();
  serving::Flags flags =
      program.Subcommand("template", "Work with OpenShift Templates")
          .Subcommand("process",
                      "Print a Template's objects, without reaching a cluster");
  flags.Add("-f,--filename", options->files, "A YAML or JSON file, or -");
  flags.Add("-p,--param", options->parameters, "NAME=VALUE; may be repeated");
  flags.Add("-o,--output", options->output, "yaml or json");
  commands.push_back({flags, [=] { return Process(*options); }});
}

}  // namespace trimtab::cli
