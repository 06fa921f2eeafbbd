"""What a reconciler and a finalizer return."""

from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass
from datetime import timedelta

from trimtab._objects import Object


@dataclass(frozen=True)
class Child:
    """A child that needs more than server-side apply.

    Attributes:
        object: What should exist. Its namespace defaults to the parent's.
        create_only: Never update it: the first content stays, as a generated password must.
        recreate: Delete it and create it again if an immutable field changes.
        keep: Neither write nor prune it in this pass. `object` needs only apiVersion, kind and name.
        retain: Never delete it: neither by pruning, nor with the parent.
        irreplaceable: A parent that is restored from a backup waits for it, and does not make it anew.
        protect: If someone deletes it, it stays until it is pruned or the parent goes.
        after: Write it only while these other children of the reply are ready.
    """

    object: Object
    _: KW_ONLY
    create_only: bool = False
    recreate: bool = False
    keep: bool = False
    retain: bool = False
    irreplaceable: bool = False
    protect: bool = False
    after: Sequence["Object | Child"] = ()

    def __post_init__(self) -> None:
        if sum(map(bool, (self.create_only, self.recreate, self.keep))) > 1:
            raise ValueError("a child can have only one of create_only, recreate and keep")


@dataclass(frozen=True)
class Condition:
    """A standard condition. A `status` of None is "Unknown"; `reason` is one CamelCase word."""

    type: str
    status: bool | None
    reason: str
    message: str = ""


@dataclass(frozen=True)
class Event:
    """An event on the parent, recorded only if the pass changes a child or the status."""

    reason: str
    message: str
    _: KW_ONLY
    warning: bool = False


@dataclass(frozen=True)
class Patch:
    """An RFC 7386 merge patch to a related object that this call read, or to the parent's metadata."""

    target: Object
    merge_patch: Object
    subresource: str = ""


@dataclass(frozen=True)
class Desired:
    """What should be. `Desired()` changes nothing.

    Attributes:
        children: The complete set: any other child is deleted. None writes and deletes no child.
        complete: False writes `children` but deletes no others.
        status: Your fields of the parent's status. None leaves them as they are.
        conditions: They replace your earlier ones. Without "Ready", the engine sets it.
        events: Up to 16.
        requeue_after: Call again after this many seconds, even if nothing changes.
        patches: Changes to objects that the parent does not own.
        pending: There is nothing to tell yet: the status stays as it is, Ready included.
        provisional: If this pass changes a child, leave the status to the next, which sees the result.
        reads_status: If this pass writes the status, call again.
        delete_parent: Delete the parent, and ignore the rest.
    """

    children: Sequence[Object | Child] | None = None
    _: KW_ONLY
    complete: bool = True
    status: Object | None = None
    conditions: Sequence[Condition] = ()
    events: Sequence[Event] = ()
    requeue_after: float | timedelta | None = None
    patches: Sequence[Patch] = ()
    pending: bool = False
    provisional: bool = False
    reads_status: bool = False
    delete_parent: bool = False


@dataclass(frozen=True)
class Account:
    """The ServiceAccount that reads and writes a parent's children. It defaults to the parent's namespace."""

    name: str
    namespace: str = ""


@dataclass(frozen=True, kw_only=True)
class Done:
    """Cleanup has finished: the children and the parent may go."""

    patches: Sequence[Patch] = ()


@dataclass(frozen=True)
class NotYet:
    """Cleanup waits for what `message` says. Ask again after `requeue_after`, or 10 seconds."""

    message: str
    _: KW_ONLY
    requeue_after: float | timedelta | None = None
    patches: Sequence[Patch] = ()
    pending: bool = False
