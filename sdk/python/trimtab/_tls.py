"""Mutual TLS from a folder whose files are replaced while the server runs."""

import logging
import ssl
from pathlib import Path
from typing import NamedTuple

import grpc

_log = logging.getLogger("trimtab")


class TlsError(Exception):
    """There is no usable TLS identity: a file, a token or an answer is missing or wrong."""


class _Files(NamedTuple):
    certificate: bytes
    key: bytes
    authorities: bytes


class TlsFolder:
    """Holds tls.crt, tls.key and ca.crt, as a mounted certificate Secret does."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._loaded: _Files | None = None
        self._complaint = ""

    def credentials(self) -> grpc.ServerCredentials:
        """Returns credentials that require a client certificate and follow the files."""
        return grpc.dynamic_ssl_server_credentials(
            self._load_if_changed(), self._before_handshake, require_client_authentication=True
        )

    def _before_handshake(self) -> grpc.ServerCertificateConfiguration | None:
        try:
            configuration = self._load_if_changed()
        except TlsError as error:
            # Files that are replaced one by one disagree for a moment.
            if str(error) != self._complaint:
                _log.warning("keeping the previous certificate: %s", error)
            self._complaint = str(error)
            return None
        self._complaint = ""
        return configuration

    def _load_if_changed(self) -> grpc.ServerCertificateConfiguration | None:
        files = _Files(self._read("tls.crt"), self._read("tls.key"), self._read("ca.crt"))
        if files == self._loaded:
            return None
        self._check()
        self._loaded = files
        _log.info("loaded the certificate in %s", self._path)
        return grpc.ssl_server_certificate_configuration([(files.key, files.certificate)], files.authorities)

    def _read(self, name: str) -> bytes:
        try:
            return (self._path / name).read_bytes()
        except OSError as error:
            raise TlsError(
                f"cannot read {self._path / name}: {error.strerror}. TCP needs mutual TLS: set "
                "TRIMTAB_TLS_DIR to a folder with tls.crt, tls.key and ca.crt, or TRIMTAB_LISTEN "
                "to unix:/path"
            ) from None

    def _check(self) -> None:
        # gRPC would report any of this as a failure to bind the port.
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        try:
            # The empty password keeps OpenSSL from prompting for one.
            context.load_cert_chain(self._path / "tls.crt", self._path / "tls.key", password="")
        except OSError as error:
            raise TlsError(f"tls.crt and tls.key in {self._path} are not a PEM key pair: {error}") from None
        try:
            context.load_verify_locations(self._path / "ca.crt")
        except OSError as error:
            raise TlsError(f"ca.crt in {self._path} is not a PEM certificate bundle: {error}") from None


def peer_uris(context: grpc.ServicerContext) -> list[str]:
    """Returns the URI names in the caller's verified certificate."""
    # Not peer_identities(): there, a DNS name that is spelled like a URI would pass for one.
    return [uri.decode(errors="replace") for uri in context.auth_context().get("peer_uri", ())]
