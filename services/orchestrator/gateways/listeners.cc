#include "services/orchestrator/gateways/listeners.h"

#include <algorithm>

#include "absl/strings/str_cat.h"
#include "libs/engine/manifest.h"
#include "libs/engine/status.h"
#include "libs/pki/certificate.h"
#include "services/orchestrator/gateways/classes.h"

namespace trimtab::orchestrator::gateways {
namespace {

// A member that the API gives a default.
std::string_view Or(const json::Value& holder, std::string_view member,
                    std::string_view otherwise) {
  return json::At(holder, {member}).is_string()
             ? json::StringAt(holder, {member})
             : otherwise;
}

bool Covers(std::string_view pattern, std::string_view host) {
  return pattern == host ||
         (pattern.starts_with("*.") && host.ends_with(pattern.substr(1)));
}

class Check {
 public:
  Check(const json::Value& gateway, const json::Value& configuration,
        Asker& asker)
      : gateway_(gateway),
        id_(engine::ObjectId::Of(gateway)),
        configuration_(configuration),
        confined_(IsConfined(configuration)),
        asker_(asker) {}

  Listener Of(const json::Value& spec) {
    Listener listener{
        .name = std::string(json::StringAt(spec, {"name"})),
        .protocol = std::string(json::StringAt(spec, {"protocol"})),
        .port = json::IntAt(spec, {"port"})};
    if (listener.protocol != "HTTP" && listener.protocol != "HTTPS") {
      listener.unaccepted = {"UnsupportedProtocol",
                             "Only HTTP and HTTPS are supported."};
      return listener;
    }
    if (TargetPort(configuration_, listener) ==
        json::IntAt(configuration_, {"spec", "dataPlane", "adminPort"}))
      listener.unaccepted = {"PortUnavailable",
                             "The proxy's admin API has this port."};
    listener.conflict = Conflict(spec);
    const json::Array& kinds = json::ArrayAt(spec, {"allowedRoutes", "kinds"});
    const auto http = [](const json::Value& it) {
      return Or(it, "group", kApiGroup) == kApiGroup &&
             json::StringAt(it, {"kind"}) == "HTTPRoute";
    };
    listener.takes_routes = kinds.empty() || std::ranges::any_of(kinds, http);
    if (listener.protocol == "HTTPS")
      listener.unresolved = Certificate(json::At(spec, {"tls"}));
    if (!listener.unresolved && !std::ranges::all_of(kinds, http))
      listener.unresolved = {"InvalidRouteKinds",
                             "Only HTTPRoute is supported."};
    if (listener.takes_routes) listener.routes = CountRoutes(spec);
    return listener;
  }

 private:
  std::optional<Fault> Conflict(const json::Value& spec) const {
    for (const json::Value& other :
         json::ArrayAt(gateway_, {"spec", "listeners"})) {
      const auto same = [&](std::string_view member) {
        return json::At(other, {member}) == json::At(spec, {member});
      };
      if (same("name") || !same("port")) continue;
      const std::string who =
          absl::StrCat("The listener ", json::StringAt(other, {"name"}),
                       " has the same port and ");
      if (!same("protocol"))
        return Fault{"ProtocolConflict", who + "another protocol."};
      if (same("hostname")) return Fault{"HostnameConflict", who + "hostname."};
    }
    return std::nullopt;
  }

  bool IsGranted(std::string_view ns, std::string_view secret) {
    const auto from_us = [&](const json::Value& it) {
      return json::StringAt(it, {"group"}) == kApiGroup &&
             json::StringAt(it, {"kind"}) == "Gateway" &&
             json::StringAt(it, {"namespace"}) == id_.ns;
    };
    const auto to_it = [&](const json::Value& it) {
      return json::StringAt(it, {"group"}).empty() &&
             json::StringAt(it, {"kind"}) == "Secret" &&
             Or(it, "name", secret) == secret;
    };
    return std::ranges::any_of(
        asker_.All({absl::StrCat(kApiGroup, "/v1beta1"), "ReferenceGrant"}, ns),
        [&](const json::Value& grant) {
          return std::ranges::any_of(json::ArrayAt(grant, {"spec", "from"}),
                                     from_us) &&
                 std::ranges::any_of(json::ArrayAt(grant, {"spec", "to"}),
                                     to_it);
        });
  }

  std::optional<Fault> Certificate(const json::Value& tls) {
    const auto invalid = [](std::string why) {
      return Fault{"InvalidCertificateRef", std::move(why)};
    };
    const json::Array& references = json::ArrayAt(tls, {"certificateRefs"});
    if (Or(tls, "mode", "Terminate") != "Terminate" || references.size() != 1 ||
        !json::StringAt(references[0], {"group"}).empty() ||
        Or(references[0], "kind", "Secret") != "Secret")
      return invalid("HTTPS needs the mode Terminate, and exactly one Secret.");
    const std::string_view ns = Or(references[0], "namespace", id_.ns);
    const std::string_view name = json::StringAt(references[0], {"name"});
    const std::string secret = "the Secret " + kube::QualifiedName(ns, name);
    // Before the Secret is read, so that nobody learns whether it exists.
    if (ns != id_.ns && confined_)
      return Fault{"RefNotPermitted",
                   "This proxy reads only its own namespace, and so not " +
                       secret + "."};
    if (ns != id_.ns && !IsGranted(ns, name))
      return Fault{"RefNotPermitted",
                   "No ReferenceGrant allows " + secret + "."};
    std::map<std::string, std::string> data =
        engine::SecretData(asker_.One({"v1", "Secret"}, name, ns));
    const auto certificate = pki::Certificate::Parse(data["tls.crt"]);
    const auto key = pki::Key::Parse(data["tls.key"]);
    if (certificate.ok() && key.ok() && certificate->IsFor(*key))
      return std::nullopt;
    return invalid("There is no PEM certificate with its key in " + secret +
                   ".");
  }

