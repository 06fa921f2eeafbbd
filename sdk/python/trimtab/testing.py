"""Runs a reconciler or an admission hook on plain dicts, with no cluster and no server.

The function runs through the server's own code, so everything crosses JSON and is checked the
same way. Exceptions reach the test unchanged. The defaults of a CRD are not applied.
"""

import json
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any, TypeVar

from trimtab._calls import Finalizer, Reconciler, call_finalize, call_reconcile
from trimtab._encoding import as_child
from trimtab._needs import Need, decode_need
from trimtab._objects import Object, find, identify, namespace_of, to_json
from trimtab._replies import Child, Condition, Desired, Done, Event, NotYet, Patch
from trimtab._request import Request
from trimtab._review_testing import ReviewResult, review
from trimtab._selectors import parse_selector
from trimtab.orchestrator.v1 import reconciler_pb2 as pb

__all__ = ["Result", "ReviewResult", "finalize", "reconcile", "review"]

_Returned = TypeVar("_Returned")
_Reply = TypeVar("_Reply", pb.ReconcileResponse, pb.FinalizeResponse)

_MAX_REPEATS = 8


@dataclass(frozen=True, kw_only=True)
class Result:
    """What the orchestrator would be told.

    Attributes:
        children: The desired children.
        complete: Whether the reply allows pruning.
        pruned: The existing children that a complete reply leaves out.
        status: None if the reply leaves it as it is.
        conditions: By type.
        events: As returned.
        requeue_after: In seconds; None sets no timer.
        patches: As returned.
        pending: As returned.
        needs: What the reply depends on.
    """

    children: list[Object]
    complete: bool
    pruned: list[Object]
    status: Object | None
    conditions: dict[str, Condition]
    events: list[Event]
    requeue_after: float | None
    patches: list[Patch]
    pending: bool
    needs: list[Need]
    _options: list[Child] = field(repr=False, compare=False)
    _namespace: str = field(repr=False, compare=False)

    def child(self, kind: str, name: str, *, namespace: str = "", api_version: str = "") -> Object | None:
        """Returns a desired child, by default from the parent's namespace, or None."""
        # A desired child that names no namespace is in the parent's, not in every one.
        elsewhere = namespace not in ("", self._namespace)
        candidates = [child for child in self.children if namespace_of(child) or not elsewhere]
        return find(candidates, kind, name, namespace or self._namespace, api_version)

    def options(self, kind: str, name: str, *, namespace: str = "", api_version: str = "") -> Child:
        """Returns a desired child with its `create_only`, `after` and so on, or raises LookupError."""
        child = self.child(kind, name, namespace=namespace, api_version=api_version)
        if child is None:
            raise LookupError(f"the reply has no {kind} named {name}")
        return self._options[self.children.index(child)]


def reconcile(
    function: Reconciler,
    parent: Object,
    *,
    children: Sequence[Object] = (),
    related: Sequence[Object] = (),
    controller: str = "test",
    dry_run: bool = False,
    step_input: Object | None = None,
) -> Result:
    """Runs one pass. `children` exist already; `related` is what the function can ask for."""
    returned: list[Desired] = []
    fields = _request_fields(parent, children, controller=controller, dry_run=dry_run)
    fields["input"] = to_json(step_input or {}, "the step's input")
    namespace = namespace_of(parent)
    reply = _run_pass(
        lambda answers: call_reconcile(
            _recording(function, returned), pb.ReconcileRequest(related=answers, **fields)
        ),
        related,
        namespace,
    )
    desired = returned[-1]
    wanted = [json.loads(child.object) for child in reply.children]
    identities = {identify(child, "a child", namespace) for child in wanted}
    left_out = [child for child in children if identify(child, "a child", namespace) not in identities]
    return Result(
        children=wanted,
        complete=reply.complete,
        pruned=left_out if reply.complete else [],
        status=json.loads(reply.status) if reply.status else None,
        conditions={condition.type: condition for condition in desired.conditions},
        events=list(desired.events),
        requeue_after=reply.requeue_after_seconds or None,
        patches=list(desired.patches),
        pending=reply.pending,
        needs=[decode_need(need) for need in reply.needs],
        _options=[as_child(child) for child in desired.children or ()],
        _namespace=namespace,
    )


def finalize(
    function: Finalizer,
    parent: Object,
    *,
    children: Sequence[Object] = (),
    related: Sequence[Object] = (),
    controller: str = "test",
    dry_run: bool = False,
) -> Done | NotYet:
    """Like `reconcile`, for a parent that is being deleted. Returns the function's checked answer."""
    returned: list[Done | NotYet] = []
    fields = _request_fields(parent, children, controller=controller, dry_run=dry_run)
    _run_pass(
        lambda answers: call_finalize(
            _recording(function, returned), pb.FinalizeRequest(related=answers, **fields)
        ),
        related,
        namespace_of(parent),
    )
    return returned[-1]


def _request_fields(parent: Object, children: Sequence[Object], **others: object) -> dict[str, Any]:
    return {
        "parent": _object_json(parent, "the parent"),
        "children": [_object_json(child, "an existing child") for child in children],
        **others,
    }


def _object_json(obj: Object, role: str) -> str:
    identify(obj, role)
    return to_json(obj, role)


def _recording(
    function: Callable[[Request], _Returned], returned: list[_Returned]
) -> Callable[[Request], _Returned]:
    def record(request: Request) -> _Returned:
        returned.append(function(request))
        return returned[-1]

    return record


def _run_pass(
    call: Callable[[list[pb.Related]], _Reply], related: Sequence[Object], namespace: str
) -> _Reply:
    answers: list[pb.Related] = []
    for _ in range(1 + _MAX_REPEATS):
        reply = call(answers)
        if set(map(decode_need, reply.needs)) <= {decode_need(answer.need) for answer in answers}:
            return reply
        answers = [pb.Related(need=need, objects=_matches(need, related, namespace)) for need in reply.needs]
    raise RuntimeError(
        f"the function still asks for more after {_MAX_REPEATS} repeated calls, where the orchestrator "
        "gives up: ask for several objects at once with request.fetch"
    )


def _matches(need: pb.Need, related: Sequence[Object], parent_namespace: str) -> list[str]:
    selects = parse_selector(need.label_selector)
    namespace = need.namespace or parent_namespace
    matches = []
    for obj in related:
        identity = identify(obj, "a related object", parent_namespace)
        if (
            (identity.api_version, identity.kind) == (need.api_version, need.kind)
            and need.name in ("", identity.name)
            and namespace in ("", identity.namespace)
            and selects(obj["metadata"].get("labels") or {})
        ):
            matches.append(to_json(obj, str(identity)))
    return matches
