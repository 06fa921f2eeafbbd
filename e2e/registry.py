"""Debian's docker-registry, with TLS and a token service."""

import base64
import json
import ssl
import time
import urllib.parse

from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import padding

from e2e import machine, servers
from e2e.machine import WORK, eventually, run
from e2e.node import ADDRESS

HOST = f"{ADDRESS}:5443"
TOKENS = f"https://{ADDRESS}:5444"
# A second copy on the same files, with no login, through which the test itself reads and writes.
OPEN = "localhost:5001"
# Where containerd looks for it.
CERTIFICATE = WORK / f"registries/{HOST}/ca.crt"
KEY = WORK / "registry.key"


def token(request, _):
    """Grants whatever is asked for."""
    query = urllib.parse.parse_qs(urllib.parse.urlsplit(request.path).query)
    scopes = [scope.split(":") for scope in query.get("scope", [])]
    der = ssl.PEM_cert_to_DER_cert(CERTIFICATE.read_text())
    header = {"typ": "JWT", "alg": "RS256", "x5c": [base64.b64encode(der).decode()]}
    claims = {
        "iss": "e2e",
        "aud": "registry",
        "exp": int(time.time()) + 300,
        "access": [{"type": kind, "name": name, "actions": verbs.split(",")} for kind, name, verbs in scopes],
    }

    def encode(content):
        return base64.urlsafe_b64encode(content).rstrip(b"=")

    signed = b".".join(encode(json.dumps(part).encode()) for part in (header, claims))
    key = serialization.load_pem_private_key(KEY.read_bytes(), None)
    whole = signed + b"." + encode(key.sign(signed, padding.PKCS1v15(), hashes.SHA256()))
    return 200, {}, json.dumps({"token": whole.decode()}).encode()


def pinned(image):
    """The name by digest that the registry gives it."""
    return f"{HOST}/{image.partition(':')[0]}@{run('crane', 'digest', f'{OPEN}/{image}').strip()}"


def start(node):
    CERTIFICATE.parent.mkdir(parents=True)
    names = ("-subj=/CN=registry", f"-addext=subjectAltName=IP:{ADDRESS}")
    run(
        "openssl",
        "req",
        "-x509",
        "-newkey=rsa:2048",
        "-noenc",
        f"-keyout={KEY}",
        f"-out={CERTIFICATE}",
        *names,
    )
    tls = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    tls.load_cert_chain(CERTIFICATE, KEY)
    guarded = servers.guarded(token)
    # A client that tries OAuth first falls back on 404.
    servers.serve((ADDRESS, 5444), lambda it, body: guarded(it, body) if not body else (404, {}, b""), tls)
    config = {
        "version": "0.1",
        "storage": {"filesystem": {"rootdirectory": str(WORK / "blobs")}},
        "http": {"addr": HOST, "tls": {"certificate": str(CERTIFICATE), "key": str(KEY)}},
        "auth": {
            "token": {
                "realm": f"{TOKENS}/token",
                "service": "registry",
                "issuer": "e2e",
                "rootcertbundle": str(CERTIFICATE),
            }
        },
    }
    (WORK / "registry.yaml").write_text(json.dumps(config))
    node.launch("docker-registry", "serve", "registry.yaml")
    (WORK / "open.yaml").write_text(json.dumps(config | {"http": {"addr": OPEN}, "auth": None}))
    node.processes["open-registry"] = machine.start("open-registry", "docker-registry", "serve", "open.yaml")
    eventually(lambda: run("crane", "catalog", OPEN) == "")