  bool Attaches(const json::Value& route, const json::Value& spec) const {
    const std::string_view ns =
        json::StringAt(route, {"metadata", "namespace"});
    const std::string_view name = json::StringAt(spec, {"name"});
    const int64_t port = json::IntAt(spec, {"port"});
    const auto names_it = [&](const json::Value& it) {
      return Or(it, "group", kApiGroup) == kApiGroup &&
             Or(it, "kind", "Gateway") == "Gateway" &&
             Or(it, "namespace", ns) == id_.ns &&
             json::StringAt(it, {"name"}) == id_.name &&
             Or(it, "sectionName", name) == name &&
             json::IntAt(it, {"port"}, port) == port;
    };
    const std::string_view host = json::StringAt(spec, {"hostname"});
    const std::vector<std::string> hosts =
        json::StringsAt(route, {"spec", "hostnames"});
    return std::ranges::any_of(json::ArrayAt(route, {"spec", "parentRefs"}),
                               names_it) &&
           (host.empty() || hosts.empty() ||
            std::ranges::any_of(hosts, [&](const std::string& it) {
              return Covers(host, it) || Covers(it, host);
            }));
  }

  int64_t CountRoutes(const json::Value& spec) {
    const json::Value& allowed =
        json::At(spec, {"allowedRoutes", "namespaces"});
    const std::string_view from = Or(allowed, "from", "Same");
    int64_t count = 0;
    std::optional<std::set<std::string, std::less<>>> selected;
    if (from == "Selector") {
      selected.emplace();
      for (const json::Value& ns : asker_.All({"v1", "Namespace"})) {
        if (Selects(json::At(allowed, {"selector"}), ns))
          selected->emplace(NameOf(ns));
      }
    }
    for (const json::Value& route :
         asker_.Mentioning(ApiKind("HTTPRoute"),
                           from == "Same" || confined_ ? "" : "*", id_.name)) {
      if (Attaches(route, spec) &&
          (!selected || selected->contains(
                            json::StringAt(route, {"metadata", "namespace"}))))
        ++count;
    }
    return count;
  }

  const json::Value& gateway_;
  const engine::ObjectId id_;
  const json::Value& configuration_;
  const bool confined_;
  Asker& asker_;
};

}  // namespace

json::Value Listener::Status(const json::Value& gateway, bool programmed,
                             absl::Time now) const {
  const json::Value& before =
      EntryOf(json::ArrayAt(gateway, {"status", "listeners"}), "name", name);
  json::Array conditions;
  const auto add = [&](const char* type, bool holds,
                       const std::optional<Fault>& fault,
                       const char* otherwise) {
    const json::Value& old =
        EntryOf(json::ArrayAt(before, {"conditions"}), "type", type);
    const std::string_view status = holds ? "True" : "False";
    conditions.push_back(
        {{"type", type},
         {"status", status},
         {"reason", fault ? fault->reason : otherwise},
         {"message", fault ? fault->message : ""},
         {"observedGeneration",
          json::IntAt(gateway, {"metadata", "generation"})},
         {"lastTransitionTime", json::StringAt(old, {"status"}) == status
                                    ? json::At(old, {"lastTransitionTime"})
                                    : json::Value(engine::Timestamp(now))}});
  };
  const bool sound = valid() && !unresolved;
  add("Accepted", !unaccepted, unaccepted, "Accepted");
  add("Conflicted", conflict.has_value(), conflict, "NoConflicts");
  add("ResolvedRefs", !unresolved, unresolved, "ResolvedRefs");
  add("Programmed", sound && programmed, std::nullopt,
      !sound       ? "Invalid"
      : programmed ? "Programmed"
                   : "Pending");
  json::Array kinds;
  if (takes_routes)
    kinds.push_back({{"group", kApiGroup}, {"kind", "HTTPRoute"}});
  return {{"name", name},
          {"supportedKinds", std::move(kinds)},
          {"attachedRoutes", routes},
          {"conditions", std::move(conditions)}};
}

bool IsConfined(const json::Value& configuration) {
  return json::StringAt(configuration, {"spec", "proxyScope"}) == "Namespace";
}

int64_t TargetPort(const json::Value& configuration, const Listener& listener) {
  return json::IntAt(configuration,
                     {"spec", "dataPlane", "targetPorts", listener.protocol},
                     listener.port);
}

std::vector<Listener> CheckListeners(const json::Value& gateway,
                                     const json::Value& configuration,
                                     Asker& asker) {
  Check check(gateway, configuration, asker);
  std::vector<Listener> listeners;
  for (const json::Value& spec : json::ArrayAt(gateway, {"spec", "listeners"}))
    listeners.push_back(check.Of(spec));
  return listeners;
}

}  // namespace trimtab::orchestrator::gateways
