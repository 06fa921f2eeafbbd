// A step that is a Crossplane composition function.
#include "absl/status/status_macros.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "google/protobuf/io/coded_stream.h"
#include "google/protobuf/io/zero_copy_stream_impl_lite.h"
#include "google/protobuf/util/message_differencer.h"
#include "libs/claims/pipeline.h"
#include "libs/claims/structs.h"
#include "libs/engine/manifest.h"
#include "libs/engine/replies.h"
#include "libs/engine/status.h"
#include "libs/pki/digest.h"

namespace trimtab::claims {
namespace {

constexpr int kMaxCalls = 6;

template <typename Value>
using Map = google::protobuf::Map<std::string, Value>;

std::string TagOf(const fn::RunFunctionRequest& request) {
  std::string bytes;
  {
    google::protobuf::io::StringOutputStream sink(&bytes);
    google::protobuf::io::CodedOutputStream stream(&sink);
    stream.SetSerializationDeterministic(true);
    if (!request.SerializeToCodedStream(&stream)) return "";
  }
  return pki::ShortDigest(bytes);
}

void Show(const Draft::Resource& from, fn::Resource& to) {
  if (from.object.is_object()) ToStruct(from.object, *to.mutable_resource());
  if (from.ready) to.set_ready(*from.ready ? fn::READY_TRUE : fn::READY_FALSE);
}

absl::Status Take(const fn::Resource& from, Draft::Resource& to) {
  ABSL_ASSIGN_OR_RETURN(to.object, FromStruct(from.resource()));
  to.ready.reset();
  if (from.ready() != fn::READY_UNSPECIFIED)
    to.ready = from.ready() == fn::READY_TRUE;
  return absl::OkStatus();
}

std::string_view ReasonOr(std::string_view reason, std::string_view otherwise) {
  return engine::IsReason(reason) ? reason : otherwise;
}

class FunctionStep {
 public:
  FunctionStep(const Step& step, const Scene& scene, Draft& draft)
      : step_(step), scene_(scene), draft_(draft) {}

  absl::StatusOr<bool> Run(const Function& function) {
    ABSL_RETURN_IF_ERROR(Prepare());
    fn::Requirements answered;
    for (int calls = 0; calls < kMaxCalls; ++calls) {
      if (unanswered_) return false;
      request_.mutable_meta()->clear_tag();
      request_.mutable_meta()->set_tag(TagOf(request_));
      ABSL_ASSIGN_OR_RETURN(fn::RunFunctionResponse response,
                            function(request_, scene_.stop));
      for (const fn::Result& result : response.results()) {
        if (result.severity() != fn::SEVERITY_FATAL) continue;
        TakeReports(response);
        draft_.fatal = result;
        return true;
      }
      if (google::protobuf::util::MessageDifferencer::Equivalent(
              response.requirements(), answered)) {
        ABSL_RETURN_IF_ERROR(TakeState(response));
        TakeReports(response);
        return true;
      }
      answered = response.requirements();
      *request_.mutable_context() = response.context();
      ABSL_RETURN_IF_ERROR(Answer(answered.extra_resources(),
                                  *request_.mutable_extra_resources()));
      ABSL_RETURN_IF_ERROR(
          Answer(answered.resources(), *request_.mutable_required_resources()));
    }
    return absl::FailedPreconditionError(
        "its requirements still changed after 6 calls");
  }

 private:
  const v1::Related& Look(const v1::Need& need) {
    const v1::Related* answer =
        engine::Require(scene_.answers, *draft_.reply.mutable_needs(), need);
    unanswered_ |= answer == nullptr;
    return answer == nullptr ? v1::Related::default_instance() : *answer;
  }

  json::Value Secret(std::string_view ns, std::string_view name) {
    return engine::FirstOf(Look(engine::MakeNeed({"v1", "Secret"}, ns, name)));
  }

  Details DetailsOf(const json::Value& composed) {
    const json::Value& place =
        json::At(composed, {"spec", "writeConnectionSecretToRef"});
    const std::string_view name = json::StringAt(place, {"name"});
    // Whoever can edit a namespaced object must not steer us to another's.
    std::string_view ns = json::StringAt(composed, {"metadata", "namespace"});
    if (ns.empty()) ns = json::StringAt(place, {"namespace"});
    return ns.empty() || name.empty() ? Details()
                                      : engine::SecretData(Secret(ns, name));
  }

