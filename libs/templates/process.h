// Turns an OpenShift Template into objects. Errors are InvalidArgument, and
// never quote a parameter's value.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "libs/json/json.h"

namespace trimtab::templates {

using Values = std::map<std::string, std::string, std::less<>>;

// New random values for the parameters that ask for one, and that have none in
// `given` or in the template.
absl::StatusOr<Values> Generate(const json::Value& source, const Values& given);

// Pure. `given` goes before the template's own values; a name that it does not
// declare is an error. A value is put in once, and is not searched for
// references.
absl::StatusOr<std::vector<json::Value>> Process(const json::Value& source,
                                                 const Values& given);

// `value` with ${NAME} and ${{NAME}} filled in, in the same way.
json::Value Substitute(const json::Value& value, const Values& values);

// `values`, less those that the template does not declare.
Values Declared(const json::Value& source, Values values);

}  // namespace trimtab::templates
