#include "services/certificates/members.h"

#include "absl/status/status_macros.h"
#include "absl/strings/str_cat.h"
#include "absl/time/clock.h"
#include "libs/engine/writer.h"
#include "libs/pki/digest.h"

namespace trimtab::certificates {
namespace {

namespace api = cluster::api;

constexpr char kNamespaceLabel[] = "trimtab.io/member-namespace";

api::Query Leases(const Settings& settings, const std::string& selector) {
  api::Query query;
  *query.mutable_kind() = cluster::MakeKind("coordination.k8s.io/v1", "Lease");
  query.set_namespace_(settings.ns);
  query.set_label_selector(selector);
  return query;
}

engine::View::Options ByNamespace(const Settings& settings) {
  engine::View::Options options{
      .group_of =
          [](const store::Object& lease) {
            return std::string(
                kube::LabelValue(lease.labels(), kNamespaceLabel).value_or(""));
          },
      .on_change = [](const engine::View::Change&) {},
      .on_health = [] {}};
  *options.request.mutable_query() = Leases(settings, kNamespaceLabel);
  return options;
}

std::string NameOf(const Members::Member& member) {
  return "trimtab-ack-" + pki::ShortDigest(absl::StrCat(member.authority, " ",
                                                        member.account.User(),
                                                        " ", member.instance));
}

}  // namespace

Members::Members(cluster::Cluster& direct, const Settings& settings)
    : direct_(direct),
      settings_(settings),
      leases_(direct, ByNamespace(settings)) {
  leases_.Start();
}

Members::~Members() { leases_.Stop(); }

api::WriteRequest Members::WriteTo(const std::string& name,
                                   api::Write::Verb verb) const {
  api::WriteRequest request;
  api::Write& write = *request.add_writes();
  write.set_verb(verb);
  *write.mutable_kind() = Leases(settings_, "").kind();
  write.set_namespace_(settings_.ns);
  write.set_name(name);
  write.set_field_manager("trimtab-certificates");
  write.set_force(verb == api::Write::VERB_APPLY);
  write.set_discard_result(true);
  return request;
}

absl::Status Members::Record(const Member& member, Acknowledgement loaded,
                             const std::stop_token& stop) {
  const std::string name = NameOf(member);
  if (leases_.Find(store::KeyOf(settings_.ns, name)) == nullptr &&
      leases_.InGroup(member.account.ns).size() >= kMaxPerNamespace) {
    return absl::ResourceExhaustedError(
        "a namespace has at most 2,000 processes");
  }
  loaded.holder = absl::StrCat(member.account.ns, "/", member.account.name, " ",
                               member.instance);
  loaded.renewed = absl::Now();
  loaded.life = 3 * settings_.acknowledge_period;
  json::Value lease = loaded.ToLease();
  json::Ensure(lease, {"metadata", "name"}) = name;
  json::Ensure(lease, {"metadata", "labels"}) = {
      {kAuthorityLabel, member.authority},
      {kNamespaceLabel, member.account.ns}};
  api::WriteRequest request = WriteTo(name, api::Write::VERB_APPLY);
  request.mutable_writes(0)->set_body(json::Serialize(lease));
  const absl::Status status =
      cluster::WriteOne(direct_, request, stop).status();
  return status.ok() ? status : absl::UnavailableError(status.message());
}

absl::Status Members::Forget(const Member& member,
                             const std::stop_token& stop) {
  const absl::Status status =
      cluster::WriteOne(direct_,
                        WriteTo(NameOf(member), api::Write::VERB_DELETE), stop)
          .status();
  return status.ok() || absl::IsNotFound(status)
             ? absl::OkStatus()
             : absl::UnavailableError(status.message());
}

absl::StatusOr<std::vector<Acknowledgement>> Members::Of(
    const std::string& authority, bool fresh, absl::Time up_since,
    const std::stop_token& stop) {
  api::ListRequest request;
  *request.mutable_query() = Leases(
      settings_,
      absl::StrCat(kNamespaceLabel, ",", kAuthorityLabel, "=", authority));
  request.set_allow_cached(!fresh);
  const absl::Time now = absl::Now();
  ABSL_ASSIGN_OR_RETURN(const auto leases,
                        engine::ReadObjects(direct_, request, stop));
  std::vector<Acknowledgement> live;
  for (const json::Value& lease : leases) {
    Acknowledgement read = Acknowledgement::FromLease(lease);
    read.holds &= !read.Lapsed(up_since, now);
    if (!read.Forgotten(up_since, now)) live.push_back(std::move(read));
  }
  return live;
}

void Members::Sweep(absl::Time up_since, const std::stop_token& stop) {
  for (const store::ObjectPtr& lease : leases_.InNamespace("")) {
    const json::Value object = json::Parse(lease->Text()).value_or(nullptr);
    if (!Acknowledgement::FromLease(object).Forgotten(up_since, absl::Now()))
      continue;
    api::WriteRequest request;
    *request.add_writes() =
        engine::Order::On(object, api::Write::VERB_DELETE, nullptr, nullptr, "")
            .write;
    // It fails if the Lease has been renewed meanwhile.
    cluster::WriteOne(direct_, request, stop).IgnoreError();
  }
}

}  // namespace trimtab::certificates
