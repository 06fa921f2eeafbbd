#pragma once

#include <optional>
#include <string>

#include "absl/status/statusor.h"
#include "libs/cluster/cluster.h"
#include "libs/json/fields.h"
#include "libs/kube/discovery.h"
#include "libs/kube/selector.h"
#include "libs/store/object.h"

namespace trimtab::cluster {

// A query, checked and parsed. Immutable.
class Filter {
 public:
  static absl::StatusOr<Filter> Parse(const api::Query& query);

  const api::Query& query() const { return query_; }
  const kube::FieldSelector& field_selector() const { return fields_; }

  // Whether `narrower`'s objects are those of ours that it Matches.
  bool Covers(const Filter& narrower) const;
  // `object` comes from a filter that covers this one.
  bool Matches(const store::Object& object) const;
  // Whether an object can stop matching without being deleted.
  bool CanBeLeft() const;

  // The collection's path and a query with the selectors, ready for "&more".
  absl::StatusOr<std::string> Path(const kube::Resource& resource) const;

  // The object as the query's `fields` want it.
  std::string Render(std::string text) const;
  // Whether a change shows in those fields.
  bool Notices(const store::Object& before, const store::Object& after) const;

 private:
  api::Query query_;
  kube::LabelSelector labels_;
  kube::FieldSelector fields_;
  std::optional<json::Projection> projection_;
};

}  // namespace trimtab::cluster