  absl::Status Prepare() {
    for (const fn::Capability capability :
         {fn::CAPABILITY_CAPABILITIES, fn::CAPABILITY_REQUIRED_RESOURCES,
          fn::CAPABILITY_CREDENTIALS, fn::CAPABILITY_CONDITIONS})
      request_.mutable_meta()->add_capabilities(capability);
    const auto fill = [](const Details& details, Map<std::string>& to) {
      to.insert(details.begin(), details.end());
    };

    fn::State& observed = *request_.mutable_observed();
    ToStruct(scene_.composite,
             *observed.mutable_composite()->mutable_resource());
    fill(scene_.published,
         *observed.mutable_composite()->mutable_connection_details());
    for (const auto& [name, object] : scene_.composed) {
      fn::Resource& resource = (*observed.mutable_resources())[name];
      ToStruct(object, *resource.mutable_resource());
      fill(DetailsOf(object), *resource.mutable_connection_details());
    }

    fn::State& desired = *request_.mutable_desired();
    Show(draft_.composite, *desired.mutable_composite());
    fill(draft_.details,
         *desired.mutable_composite()->mutable_connection_details());
    for (const auto& [name, resource] : draft_.resources)
      Show(resource, (*desired.mutable_resources())[name]);

    if (step_.input.is_object())
      ToStruct(step_.input, *request_.mutable_input());
    *request_.mutable_context() = draft_.context;
    for (const auto& [name, id] : step_.credentials) {
      const json::Value secret = Secret(id.ns, id.name);
      if (secret.is_null() && !unanswered_) {
        return absl::FailedPreconditionError(absl::StrCat(
            "its credentials, the ", id.ToString(), ", do not exist"));
      }
      fill(engine::SecretData(secret), *(*request_.mutable_credentials())[name]
                                            .mutable_credential_data()
                                            ->mutable_data());
    }
    return absl::OkStatus();
  }

  absl::Status Answer(const Map<fn::ResourceSelector>& selectors,
                      Map<fn::Resources>& answers) {
    answers.clear();
    for (const auto& [key, selector] : selectors) {
      const Details labels(selector.match_labels().labels().begin(),
                           selector.match_labels().labels().end());
      // They may come from a tenant, and must not turn into other terms.
      const bool valid = std::ranges::all_of(labels, [](const auto& it) {
        return kube::IsLabelKey(it.first) && kube::IsLabelValue(it.second);
      });
      if (!valid) {
        return absl::FailedPreconditionError(
            absl::StrCat("its requirement \"", key, "\" has an invalid label"));
      }
      fn::Resources& found = answers[key];
      // To a need, an empty name would mean every object.
      if (selector.has_match_name() && selector.match_name().empty()) continue;
      const v1::Related& related = Look(engine::MakeNeed(
          {selector.api_version(), selector.kind()}, selector.namespace_(),
          selector.match_name(),
          absl::StrJoin(labels, ",", absl::PairFormatter("="))));
      for (const std::string& text : related.objects()) {
        ABSL_ASSIGN_OR_RETURN(const json::Value object, json::Parse(text));
        ToStruct(object, *found.add_items()->mutable_resource());
      }
    }
    return absl::OkStatus();
  }

  absl::Status TakeState(fn::RunFunctionResponse& response) {
    if (!response.has_desired()) {
      return absl::FailedPreconditionError(
          "its reply has no desired state, not even an empty one");
    }
    const fn::State& desired = response.desired();
    ABSL_RETURN_IF_ERROR(Take(desired.composite(), draft_.composite))
            .SetPrepend()
        << "the composite's ";
    const auto& details = desired.composite().connection_details();
    draft_.details = {details.begin(), details.end()};
    std::erase_if(draft_.resources, [&](const auto& entry) {
      return !desired.resources().contains(entry.first);
    });
    for (const auto& [name, resource] : desired.resources()) {
      const auto [slot, added] = draft_.resources.try_emplace(name);
      // A function cannot say which are, and most stand for something outside.
      if (added) slot->second.policy.set_irreplaceable(true);
      slot->second.stays_put |= added;
      ABSL_RETURN_IF_ERROR(Take(resource, slot->second)).SetPrepend() << name;
    }
    draft_.context = std::move(*response.mutable_context());
    return absl::OkStatus();
  }

  void TakeReports(const fn::RunFunctionResponse& response) {
    for (const fn::Result& result : response.results()) {
      v1::Event& event = *draft_.reply.add_events();
      event.set_warning(result.severity() != fn::SEVERITY_NORMAL);
      event.set_reason(ReasonOr(result.reason(), "ComposeResources"));
      event.set_message(
          draft_.Redacted(absl::StrCat(step_.name, ": ", result.message())));
    }
    for (const fn::Condition& source : response.conditions()) {
      v1::Condition condition;
      condition.set_type(source.type());
      if (source.status() == fn::STATUS_TRUE)
        condition.set_status(v1::Condition::STATUS_TRUE);
      if (source.status() == fn::STATUS_FALSE)
        condition.set_status(v1::Condition::STATUS_FALSE);
      condition.set_reason(ReasonOr(source.reason(), "Reported"));
      condition.set_message(source.message());
      draft_.Set(condition, source.target() == fn::TARGET_COMPOSITE_AND_CLAIM);
    }
    const absl::Duration ttl = absl::Seconds(response.meta().ttl().seconds()) +
                               absl::Nanoseconds(response.meta().ttl().nanos());
    if (ttl > absl::ZeroDuration())
      engine::RequeueAfter(draft_.reply, std::max(ttl, absl::Seconds(1)));
  }

  const Step& step_;
  const Scene& scene_;
  Draft& draft_;
  fn::RunFunctionRequest request_;
  bool unanswered_ = false;
};

}  // namespace

absl::StatusOr<bool> RunFunction(const Callees& callees, const Step& step,
                                 const Scene& scene, Draft& draft) {
  ABSL_ASSIGN_OR_RETURN(const Function function, callees.function(step));
  return FunctionStep(step, scene, draft).Run(function);
}

}  // namespace trimtab::claims
