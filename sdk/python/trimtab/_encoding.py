"""Checks what a reconciler or finalizer returned and turns it into the reply message."""

import math
from collections.abc import Sequence
from datetime import timedelta
from typing import TypeVar

from trimtab._objects import Identity, Object, identify, to_json
from trimtab._replies import Account, Child, Condition, Desired, Done, Event, NotYet, Patch
from trimtab.orchestrator.v1 import reconciler_pb2 as pb

_T = TypeVar("_T")

_OVERDUE_SECONDS = 1.0
_CONDITION_STATUS = {
    True: pb.Condition.STATUS_TRUE,
    False: pb.Condition.STATUS_FALSE,
    None: pb.Condition.STATUS_UNSPECIFIED,
}


def encode_desired(desired: object, parent_namespace: str) -> pb.ReconcileResponse:
    """Raises TypeError or ValueError rather than guess: a wrong guess could delete children."""
    if not isinstance(desired, Desired):
        raise TypeError(f"reconcile must return trimtab.Desired, not {type(desired).__name__}")
    return pb.ReconcileResponse(
        children=[] if desired.children is None else _children(desired.children, parent_namespace),
        complete=desired.children is not None and desired.complete,
        status="" if desired.status is None else to_json(desired.status, "status"),
        conditions=[_condition(each) for each in checked_list(desired.conditions, "conditions", Condition)],
        events=[
            pb.Event(warning=event.warning, reason=event.reason, message=event.message)
            for event in checked_list(desired.events, "events", Event)
        ],
        requeue_after_seconds=_seconds(desired.requeue_after),
        patches=_patches(desired.patches),
        pending=desired.pending,
        provisional=desired.provisional,
        reads_status=desired.reads_status,
        delete_parent=desired.delete_parent,
    )


def encode_cleanup(cleanup: object) -> pb.FinalizeResponse:
    """Raises TypeError unless `cleanup` is Done or NotYet."""
    if isinstance(cleanup, Done):
        return pb.FinalizeResponse(done=True, patches=_patches(cleanup.patches))
    if isinstance(cleanup, NotYet):
        return pb.FinalizeResponse(
            message=cleanup.message,
            requeue_after_seconds=_seconds(cleanup.requeue_after),
            patches=_patches(cleanup.patches),
            pending=cleanup.pending,
        )
    raise TypeError(f"finalize must return trimtab.Done() or trimtab.NotYet(), not {type(cleanup).__name__}")


def encode_account(account: object, parent_namespace: str) -> pb.DelegateResponse:
    """Raises TypeError unless `account` is an Account or None."""
    if account is None:
        return pb.DelegateResponse()
    if not isinstance(account, Account):
        raise TypeError(f"delegate must return trimtab.Account or None, not {type(account).__name__}")
    return pb.DelegateResponse(
        account=pb.Account(namespace=account.namespace or parent_namespace, name=account.name)
    )


def as_child(child: Object | Child) -> Child:
    """Gives a plain dict the default options."""
    return child if isinstance(child, Child) else Child(child)


def checked_list(items: Sequence[_T], field: str, *types: type) -> Sequence[_T]:
    """Raises TypeError unless `items` is a list or tuple that holds only the given types."""
    # Not any iterable: {} or a spent generator would pass for "no children".
    if not isinstance(items, list | tuple):
        raise TypeError(f"{field} must be a list, not {type(items).__name__}")
    for index, item in enumerate(items):
        if not isinstance(item, types):
            expected = " or ".join(each.__name__ for each in types)
            raise TypeError(f"{field}[{index}] must be {expected}, not {type(item).__name__}")
    return items


def _children(children: Sequence[Object | Child], namespace: str) -> list[pb.Child]:
    by_identity: dict[Identity, Child] = {}
    for index, child in enumerate(map(as_child, checked_list(children, "children", dict, Child))):
        identity = identify(child.object, f"children[{index}]", namespace)
        if identity in by_identity:
            raise ValueError(f"{identity} is among the children twice")
        by_identity[identity] = child

    encoded = []
    for identity, child in by_identity.items():
        message = pb.Child(
            object=to_json(child.object, str(identity)),
            update=_update(child),
            retain=child.retain,
            irreplaceable=child.irreplaceable,
            protect=child.protect,
        )
        for other in map(as_child, checked_list(child.after, "after", dict, Child)):
            role = f"what {identity} comes after"
            awaited = identify(other.object, role, namespace)
            if awaited == identity or awaited not in by_identity:
                raise ValueError(f"{identity} comes after {awaited}, which is not another of the children")
            message.after.append(_reference(other.object, role))
        encoded.append(message)
    return encoded


def _update(child: Child) -> pb.Child.Update:
    if child.create_only:
        return pb.Child.UPDATE_CREATE_ONLY
    if child.recreate:
        return pb.Child.UPDATE_RECREATE
    return pb.Child.UPDATE_KEEP if child.keep else pb.Child.UPDATE_UNSPECIFIED


def _reference(obj: Object, role: str) -> pb.Reference:
    return pb.Reference(**identify(obj, role)._asdict())


def _condition(condition: Condition) -> pb.Condition:
    if not isinstance(condition.status, bool | None):
        raise TypeError(f"the status of condition {condition.type} must be True, False or None")
    status = _CONDITION_STATUS[condition.status]
    return pb.Condition(
        type=condition.type, status=status, reason=condition.reason, message=condition.message
    )


def _patches(patches: Sequence[Patch]) -> list[pb.Patch]:
    return [
        pb.Patch(
            target=_reference(patch.target, "a patch's target"),
            merge_patch=to_json(patch.merge_patch, "a merge patch"),
            subresource=patch.subresource,
        )
        for patch in checked_list(patches, "patches", Patch)
    ]


def _seconds(delay: float | timedelta | None) -> float:
    if delay is None:
        return 0
    seconds = delay.total_seconds() if isinstance(delay, timedelta) else delay
    if not math.isfinite(seconds):
        raise ValueError(f"requeue_after must be finite, not {seconds}")
    # On the wire 0 sets no timer, which is not what `deadline - now` means once it has run out.
    return seconds if seconds > 0 else _OVERDUE_SECONDS
