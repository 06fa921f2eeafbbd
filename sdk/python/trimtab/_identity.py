"""A TLS identity that keeps itself current in the background."""

import logging
import threading
import time
from collections.abc import Callable

import grpc

from trimtab._certificates import Certificates, ChannelClosedError
from trimtab._credentials import Credentials
from trimtab._enrolment import SUITE_AUTHORITY, Enrolment
from trimtab._retries import Backoff, Complaints
from trimtab._settings import Settings
from trimtab._tls import TlsError

_log = logging.getLogger("trimtab")

_GIVE_UP_POLL_SECONDS = 0.05
_LAST_CALL_SECONDS = 1.0
# A stream that lasted this long ended in the ordinary course of things.
_HEALTHY_STREAM_SECONDS = 10.0


class Identity:
    """Holds a certificate for this pod's ServiceAccount until `stop` or the end of a `with` block.

    Construction waits until a certificate is issued and acknowledged, through any outage. It raises
    TlsError at once if the pod lacks a token. Any thread may use the result.

    Args:
        authority: The name of a CertificateAuthority.
        on_change: Called on a background thread with the first credentials and with all later ones.
            Replace channels here, and close every connection if `lineage` is new. A change is
            acknowledged only once this has returned; if it raises, it is called again.
        give_up: Polled during the first wait, which ends in InterruptedError once it returns true.
    """

    def __init__(
        self,
        authority: str = SUITE_AUTHORITY,
        *,
        on_change: Callable[[Credentials], object] | None = None,
        give_up: Callable[[], bool] | None = None,
    ) -> None:
        self._authority = authority
        self._on_change = on_change
        self._service = Certificates(Settings.from_environment())
        self._enrolment = Enrolment(self._service, authority, self._install)
        self._current: Credentials
        self._ready = threading.Event()
        self._news = threading.Event()
        self._stopping = threading.Event()
        # Daemons, since nothing can interrupt a name lookup or a read from the API server.
        self._follower = threading.Thread(target=self._follow, name="trimtab-identity", daemon=True)
        self._watcher = threading.Thread(target=self._watch, name="trimtab-bundle", daemon=True)
        self._follower.start()
        try:
            while not self._ready.wait(_GIVE_UP_POLL_SECONDS):
                if give_up is not None and give_up():
                    raise InterruptedError("gave up waiting for a certificate")
        except BaseException:
            self.stop()
            raise

    @property
    def current(self) -> Credentials:
        """The key, chain and trust for the next handshake. Read it once, so that they agree."""
        return self._current

    @property
    def trust_domain(self) -> str:
        """The host part of the suite's SPIFFE IDs."""
        return self._service.trust_domain

    def server_credentials(self) -> grpc.ServerCredentials:
        """Returns credentials for one port, which require a client certificate and follow every change."""
        served = self._current

        def configure() -> grpc.ServerCertificateConfiguration:
            return grpc.ssl_server_certificate_configuration([(served.key, served.chain)], served.trust)

        def before_handshake() -> grpc.ServerCertificateConfiguration | None:
            nonlocal served
            if served is self._current:
                return None
            served = self._current
            return configure()

        return grpc.dynamic_ssl_server_credentials(
            configure(), before_handshake, require_client_authentication=True
        )

    def channel_credentials(self) -> grpc.ChannelCredentials:
        """Returns the current credentials, which gRPC cannot update: replace channels in `on_change`."""
        return self._current.channel_credentials()

    def stop(self) -> None:
        """Tells rotations not to wait for this process. Call it after the last handshake."""
        self._stopping.set()
        self._news.set()
        # An acknowledgement that arrived after the farewell would bring the Lease back.
        if threading.current_thread() is not self._follower:
            self._follower.join(_LAST_CALL_SECONDS)
        try:
            self._service.close(self._enrolment.farewell())
        except TlsError as error:
            _log.warning("could not leave, so the Lease will have to expire: %s", error)

    def __enter__(self) -> "Identity":
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()

    def _install(self, credentials: Credentials) -> None:
        self._current = credentials
        if self._on_change is None:
            return
        try:
            self._on_change(credentials)
        except Exception as error:
            raise TlsError(f"cannot use new credentials: {type(error).__name__}: {error}") from error

    def _follow(self) -> None:
        backoff = Backoff()
        while not self._stopping.is_set():
            try:
                delay = self._enrolment.step()
            # If this thread ended, the certificate would expire without a word.
            except Exception:  # noqa: BLE001
                _log.exception("following the authority %s failed", self._authority)
                delay = backoff.delay()
            if self._enrolment.ready and not self._ready.is_set():
                self._watcher.start()
                self._ready.set()
            self._news.wait(delay)
            self._news.clear()

    def _watch(self) -> None:
        backoff, complaints = Backoff(), Complaints()
        while not self._stopping.is_set():
            opened = time.monotonic()
            failure = None
            try:
                for _ in self._service.watch(self._authority):
                    self._news.set()
            except ChannelClosedError:
                continue
            except TlsError as error:
                failure = error
            if time.monotonic() - opened > _HEALTHY_STREAM_SECONDS:
                backoff.reset()
                complaints.reset()
            elif failure is not None:
                complaints.add(failure)
            # The stream may have ended in a cut, which only the ConfigMap can tell us about.
            self._news.set()
            self._stopping.wait(backoff.delay())
