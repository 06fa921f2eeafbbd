"""The part of `trimtab.testing` that runs an admission hook."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from trimtab._calls import Reviewer, call_review
from trimtab._objects import Object, namespace_of, to_json
from trimtab._review import User
from trimtab.admission.v1 import handler_pb2 as pb

# By operation: whether the request has an object, and an old one.
_OPERATIONS = {
    "CREATE": (True, False),
    "UPDATE": (True, True),
    "DELETE": (False, True),
    "CONNECT": (True, False),
}


@dataclass(frozen=True, kw_only=True)
class ReviewResult:
    """What the admission service would be told.

    Attributes:
        allowed: The verdict.
        message: Why it is denied.
        causes: Pairs of a field and what is wrong with it.
        warnings: As returned.
        object: The object that goes on, changed or not; None after a denial and for DELETE.
    """

    allowed: bool
    message: str
    causes: list[tuple[str, str]]
    warnings: list[str]
    object: Object | None


def review(
    function: Reviewer,
    object: Object | None = None,
    *,
    old_object: Object | None = None,
    operation: str | None = None,
    user: User | None = None,
    related: Mapping[str, Sequence[Object]] | None = None,
    hook: str = "test",
    resource: str = "",
    subresource: str = "",
    dry_run: bool = False,
) -> ReviewResult:
    """Runs one review. The operation defaults to CREATE, UPDATE or DELETE, by the objects given.

    `related` has the objects for each name in the hook's `spec.related`. They all reach the
    function: the hook's `match` is not applied.
    """
    subject = old_object if object is None else object
    if subject is None:
        raise ValueError("give an object, an old_object or both")
    fitting = [
        name for name, has in _OPERATIONS.items() if has == (object is not None, old_object is not None)
    ]
    if operation is not None and operation not in fitting:
        raise ValueError(f"with these objects the operation is {' or '.join(fitting)}, not {operation}")
    user = user or User("test")
    request = pb.ReviewRequest(
        object="" if object is None else to_json(object, "the object"),
        old_object="" if old_object is None else to_json(old_object, "the old object"),
        hook=hook,
        operation=operation or fitting[0],
        api_version=subject.get("apiVersion"),
        kind=subject.get("kind"),
        resource=resource,
        subresource=subresource,
        namespace=namespace_of(subject),
        name=subject.get("metadata", {}).get("name"),
        user=pb.User(name=user.name, uid=user.uid, groups=user.groups, extra=to_json(user.extra, "extra")),
        dry_run=dry_run,
        related=[
            pb.RelatedObjects(name=name, objects=[to_json(each, "a related object") for each in objects])
            for name, objects in (related or {}).items()
        ],
    )
    reply = call_review(function, request)
    allowed = reply.verdict == pb.ReviewResponse.VERDICT_ALLOW
    text = reply.object or request.object
    return ReviewResult(
        allowed=allowed,
        message=reply.message,
        causes=[(cause.field, cause.message) for cause in reply.causes],
        warnings=list(reply.warnings),
        object=json.loads(text) if allowed and text else None,
    )
