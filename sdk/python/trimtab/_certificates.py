"""A client of the certificate service, whose own certificate rotates too."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager

import grpc

from trimtab._first_trust import FirstTrust, read_first_trust
from trimtab._retries import Complaints
from trimtab._settings import Settings
from trimtab._tls import TlsError
from trimtab.certificates.v1 import certificates_pb2 as pb

_PREFIX = "/trimtab.certificates.v1.Certificates/"
_TIMEOUT_SECONDS = 5.0
_LEAVE_SECONDS = 2.0
_UNREACHABLE = (grpc.StatusCode.UNAVAILABLE, grpc.StatusCode.DEADLINE_EXCEEDED)

_OPTIONS = (
    ("grpc.enable_http_proxy", 0),
    ("grpc.initial_reconnect_backoff_ms", 100),
    ("grpc.max_reconnect_backoff_ms", 2_000),
    # A new channel must not inherit a connection, or its backoff.
    ("grpc.use_local_subchannel_pool", 1),
)


class ChannelClosedError(TlsError):
    """This end closed the channel under a call, which says nothing about the service."""


class Certificates:
    """Calls raise TlsError. One thread makes them, but any other may `watch` or `close`."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._complaints = Complaints()
        self._first_trust: FirstTrust | None = None
        self._lock = threading.Lock()
        self._channel: grpc.Channel | None = None
        self._authorities = b""
        self._closed = False
        # What has gone wrong since the ConfigMap was last asked for.
        self._failed = self._unreachable = False

    @property
    def trust_domain(self) -> str:
        """What the ConfigMap last said; empty before the first call."""
        return self._first_trust.trust_domain if self._first_trust else ""

    def trust(self, authorities: bytes) -> None:
        """Verifies the service against `authorities` from now on."""
        if authorities != self._authorities:
            self._reconnect(authorities)

    def issue(self, request: pb.IssueRequest) -> pb.IssueResponse:
        """Calls Issue."""
        return pb.IssueResponse.FromString(self._call("Issue", request.SerializeToString()))

    def acknowledge(self, request: pb.AcknowledgeRequest) -> pb.AcknowledgeResponse:
        """Calls Acknowledge."""
        return pb.AcknowledgeResponse.FromString(self._call("Acknowledge", request.SerializeToString()))

    def watch(self, authority: str) -> Iterator[None]:
        """Yields whenever there is news, until the stream ends."""
        request = pb.WatchBundleRequest(authority=authority).SerializeToString()
        with self._calling("WatchBundle") as channel:
            for _ in channel.unary_stream(_PREFIX + "WatchBundle")(request, metadata=self._metadata()):
                yield

    def close(self, farewell: pb.AcknowledgeRequest) -> None:
        """Ends all calls for good, and then tries once to send `farewell`."""
        with self._lock:
            self._closed = True
            channel, self._channel = self._channel, None
        if channel is None:
            return
        channel.close()
        # On a channel of its own, so that no other call can follow it.
        with self._open(self._authorities) as last:
            try:
                last.unary_unary(_PREFIX + "Acknowledge")(
                    farewell.SerializeToString(), metadata=self._metadata(), timeout=_LEAVE_SECONDS
                )
            except grpc.RpcError as error:
                raise TlsError(self._describe("Acknowledge", error)) from None

    def _call(self, method: str, request: bytes) -> bytes:
        self._review_trust()
        with self._calling(method) as channel:
            send = channel.unary_unary(_PREFIX + method)
            reply: bytes = send(request, metadata=self._metadata(), timeout=_TIMEOUT_SECONDS)
        return reply

    @contextmanager
    def _calling(self, method: str) -> Iterator[grpc.Channel]:
        channel = self._channel
        if channel is None:
            raise ChannelClosedError
        try:
            yield channel
        # gRPC raises ValueError for a call on a closed channel.
        except (grpc.RpcError, ValueError) as error:
            with self._lock:
                if channel is not self._channel:
                    raise ChannelClosedError from None
                if not isinstance(error, grpc.RpcError):
                    raise
                self._failed = True
                self._unreachable |= error.code() in _UNREACHABLE
            raise TlsError(self._describe(method, error)) from None

    def _review_trust(self) -> None:
        with self._lock:
            failed, unreachable = self._failed, self._unreachable
            self._failed = self._unreachable = False
        previous = self._first_trust
        if previous and not failed:
            return
        try:
            self._first_trust = read_first_trust(self._settings)
        except TlsError as error:
            if previous is None:
                raise
            # The service may well be back before the API server is.
            self._complaints.add(error)
            if unreachable:
                self._reconnect(self._authorities)
            return
        self._complaints.reset()
        # If the service answered, an unchanged ConfigMap can only be older than the loaded bundle.
        # If it did not, a new channel also drops a dead connection and the resolver's long backoff.
        if unreachable or self._first_trust != previous:
            self._reconnect(self._first_trust.authorities)

    def _reconnect(self, authorities: bytes) -> None:
        with self._lock:
            if self._closed:
                return
            old, self._channel = self._channel, self._open(authorities)
            self._authorities = authorities
        if old is not None:
            old.close()

    def _open(self, authorities: bytes) -> grpc.Channel:
        options = (*_OPTIONS, ("grpc.ssl_target_name_override", self._settings.service_name))
        credentials = grpc.ssl_channel_credentials(authorities)
        return grpc.secure_channel(self._settings.service_address, credentials, options)

    def _metadata(self) -> list[tuple[str, str]]:
        return [("authorization", f"Bearer {self._settings.service_token()}")]

    def _describe(self, method: str, error: grpc.RpcError) -> str:
        return f"{method} at {self._settings.service_address}: {error.code().name}: {error.details()}"
