"""What an admission hook is given."""

import json
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import KW_ONLY, dataclass, field
from functools import cached_property

from trimtab._objects import Object
from trimtab.admission.v1 import handler_pb2 as pb


@dataclass(frozen=True)
class User:
    """Who made a request. `extra` is whatever else the authenticator said."""

    name: str
    _: KW_ONLY
    uid: str = ""
    groups: list[str] = field(default_factory=list)
    extra: dict[str, list[str]] = field(default_factory=dict)


class Review:
    """One request to the API server, before it is stored. Objects are parsed on first use.

    Attributes:
        hook: The AdmissionHook's name.
        operation: "CREATE", "UPDATE", "DELETE" or "CONNECT".
        api_version: Of the object, as in a manifest.
        kind: Of the object.
        resource: Such as "deployments".
        subresource: Such as "status"; usually "".
        namespace: "" for a cluster-scoped object.
        name: "" if the API server has yet to generate it.
        user: Who made the request.
        dry_run: Nothing will be stored: cause no effect outside.
        related: The objects for each name in the hook's `spec.related`, from a cache that may lag.
    """

    def __init__(self, message: pb.ReviewRequest) -> None:
        self.hook: str = message.hook
        self.operation: str = message.operation
        self.api_version: str = message.api_version
        self.kind: str = message.kind
        self.resource: str = message.resource
        self.subresource: str = message.subresource
        self.namespace: str = message.namespace
        self.name: str = message.name
        user = message.user
        self.user = User(user.name, uid=user.uid, groups=list(user.groups), extra=_parse(user.extra) or {})
        self.dry_run: bool = message.dry_run
        self.related: Mapping[str, list[Object]] = _Related(message.related)
        self._message = message

    @cached_property
    def object(self) -> Object | None:
        """As it would be stored; None for DELETE. After changing it, return `Allow(review.object)`."""
        return _parse(self._message.object)

    @cached_property
    def old_object(self) -> Object | None:
        """As it is stored now; None for CREATE and CONNECT."""
        return _parse(self._message.old_object)

    def _object_changed(self) -> bool:
        # A function that never read the object pays for no parsing.
        return "object" in vars(self) and self.object != _parse(self._message.object)


class _Related(Mapping[str, list[Object]]):
    def __init__(self, entries: Iterable[pb.RelatedObjects]) -> None:
        self._texts = {entry.name: entry.objects for entry in entries}
        self._parsed: dict[str, list[Object]] = {}

    def __getitem__(self, name: str) -> list[Object]:
        if name not in self._texts:
            declared = ", ".join(self._texts) or "none"
            raise KeyError(f"spec.related of the hook has no entry named {name}; it has {declared}")
        if name not in self._parsed:
            self._parsed[name] = [json.loads(text) for text in self._texts[name]]
        return self._parsed[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._texts)

    def __len__(self) -> int:
        return len(self._texts)


def _parse(text: str) -> Object | None:
    return json.loads(text) if text else None
