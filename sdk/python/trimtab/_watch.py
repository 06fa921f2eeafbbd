"""Follows a watch of the gateway, across its replicas, restarts and certificates."""

import json
import os
import time
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from types import MappingProxyType

import grpc

from trimtab._first_trust import read_first_trust
from trimtab._objects import Object
from trimtab._retries import Backoff
from trimtab._settings import Settings
from trimtab._tls import TlsError
from trimtab.gateway.v1 import gateway_pb2 as pb

Key = tuple[str, str]

_OPTIONS = (
    ("grpc.enable_http_proxy", 0),
    ("grpc.max_receive_message_length", 64 << 20),
    # Without pings, a connection that dies silently would look like a quiet kind.
    ("grpc.keepalive_time_ms", 10_000),
    ("grpc.keepalive_timeout_ms", 10_000),
    ("grpc.http2.max_pings_without_data", 0),
)
_PRESENT = (pb.Event.TYPE_ADDED, pb.Event.TYPE_MODIFIED)


@dataclass(frozen=True)
class Update:
    """How the watched objects stand.

    Attributes:
        objects: By namespace and name. The next update changes this same mapping.
        changed: The keys that were added, changed or removed since the last update.
        stale: Why `objects` may be out of date, or not yet read; empty if it is current.
    """

    objects: Mapping[Key, Object]
    changed: frozenset[Key]
    stale: str


class Replica:
    """Applies a stream's messages, as gateway.proto says."""

    def __init__(self) -> None:
        self.resume_token = ""
        self._objects: dict[Key, Object] = {}
        self._snapshot: dict[Key, Object] | None = None
        self._stale: str | None = None

    def apply(self, message: pb.WatchResponse) -> Update | None:
        """Returns None if there is nothing to tell."""
        if message.start_over:
            self._snapshot = {}
        target = self._objects if self._snapshot is None else self._snapshot
        for event in message.events:
            if event.type in _PRESENT:
                target[event.namespace, event.name] = json.loads(event.object)
            else:
                target.pop((event.namespace, event.name), None)
        changed = {(event.namespace, event.name) for event in message.events if self._snapshot is None}
        if message.synced and self._snapshot is not None:
            keys = self._objects.keys() | target.keys()
            changed = {key for key in keys if self._objects.get(key) != target.get(key)}
            self._objects, self._snapshot = target, None
        self.resume_token = message.resume_token or self.resume_token

        stale = "" if message.state == pb.WatchResponse.STATE_SERVING else message.message or "no answer"
        if not stale and self._snapshot is not None:
            return None
        if not changed and stale == self._stale:
            return None
        self._stale = stale
        return Update(MappingProxyType(self._objects), frozenset(changed), stale)


def watch(
    api_version: str, kind: str, *, namespace: str = "", label_selector: str = "", fields: Sequence[str] = ()
) -> Iterator[Update]:
    """Yields an update once the objects are read, and then for each change, without end.

    It uses the pod's account, which needs `list` and `watch`. An outage or a missing right is an
    update whose `stale` says so, and heals by itself. Raises ValueError for a query that can never
    work, and TlsError if the pod has no token.

    Args:
        api_version: As in a manifest.
        kind: As in a manifest.
        namespace: Empty for all.
        label_selector: As for `kubectl --selector`.
        fields: JSON pointers, such as "/spec/replicas". Objects then hold only those and their
            identity, and other changes cause no update.
    """
    settings = Settings.from_environment()
    query = pb.Query(
        kind=pb.Kind(api_version=api_version, kind=kind),
        namespace=namespace,
        label_selector=label_selector,
        fields=fields,
    )
    replica, backoff = Replica(), Backoff()
    while True:
        for message in _stream(settings, pb.WatchRequest(query=query, resume_token=replica.resume_token)):
            if message.state == pb.WatchResponse.STATE_SERVING:
                backoff.reset()
            if update := replica.apply(message):
                yield update
        time.sleep(backoff.delay())


def _stream(settings: Settings, request: pb.WatchRequest) -> Iterator[pb.WatchResponse]:
    name = f"trimtab-gateway.{settings.namespace}.svc"
    address = os.environ.get("TRIMTAB_GATEWAY") or f"{name}:9443"
    try:
        # Read for each connection, so that it follows a rotation of the authority.
        credentials = grpc.ssl_channel_credentials(read_first_trust(settings).authorities)
        with grpc.secure_channel(
            address, credentials, (*_OPTIONS, ("grpc.ssl_target_name_override", name))
        ) as channel:
            call = channel.unary_stream(
                "/trimtab.gateway.v1.Gateway/Watch",
                pb.WatchRequest.SerializeToString,
                pb.WatchResponse.FromString,
            )
            yield from call(request, metadata=[("authorization", f"Bearer {settings.service_token()}")])
    except TlsError as error:
        yield pb.WatchResponse(state=pb.WatchResponse.STATE_UNREACHABLE, message=str(error))
    except grpc.RpcError as error:
        if error.code() == grpc.StatusCode.INVALID_ARGUMENT:
            raise ValueError(error.details()) from None
        yield pb.WatchResponse(
            state=pb.WatchResponse.STATE_UNREACHABLE, message=f"gateway: {error.details()}"
        )
