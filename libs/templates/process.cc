#include "libs/templates/process.h"

#include <algorithm>

#include "absl/status/status_macros.h"
#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/strip.h"
#include "libs/templates/expression.h"

namespace trimtab::templates {
namespace {

constexpr size_t kMaxObjects = 1000;
constexpr size_t kMaxParameters = 1000;
constexpr size_t kMaxInsertedBytes = size_t{16} << 20;

// Kinds that OpenShift once served in the core group.
constexpr std::pair<std::string_view, std::string_view> kLegacyGroups[] = {
    {"Build", "build"},
    {"BuildConfig", "build"},
    {"ClusterRole", "authorization"},
    {"ClusterRoleBinding", "authorization"},
    {"DeploymentConfig", "apps"},
    {"Group", "user"},
    {"Image", "image"},
    {"ImageStream", "image"},
    {"ImageStreamTag", "image"},
    {"OAuthClient", "oauth"},
    {"Project", "project"},
    {"ProjectRequest", "project"},
    {"Role", "authorization"},
    {"RoleBinding", "authorization"},
    {"Route", "route"},
    {"SecurityContextConstraints", "security"},
    {"Template", "template"},
    {"User", "user"}};

template <typename... Parts>
absl::Status Invalid(const Parts&... parts) {
  return absl::InvalidArgumentError(absl::StrCat(parts...));
}

bool IsNamePart(char c) { return absl::ascii_isalnum(c) || c == '_'; }

absl::StatusOr<const json::Array*> ParametersOf(const json::Value& source) {
  const json::Array& parameters = json::ArrayAt(source, {"parameters"});
  if (parameters.size() > kMaxParameters)
    return Invalid("a template has at most 1,000 parameters");
  for (const json::Value& each : parameters) {
    const std::string_view name = json::StringAt(each, {"name"});
    if (name.empty() || !std::ranges::all_of(name, IsNamePart)) {
      return Invalid("the parameter \"", name,
                     "\" needs a name of letters, digits and underscores");
    }
    for (const char* field : {"value", "from", "generate"}) {
      const json::Value& value = json::At(each, {field});
      if (!value.is_null() && !value.is_string())
        return Invalid("the ", field, " of the parameter ", name,
                       " must be text: put it in quotes");
    }
  }
  return &parameters;
}

class Substitution {
 public:
  explicit Substitution(const Values& values) : values_(values) {}

  bool too_large() const { return inserted_ > kMaxInsertedBytes; }

  std::string Text(std::string_view text) {
    if (const std::string* whole = Whole(text)) return *whole;
    std::string result;
    for (size_t at = text.find("${"); at != std::string_view::npos;
         at = text.find("${")) {
      absl::StrAppend(&result, text.substr(0, at));
      text.remove_prefix(at + 2);
      const size_t length =
          std::ranges::find_if_not(text, IsNamePart) - text.begin();
      const std::string* value = text.substr(length).starts_with('}')
                                     ? Find(text.substr(0, length))
                                     : nullptr;
      absl::StrAppend(&result,
                      value == nullptr ? "${" : std::string_view(*value));
      if (value != nullptr) text.remove_prefix(length + 1);
    }
    return absl::StrCat(result, text);
  }

  json::Value Of(const json::Value& value) {
    if (const json::Object* members = value.if_object()) {
      json::Object result;
      for (const auto& [name, member] : *members)
        result[Text(name)] = Of(member);
      return result;
    }
    if (const json::Array* elements = value.if_array()) {
      json::Array result;
      for (const json::Value& each : *elements) result.push_back(Of(each));
      return result;
    }
    if (!value.is_string()) return value;
    const std::string* whole = Whole(value.get_string());
    if (whole == nullptr) return json::Value(Text(value.get_string()));
    return json::Parse(*whole).value_or(json::Value(*whole));
  }

 private:
  const std::string* Find(std::string_view name) {
    const auto found = values_.find(name);
    if (found == values_.end() || too_large()) return nullptr;
    inserted_ += found->second.size();
    return &found->second;
  }

