"""A gRPC server on one address, which can be replaced to be rid of its connections."""

import threading
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor

import grpc

_MAX_MESSAGE_BYTES = 64 << 20

_OPTIONS = (
    ("grpc.max_receive_message_length", _MAX_MESSAGE_BYTES),
    ("grpc.max_send_message_length", _MAX_MESSAGE_BYTES),
    # The suite pings every 10 seconds; the rest is room for jitter.
    ("grpc.http2.min_ping_interval_without_data_ms", 5_000),
    ("grpc.keepalive_permit_without_calls", 1),
    # Only a new handshake sees a new certificate or a withdrawn authority.
    ("grpc.max_connection_age_ms", 3_600_000),
    # Otherwise a second process would quietly take half the calls.
    ("grpc.so_reuseport", 0),
)


class Listener:
    """Listens from construction, or raises OSError. Any thread may call it.

    Attributes:
        address: Where it listens, with the chosen port in place of a port 0.
    """

    def __init__(
        self,
        address: str,
        handlers: Sequence[grpc.GenericRpcHandler],
        credentials: Callable[[], grpc.ServerCredentials] | None,
        threads: int,
    ) -> None:
        self.address = address
        self._handlers = handlers
        self._credentials = credentials
        self._workers = ThreadPoolExecutor(threads, thread_name_prefix="trimtab")
        self._lock = threading.Lock()
        self._stopping = False
        self._server = self._start()

    def restart(self) -> None:
        """Drops every call, connection and session ticket. After an OSError, call it again."""
        with self._lock:
            self._server.stop(None).wait()
            if not self._stopping:
                self._server = self._start()

    def stop(self, grace: float) -> None:
        """Refuses new calls, and waits up to `grace` seconds for those that are running."""
        with self._lock:
            self._stopping = True
            stopped = self._server.stop(grace)
        stopped.wait()
        self._workers.shutdown(wait=False, cancel_futures=True)

    def _start(self) -> grpc.Server:
        server = grpc.server(self._workers, handlers=self._handlers, options=_OPTIONS)
        try:
            if self._credentials is None:
                port = server.add_insecure_port(self.address)
            else:
                port = server.add_secure_port(self.address, self._credentials())
        except RuntimeError:
            raise OSError(
                f"cannot listen on {self.address}: TRIMTAB_LISTEN must be a free HOST:PORT, "
                "or unix:/path in a folder that exists"
            ) from None
        if self.address.endswith(":0") and not self.address.startswith("unix:"):
            self.address = f"{self.address[:-2]}:{port}"
        server.start()
        return server
