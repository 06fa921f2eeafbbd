#include "libs/engine/outlook.h"

#include "absl/algorithm/container.h"
#include "absl/status/status_macros.h"
#include "absl/strings/str_cat.h"
#include "libs/engine/problem.h"

namespace trimtab::engine {
namespace {

using Role = Views::Role;

absl::Status Refuse(const Kind& kind, std::string_view why) {
  return Problem(Reason::kInvalidReply,
                 absl::StrCat(kind.kind, " in ", kind.api_version, " ", why));
}

}  // namespace

Outlook::Outlook(const Spec& spec, Views& views, std::string parent_key,
                 std::stop_token stop)
    : spec_(spec),
      views_(views),
      parent_key_(std::move(parent_key)),
      stop_(std::move(stop)),
      account_(spec.delegates ? kube::ServiceAccount() : spec.account),
      scope_(spec.watch_namespace) {}

void Outlook::Delegate(const Parent& parent, kube::ServiceAccount account) {
  account_ = std::move(account);
  piecemeal_ = !parent.home().empty() &&
               (spec_.allowed_namespaces.empty() || spec_.record_children);
  if (piecemeal_) scope_ = parent.home();
}

absl::StatusOr<View*> Outlook::Children(const Kind& kind, std::string_view ns) {
  if (View* listed = views_.Listed(Role::kChild, kind)) return listed;
  if (!spec_.any_child_kind && !absl::c_linear_search(spec_.children, kind))
    return Refuse(kind, "is not among the Controller's spec.children");
  return Use(Role::kChild, kind, piecemeal_ && !ns.empty() ? ns : scope_);
}

absl::StatusOr<View*> Outlook::Related(const Kind& kind, std::string_view ns) {
  if (View* listed = views_.Listed(Role::kRelated, kind)) return listed;
  if (!spec_.any_related_kind)
    return Refuse(kind, "is not among the Controller's spec.related");
  return Use(Role::kRelated, kind, ns);
}

absl::StatusOr<View*> Outlook::Use(Role role, const Kind& kind,
                                   std::string_view ns) {
  if (blind()) return Refuse(kind, "needs an account, and Delegate named none");
  ABSL_ASSIGN_OR_RETURN(
      View * view,
      views_.Use(parent_key_, {role, kind, account_, std::string(ns)}, stop_));
  // That is cheaper than to fail, and to ask the reconciler again.
  if (read_.insert(view).second) view->AwaitStart(absl::Seconds(1));
  return view;
}

}  // namespace trimtab::engine
