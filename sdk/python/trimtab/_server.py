"""Puts the services, a TLS identity and a listener together, and runs them."""

import logging
import os
import queue
import signal
import threading
from collections.abc import Callable
from pathlib import Path

from trimtab._calls import Delegator, Finalizer, Reconciler, Reviewer
from trimtab._credentials import Credentials
from trimtab._identity import Identity
from trimtab._listener import Listener
from trimtab._service import admission_service, reconciler_service
from trimtab._settings import suite_namespace
from trimtab._tls import TlsError, TlsFolder

_log = logging.getLogger("trimtab")

_DEFAULT_LISTEN = "[::]:9443"
_DEFAULT_TRUST_DOMAIN = "cluster.local"
_THREADS = 32
# Less than the 30 seconds after which Kubernetes kills a pod by default.
_GRACE_SECONDS = 20.0


class Server:
    """Serves in the background from construction until `stop` or the end of a `with` block.

    For programs that own their main thread. `serve` explains the arguments, and `Identity` explains
    `give_up`: without TLS files, construction waits for a certificate. Raises TlsError for unusable
    TLS files or a missing token, OSError if it cannot listen, and TypeError if a function is missing.

    Attributes:
        address: Where it listens, with the chosen port in place of a port 0.
    """

    def __init__(
        self,
        reconcile: Reconciler | None = None,
        finalize: Finalizer | None = None,
        *,
        delegate: Delegator | None = None,
        review: Reviewer | None = None,
        listen: str | None = None,
        tls_dir: str | os.PathLike[str] | None = None,
        caller: str | None = None,
        threads: int = _THREADS,
        give_up: Callable[[], bool] | None = None,
    ) -> None:
        if reconcile is None and review is None:
            raise TypeError("there is nothing to serve: give a reconcile function, review=, or both")
        if reconcile is None and finalize is not None:
            raise TypeError("a finalize function needs a reconcile function")
        listen = listen or os.environ.get("TRIMTAB_LISTEN") or _DEFAULT_LISTEN
        tls_dir = tls_dir or os.environ.get("TRIMTAB_TLS_DIR")
        caller = caller or os.environ.get("TRIMTAB_CALLER")
        unix = listen.startswith("unix:")

        # Keeps a cut from passing unseen while the listener is being made.
        self._lock = threading.Lock()
        self._lineage: str | None = None
        self._listener: Listener | None = None
        self._identity: Identity | None = None
        trust_domain = _DEFAULT_TRUST_DOMAIN
        if unix:
            credentials = None
        elif tls_dir:
            credentials = TlsFolder(Path(tls_dir)).credentials
        else:
            self._identity = Identity(on_change=self._restart_if_cut, give_up=give_up)
            credentials, trust_domain = self._identity.server_credentials, self._identity.trust_domain

        # Each service checks its own caller, so services for different callers can share the port.
        def accepted(account: str) -> str | None:
            return None if unix else caller or _suite_id(trust_domain, account)

        handlers = [
            reconciler_service(reconcile, finalize, delegate, accepted("trimtab-orchestrator")),
            admission_service(review, accepted("trimtab-admission")),
        ]
        try:
            with self._lock:
                self._listener = Listener(listen, handlers, credentials, threads)
        except BaseException:
            self.stop()
            raise
        self.address: str = self._listener.address
        _log.info("listening on %s", self.address)

    def stop(self, grace: float = _GRACE_SECONDS) -> None:
        """Refuses new calls, and waits up to `grace` seconds for those that are running."""
        if self._listener is not None:
            self._listener.stop(grace)
        if self._identity is not None:
            self._identity.stop()

    def __enter__(self) -> "Server":
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()

    def _restart_if_cut(self, credentials: Credentials) -> None:
        with self._lock:
            if self._listener is not None and credentials.lineage != self._lineage:
                self._listener.restart()
                _log.warning("closed every connection, because the authority was cut")
            self._lineage = credentials.lineage


def _suite_id(trust_domain: str, account: str) -> str:
    return f"spiffe://{trust_domain}/ns/{suite_namespace()}/sa/{account}"


def serve(
    reconcile: Reconciler | None = None,
    finalize: Finalizer | None = None,
    *,
    delegate: Delegator | None = None,
    review: Reviewer | None = None,
    listen: str | None = None,
    tls_dir: str | os.PathLike[str] | None = None,
    caller: str | None = None,
    threads: int = _THREADS,
) -> None:
    """Serves until SIGTERM or SIGINT, then lets running calls finish. Call it on the main thread.

    Waits for the certificate service if need be. Exits with a one-line message if it cannot start.

    Args:
        reconcile: Called from several threads, but never twice at once for one parent.
        finalize: Called when a parent is deleted, if the Controller sets `spec.finalize`.
        delegate: Called first in every pass, if the Controller sets `spec.delegates`.
        review: Called from several threads, for each request that an AdmissionHook matches.
        listen: HOST:PORT, or unix:/path, which needs no TLS. Default: $TRIMTAB_LISTEN or "[::]:9443".
        tls_dir: Holds tls.crt, tls.key and ca.crt. Default: $TRIMTAB_TLS_DIR or none, and then
            the certificate service supplies the identity.
        caller: The URI that a client certificate must hold. Default: $TRIMTAB_CALLER or the
            SPIFFE ID of the suite's orchestrator, and for `review` that of its admission service.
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
        with Server(
            reconcile,
            finalize,
            delegate=delegate,
            review=review,
            listen=listen,
            tls_dir=tls_dir,
            caller=caller,
            threads=threads,
            give_up=lambda: not received.empty(),
        ):
            _log.info("stopping on %s", _await_signal(received))
    except InterruptedError:
        _log.info("stopping on %s", _await_signal(received))
    except (TlsError, OSError) as error:
        raise SystemExit(f"trimtab: {error}") from None
    finally:
        for number, handler in previous.items():
            signal.signal(number, handler)


def _await_signal(received: queue.SimpleQueue[int]) -> str:
    """Returns its name."""
    # One that lands on another thread, or just before the wait, is handled only when this one wakes.
    while True:
        try:
            return signal.Signals(received.get(timeout=0.2)).name
        except queue.Empty:
            continue
