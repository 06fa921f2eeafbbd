#include "libs/cluster/filter.h"

#include "absl/status/status_macros.h"
#include "absl/strings/str_cat.h"
#include "libs/kube/names.h"

namespace trimtab::cluster {

absl::StatusOr<Filter> Filter::Parse(const api::Query& query) {
  if (!query.namespace_().empty() && !kube::IsDnsLabel(query.namespace_())) {
    return absl::InvalidArgumentError(
        absl::StrCat("\"", query.namespace_().substr(0, 100),
                     "\" is not a valid namespace"));
  }
  if (query.fields_size() > 32) {
    return absl::InvalidArgumentError("a query names at most 32 fields");
  }
  Filter filter;
  filter.query_ = query;
  ABSL_ASSIGN_OR_RETURN(filter.labels_,
                        kube::LabelSelector::Parse(query.label_selector()));
  ABSL_ASSIGN_OR_RETURN(filter.fields_,
                        kube::FieldSelector::Parse(query.field_selector()));
  if (query.fields().empty()) return filter;

  json::Projection& projection = filter.projection_.emplace();
  projection.Keep({"apiVersion"});
  projection.Keep({"kind"});
  for (const char* field : {"name", "namespace", "uid", "resourceVersion"}) {
    projection.Keep({"metadata", field});
  }
  for (const std::string& field : query.fields()) {
    ABSL_ASSIGN_OR_RETURN(const json::Pointer pointer,
                          json::ParsePointer(field));
    projection.Keep(pointer);
  }
  return filter;
}

bool Filter::Covers(const Filter& narrower) const {
  const api::Query& other = narrower.query_;
  return query_.kind().kind() == other.kind().kind() &&
         query_.kind().api_version() == other.kind().api_version() &&
         (query_.namespace_().empty() ||
          query_.namespace_() == other.namespace_()) &&
         labels_.Covers(narrower.labels_) && fields_.Covers(narrower.fields_);
}

bool Filter::Matches(const store::Object& object) const {
  return (query_.namespace_().empty() || query_.namespace_() == object.ns()) &&
         labels_.Matches(object.labels()) &&
         fields_.Matches(object.ns(), object.name());
}

bool Filter::CanBeLeft() const {
  return !labels_.empty() || fields_.CanBeLeft();
}

absl::StatusOr<std::string> Filter::Path(const kube::Resource& resource) const {
  ABSL_ASSIGN_OR_RETURN(const std::string path,
                        resource.Path(query_.namespace_()));
  return absl::StrCat(path,
                      "?labelSelector=", kube::Escape(query_.label_selector()),
                      "&fieldSelector=", kube::Escape(query_.field_selector()));
}

std::string Filter::Render(std::string text) const {
  return projection_ ? projection_->Apply(text) : std::move(text);
}

bool Filter::Notices(const store::Object& before,
                     const store::Object& after) const {
  if (!projection_) return true;
  // These two change with every write, whatever it was about.
  const auto content = [&](const store::Object& object) {
    return json::Without(
        json::Without(Render(object.Text()), "metadata", "managedFields"),
        "metadata", "resourceVersion");
  };
  return content(before) != content(after);
}

}  // namespace trimtab::cluster
