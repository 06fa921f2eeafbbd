"""Makes keys, and checks PEM before gRPC sees it: gRPC would quietly go on with what it had."""

from cryptography import x509
from cryptography.exceptions import UnsupportedAlgorithm
from cryptography.hazmat.primitives import hashes
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.hazmat.primitives.serialization import Encoding, NoEncryption, PrivateFormat

from trimtab._tls import TlsError


class Key:
    """A new ECDSA P-256 key, which lives in memory alone."""

    def __init__(self) -> None:
        self._key = ec.generate_private_key(ec.SECP256R1())

    def pem(self) -> bytes:
        """Returns the private key."""
        return self._key.private_bytes(Encoding.PEM, PrivateFormat.PKCS8, NoEncryption())

    def signing_request(self) -> str:
        """Returns a request that names nobody, since the token decides the names."""
        request = x509.CertificateSigningRequestBuilder().subject_name(x509.Name([]))
        return request.sign(self._key, hashes.SHA256()).public_bytes(Encoding.PEM).decode()

    def check_chain(self, chain: str) -> bytes:
        """Returns `chain` if it starts with a certificate for this key, or raises TlsError."""
        try:
            certified = x509.load_pem_x509_certificates(chain.encode())[0].public_key()
        except (ValueError, UnsupportedAlgorithm, x509.InvalidVersion):
            raise TlsError("the issued chain is not PEM certificates") from None
        if certified != self._key.public_key():
            raise TlsError("the issued certificate is for another key")
        return chain.encode()


def check_authorities(pem: str, what: str) -> bytes:
    """Returns `pem` if it holds certificates, or raises a TlsError about `what`."""
    try:
        x509.load_pem_x509_certificates(pem.encode())
    except (ValueError, x509.InvalidVersion):
        raise TlsError(f"{what} is not PEM certificates") from None
    return pem.encode()
