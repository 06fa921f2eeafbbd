#pragma once

#include <string>

namespace grpc {
class Service;
}

namespace trimtab::bench {

// The `main` of a program that one of the suite's services, `caller`, calls. It
// takes the Python SDK's environment variables.
int ServeCallee(grpc::Service& service, const std::string& caller);

}  // namespace trimtab::bench
