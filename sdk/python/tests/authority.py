"""A certificate authority in memory."""

import secrets
from datetime import datetime, timedelta, timezone

import grpc
from cryptography import x509
from cryptography.hazmat.primitives import hashes
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.hazmat.primitives.serialization import Encoding, NoEncryption, PrivateFormat


def new_key():
    return ec.generate_private_key(ec.SECP256R1())


def trust(*authorities):
    return "".join(authority.pem for authority in authorities)


class Authority:
    def __init__(self):
        self.name = secrets.token_hex(4)
        self._key = new_key()
        self.pem = self._sign(self.name, self._key.public_key(), x509.BasicConstraints(True, None))

    def certify(self, public_key, *names):
        return self._sign("leaf", public_key, x509.SubjectAlternativeName(names))

    def key_pair(self, *names):
        key = new_key()
        chain = self.certify(key.public_key(), *names).encode()
        return key.private_bytes(Encoding.PEM, PrivateFormat.PKCS8, NoEncryption()), chain

    def client(self, uri, *trusted):
        pair = self.key_pair(x509.UniformResourceIdentifier(uri))
        return grpc.ssl_channel_credentials(trust(*trusted or [self]).encode(), *pair)

    def _sign(self, subject, public_key, extension):
        now, day = datetime.now(timezone.utc), timedelta(days=1)
        issuer, subject = (x509.Name.from_rfc4514_string(f"CN={name}") for name in (self.name, subject))
        builder = x509.CertificateBuilder(
            issuer, subject, public_key, x509.random_serial_number(), now - day, now + day
        )
        certificate = builder.add_extension(extension, False).sign(self._key, hashes.SHA256())
        return certificate.public_bytes(Encoding.PEM).decode()