  // The value, if the text is ${{NAME}} and nothing else.
  const std::string* Whole(std::string_view text) {
    return absl::ConsumePrefix(&text, "${{") && absl::ConsumeSuffix(&text, "}}")
               ? Find(text)
               : nullptr;
  }

  const Values& values_;
  size_t inserted_ = 0;
};

absl::StatusOr<Values> Resolve(const json::Value& source, const Values& given) {
  ABSL_ASSIGN_OR_RETURN(const json::Array* parameters, ParametersOf(source));
  Values values;
  for (const json::Value& each : *parameters) {
    const std::string name(json::StringAt(each, {"name"}));
    const auto found = given.find(name);
    const std::string& value = values[name] =
        found == given.end() ? json::StringAt(each, {"value"}) : found->second;
    if (value.empty() && json::BoolAt(each, {"required"}))
      return Invalid("the parameter ", name, " is required");
    if (!json::Parse(json::Serialize(json::Value(value))).ok())
      return Invalid("the value of the parameter ", name, " is not UTF-8 text");
  }
  for (const auto& [name, value] : given) {
    if (!values.contains(name))
      return Invalid("the template has no parameter ", name);
  }
  return values;
}

}  // namespace

absl::StatusOr<Values> Generate(const json::Value& source,
                                const Values& given) {
  ABSL_ASSIGN_OR_RETURN(const json::Array* parameters, ParametersOf(source));
  Values generated;
  for (const json::Value& each : *parameters) {
    const std::string name(json::StringAt(each, {"name"}));
    const std::string_view generator = json::StringAt(each, {"generate"});
    if (generator.empty() || given.contains(name) ||
        !json::StringAt(each, {"value"}).empty())
      continue;
    if (generator != "expression")
      return Invalid("the parameter ", name,
                     " has an unknown generator; there is only \"expression\"");
    ABSL_ASSIGN_OR_RETURN(generated[name],
                          Expand(json::StringAt(each, {"from"})),
                          _.SetPrepend() << "the parameter " << name << ": ");
  }
  return generated;
}

absl::StatusOr<std::vector<json::Value>> Process(const json::Value& source,
                                                 const Values& given) {
  ABSL_ASSIGN_OR_RETURN(const Values values, Resolve(source, given));
  const json::Array& sources = json::ArrayAt(source, {"objects"});
  if (sources.empty() || sources.size() > kMaxObjects)
    return Invalid("a template has from 1 to 1,000 objects");
  Substitution substitution(values);
  std::vector<json::Value> objects;
  for (json::Value each : sources) {
    // A fixed one is a leftover of an export.
    if (json::StringAt(each, {"metadata", "namespace"}).find("${") ==
        std::string_view::npos)
      json::Erase(each, {"metadata", "namespace"});
    json::Value& object = objects.emplace_back(substitution.Of(each));
    const std::string_view kind = json::StringAt(object, {"kind"});
    if (kind.empty() || json::StringAt(object, {"apiVersion"}).empty())
      return Invalid("object ", objects.size(),
                     " needs an apiVersion and a kind");
    for (const auto& [legacy, group] : kLegacyGroups) {
      if (kind == legacy && json::StringAt(object, {"apiVersion"}) == "v1")
        json::Ensure(object, {"apiVersion"}) =
            absl::StrCat(group, ".openshift.io/v1");
    }
    for (const auto& [key, value] : json::ObjectAt(source, {"labels"})) {
      if (!value.is_string())
        return Invalid("the label ", std::string_view(key),
                       " must be text: put it in quotes");
      json::Ensure(object, {"metadata", "labels", substitution.Text(key)}) =
          substitution.Text(value.get_string());
    }
    if (substitution.too_large())
      return Invalid("its parameters expand to more than 16 MiB");
  }
  return objects;
}

json::Value Substitute(const json::Value& value, const Values& values) {
  return Substitution(values).Of(value);
}

Values Declared(const json::Value& source, Values values) {
  std::erase_if(values, [&](const auto& entry) {
    return std::ranges::none_of(
        json::ArrayAt(source, {"parameters"}), [&](const json::Value& it) {
          return json::StringAt(it, {"name"}) == entry.first;
        });
  });
  return values;
}

}  // namespace trimtab::templates
