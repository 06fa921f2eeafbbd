"""The steps that certificates.proto asks of every process."""

import logging
import re
import secrets
import socket
import time
from collections.abc import Callable
from typing import NamedTuple

from trimtab._certificates import Certificates, ChannelClosedError
from trimtab._credentials import Credentials
from trimtab._keys import Key, check_authorities
from trimtab._retries import Backoff, Complaints
from trimtab._tls import TlsError
from trimtab.certificates.v1 import certificates_pb2 as pb

_log = logging.getLogger("trimtab")

SUITE_AUTHORITY = "trimtab"


class _Certificate(NamedTuple):
    key: bytes
    chain: bytes
    signer: str


class Enrolment:
    """Keeps one process in step with an authority, on one thread.

    `install` makes new handshakes use its argument, which is acknowledged only once that has returned.

    Attributes:
        ready: Whether a certificate has been installed and acknowledged.
    """

    def __init__(self, service: Certificates, authority: str, install: Callable[[Credentials], None]) -> None:
        self.ready = False
        self._service = service
        self._authority = authority
        self._install = install
        self._instance = instance_name(socket.gethostname())

        self._bundle: pb.Bundle | None = None
        self._certificate: _Certificate | None = None
        self._installed: Credentials | None = None
        self._acknowledgement = self._request()

        self._renew_at = self._retry_issue_at = 0.0
        self._issue_backoff = Backoff()
        self._backoff = Backoff()
        # Replicas that disagree could otherwise send us back and forth without a pause.
        self._churn = Backoff(first=0.005)
        self._complaints = Complaints()
        self._troubled = False

    def step(self) -> float:
        """Does what is due, and returns the seconds until more is, unless there is news."""
        self._troubled = False
        # No failure here may skip the acknowledgement, which keeps the Lease alive.
        self._attempt(self._use)
        if time.monotonic() >= self._issue_at():
            if self._attempt(self._issue):
                self._issue_backoff.reset()
            else:
                self._retry_issue_at = time.monotonic() + self._issue_backoff.delay()
            self._attempt(self._use)

        try:
            answer = self._service.acknowledge(self._acknowledgement)
        except TlsError as error:
            self._complain(error)
            return self._backoff.delay()
        self.ready |= self._installed is not None
        if answer.bundle != self._bundle and self._attempt(lambda: self._adopt(answer.bundle)):
            return self._churn.delay()
        self._churn.reset()
        # Also for a bundle that is not new, since a failure may have put the ConfigMap in its place.
        if answer.bundle == self._bundle:
            self._follow(answer.bundle)

        delay = min(_interval(answer.repeat_after_seconds), max(0, self._issue_at() - time.monotonic()))
        if self._troubled:
            return min(delay, self._backoff.delay())
        self._backoff.reset()
        if not self._retry_issue_at:
            self._complaints.reset()
        return delay

    def farewell(self) -> pb.AcknowledgeRequest:
        """Returns the last acknowledgement to send."""
        return self._request(leave=True)

    def _issue_at(self) -> float:
        if self._bundle is None:
            return float("inf")
        suits = self._certificate is not None and self._certificate.signer == self._bundle.signer
        return max(self._renew_at if suits else 0, self._retry_issue_at)

    def _issue(self) -> None:
        assert self._bundle is not None
        key = Key()
        answer = self._service.issue(
            pb.IssueRequest(authority=self._authority, csr=key.signing_request(), epoch=self._bundle.epoch)
        )
        chain = key.check_chain(answer.chain)
        self._adopt(answer.bundle)
        self._certificate = _Certificate(key.pem(), chain, answer.bundle.signer)
        self._renew_at = time.monotonic() + _interval(answer.renew_after_seconds)
        self._retry_issue_at = 0
        _log.info("got a certificate from the authority %s at epoch %d", self._authority, answer.bundle.epoch)

    def _adopt(self, bundle: pb.Bundle) -> None:
        check_authorities(bundle.certificates, f"the bundle of the authority {self._authority}")
        if self._bundle is not None and bundle.signer != self._bundle.signer:
            self._retry_issue_at = 0
        self._bundle = bundle
        self._follow(bundle)

    def _follow(self, bundle: pb.Bundle) -> None:
        # No other authority vouches for the certificate service.
        if self._authority == SUITE_AUTHORITY:
            self._service.trust(bundle.certificates.encode())

    def _use(self) -> None:
        bundle, certificate = self._bundle, self._certificate
        if bundle is None:
            return
        if certificate is not None:
            trust = bundle.certificates.encode()
            credentials = Credentials(certificate.key, certificate.chain, trust, bundle.lineage)
            if credentials != self._installed:
                # If this fails halfway, not even the previous credentials are surely in place.
                self._installed = None
                self._install(credentials)
                self._installed = credentials
        self._acknowledgement = self._request(
            epoch=bundle.epoch, digest=bundle.digest, signer=certificate.signer if certificate else ""
        )

    def _request(
        self, *, epoch: int = 0, digest: str = "", signer: str = "", leave: bool = False
    ) -> pb.AcknowledgeRequest:
        return pb.AcknowledgeRequest(
            authority=self._authority,
            instance=self._instance,
            epoch=epoch,
            digest=digest,
            signer=signer,
            leave=leave,
        )

    def _attempt(self, action: Callable[[], None]) -> bool:
        try:
            action()
        except TlsError as error:
            self._complain(error)
            return False
        return True

    def _complain(self, error: TlsError) -> None:
        self._troubled = True
        if not isinstance(error, ChannelClosedError):
            self._complaints.add(error)


def instance_name(host: str) -> str:
    """Returns a DNS label that differs for every start of every process."""
    safe = re.sub("[^a-z0-9]+", "-", host.lower())[:50].strip("-")
    return f"{safe or 'host'}-{secrets.token_hex(6)}"


def _interval(seconds: float) -> float:
    # A missing or absurd value must neither spin the loop nor overflow its timer.
    return min(max(seconds, 0.02), 1e8) if seconds > 0 else 1.0
