"""Configures, starts and stops the gRPC server."""

import logging
import os
import queue
import signal
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import grpc

from trimtab._calls import Finalizer, Reconciler
from trimtab._service import Service
from trimtab._tls import TlsError, TlsFolder

_log = logging.getLogger("trimtab")

_DEFAULT_LISTEN = "[::]:9443"
_DEFAULT_TLS_DIR = "/var/run/trimtab/tls"
_DEFAULT_CALLER = "spiffe://cluster.local/ns/trimtab-system/sa/trimtab-orchestrator"
_THREADS = 32
# Less than the 30 seconds after which Kubernetes kills a pod by default.
_GRACE_SECONDS = 20.0
_MAX_MESSAGE_BYTES = 64 << 20

_OPTIONS = (
    ("grpc.max_receive_message_length", _MAX_MESSAGE_BYTES),
    ("grpc.max_send_message_length", _MAX_MESSAGE_BYTES),
    # The orchestrator pings every 10 seconds; the rest is room for jitter.
    ("grpc.http2.min_ping_interval_without_data_ms", 5_000),
    ("grpc.keepalive_permit_without_calls", 1),
    # Only a new handshake sees a new certificate or a withdrawn authority.
    ("grpc.max_connection_age_ms", 3_600_000),
    # Otherwise a second process would quietly take half the calls.
    ("grpc.so_reuseport", 0),
)


class Server:
    """Serves in the background from construction until `stop` or the end of a `with` block.

    For programs that own their main thread; `serve` explains the arguments. Raises TlsError
    for unusable TLS files and OSError if it cannot listen.

    Attributes:
        address: Where it listens, with the chosen port in place of a port 0.
    """

    def __init__(
        self,
        reconcile: Reconciler,
        finalize: Finalizer | None = None,
        *,
        listen: str | None = None,
        tls_dir: str | os.PathLike[str] | None = None,
        caller: str | None = None,
        threads: int = _THREADS,
    ) -> None:
        listen = listen or os.environ.get("TRIMTAB_LISTEN") or _DEFAULT_LISTEN
        tls_dir = tls_dir or os.environ.get("TRIMTAB_TLS_DIR") or _DEFAULT_TLS_DIR
        caller = caller or os.environ.get("TRIMTAB_CALLER") or _DEFAULT_CALLER
        unix = listen.startswith("unix:")

        self._workers = ThreadPoolExecutor(threads, thread_name_prefix="trimtab")
        service = Service(reconcile, finalize, None if unix else caller)
        self._server = grpc.server(self._workers, handlers=[service.handler()], options=_OPTIONS)
        try:
            if unix:
                port = self._server.add_insecure_port(listen)
            else:
                port = self._server.add_secure_port(listen, TlsFolder(Path(tls_dir)).credentials())
        except RuntimeError:
            raise OSError(
                f"cannot listen on {listen}: TRIMTAB_LISTEN must be a free HOST:PORT, "
                "or unix:/path in a folder that exists"
            ) from None
        self.address: str = f"{listen[:-2]}:{port}" if not unix and listen.endswith(":0") else listen
        self._server.start()
        _log.info("listening on %s", self.address)

    def stop(self, grace: float = _GRACE_SECONDS) -> None:
        """Refuses new calls, and waits up to `grace` seconds for those that are running."""
        self._server.stop(grace).wait()
        self._workers.shutdown(wait=False, cancel_futures=True)

    def __enter__(self) -> "Server":
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()


def serve(
    reconcile: Reconciler,
    finalize: Finalizer | None = None,
    *,
    listen: str | None = None,
    tls_dir: str | os.PathLike[str] | None = None,
    caller: str | None = None,
    threads: int = _THREADS,
) -> None:
    """Serves until SIGTERM or SIGINT, then lets running calls finish. Call it on the main thread.

    Exits with a one-line message if it cannot start.

    Args:
        reconcile: Called from several threads, but never twice at once for one parent.
        finalize: Called when a parent is deleted, if the Controller sets `spec.finalize`.
        listen: HOST:PORT, or unix:/path, which needs no TLS. Default: $TRIMTAB_LISTEN or "[::]:9443".
        tls_dir: Holds tls.crt, tls.key and ca.crt. Default: $TRIMTAB_TLS_DIR or /var/run/trimtab/tls.
        caller: The URI that a client certificate must hold. Default: $TRIMTAB_CALLER or the
            SPIFFE ID of the orchestrator in the namespace trimtab-system.
        threads: How many calls run at once.
    """
    # This does nothing in a program that has set up logging itself.
    logging.basicConfig(level=logging.INFO, format="%(asctime)s %(levelname)s %(name)s: %(message)s")
    # Unlike threading.Event, a SimpleQueue is safe to use from a signal handler.
    received: queue.SimpleQueue[int] = queue.SimpleQueue()
    previous = {
        number: signal.signal(number, lambda number, _: received.put(number))
        for number in (signal.SIGTERM, signal.SIGINT)
    }
    try:
        with Server(reconcile, finalize, listen=listen, tls_dir=tls_dir, caller=caller, threads=threads):
            _log.info("stopping on %s", signal.Signals(received.get()).name)
    except (TlsError, OSError) as error:
        raise SystemExit(f"trimtab: {error}") from None
    finally:
        for number, handler in previous.items():
            signal.signal(number, handler)
