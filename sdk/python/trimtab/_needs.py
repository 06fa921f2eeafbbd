"""Tracks which related objects one call asks for, and which of them its request carried."""

import json
from collections.abc import Iterable, Sequence
from dataclasses import KW_ONLY, asdict, dataclass, replace

from trimtab._objects import Object
from trimtab.orchestrator.v1 import reconciler_pb2 as pb

MAX_NEEDS = 256


@dataclass(frozen=True)
class Need:
    """A query for related objects. Empty fields mean any name, the parent's namespace, any labels."""

    api_version: str
    kind: str
    name: str = ""
    _: KW_ONLY
    namespace: str = ""
    label_selector: str = ""

    def __post_init__(self) -> None:
        for field, value in vars(self).items():
            if not isinstance(value, str):
                raise TypeError(f"{field} must be a string, not {type(value).__name__}")


def decode_need(need: pb.Need) -> Need:
    """Returns the hashable form of the message."""
    return Need(
        need.api_version, need.kind, need.name, namespace=need.namespace, label_selector=need.label_selector
    )


class Unanswered(BaseException):
    """Ends a call that lacks a related object. Not an Exception, so `except Exception` lets it by."""


class Ledger:
    """The needs of one call."""

    def __init__(self, related: Iterable[pb.Related], parent_namespace: str) -> None:
        self._parent_namespace = parent_namespace
        self._answers = {self._canonical(decode_need(answer.need)): answer.objects for answer in related}
        self._used: dict[Need, None] = {}  # An ordered set.

    def look_up(self, needs: Sequence[Need]) -> list[list[Object]]:
        """Records all of `needs`, then answers each or raises Unanswered."""
        needs = [self._canonical(need) for need in needs]
        self._used.update(dict.fromkeys(needs))
        if any(need not in self._answers for need in needs):
            raise Unanswered
        return [[json.loads(text) for text in self._answers[need]] for need in needs]

    def unanswered(self) -> bool:
        """Tells whether the function asked for something that the request lacks."""
        return not self._used.keys() <= self._answers.keys()

    def needs(self) -> list[pb.Need]:
        """Returns what the reply must list."""
        needs = list(self._used)
        if len(needs) > MAX_NEEDS:
            raise ValueError(f"{len(needs)} needs exceed the limit of {MAX_NEEDS}: use a label selector")
        if self.unanswered():
            # The code that did not run yet likely wants the earlier answers, and to ask for
            # each of them again would take a call.
            needs += [need for need in self._answers if need not in self._used]
        return [pb.Need(**asdict(need)) for need in needs[:MAX_NEEDS]]

    def _canonical(self, need: Need) -> Need:
        return replace(need, namespace="") if need.namespace == self._parent_namespace else need
