"""Mutual TLS on a real port, with certificates from the openssl program."""

import shutil
import subprocess
import tempfile
from pathlib import Path

import grpc
import pytest

import trimtab
from client import call, failure

ORCHESTRATOR = "spiffe://cluster.local/ns/trimtab-system/sa/trimtab-orchestrator"
ANY_PORT = "127.0.0.1:0"


class Authority:
    def __init__(self, folder):
        self._folder = folder
        self._create(folder, folder.name, "basicConstraints=critical,CA:TRUE")
        self.certificate = folder / "tls.crt"

    def issue(self, names):
        """Returns a folder that is laid out as the server expects."""
        folder = Path(tempfile.mkdtemp(dir=self._folder))
        signer = ["-CA", self.certificate, "-CAkey", self._folder / "tls.key"]
        self._create(
            folder, "leaf", "basicConstraints=CA:FALSE", "-addext", f"subjectAltName={names}", *signer
        )
        shutil.copy(self.certificate, folder / "ca.crt")
        return folder

    def server(self):
        return self.issue("IP:127.0.0.1")

    def client(self, names=f"URI:{ORCHESTRATOR}", trusts=None):
        folder = self.issue(names)
        files = ((trusts or self).certificate, folder / "tls.key", folder / "tls.crt")
        return grpc.ssl_channel_credentials(*(file.read_bytes() for file in files))

    @staticmethod
    def _create(folder, name, constraints, *options):
        command = ["openssl", "req", "-x509", "-noenc", "-days", "1", "-subj", f"/CN={name}"]
        key = ["-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-keyout", "tls.key"]
        subprocess.run(
            [*command, *key, "-out", "tls.crt", "-addext", constraints, *options], cwd=folder, check=True
        )


@pytest.fixture(scope="module")
def authority(tmp_path_factory):
    return Authority(tmp_path_factory.mktemp("authority"))


@pytest.fixture(scope="module")
def other(tmp_path_factory):
    return Authority(tmp_path_factory.mktemp("other"))


@pytest.fixture
def tls_dir(authority):
    return authority.server()


@pytest.fixture
def address(start, tls_dir):
    return start(reconcile, lambda _: trimtab.Done(), listen=ANY_PORT, tls_dir=tls_dir)


def reconcile(_):
    return trimtab.Desired([])


def test_the_orchestrator_is_answered(address, authority):
    assert call(address, credentials=authority.client()).complete
    assert call(address, "Finalize", credentials=authority.client()).done


@pytest.mark.parametrize("method", ["Reconcile", "Finalize"])
@pytest.mark.parametrize(
    "names",
    [
        "URI:spiffe://cluster.local/ns/town/sa/default",
        f"URI:{ORCHESTRATOR}-2",
        f"URI:{ORCHESTRATOR[:-1]}",
        f"DNS:{ORCHESTRATOR}",
    ],
)
def test_another_identity_is_refused(address, authority, method, names):
    code, message = failure(address, method, credentials=authority.client(names))
    assert code == "PERMISSION_DENIED"
    assert "TRIMTAB_CALLER" in message


def test_a_client_without_a_certificate_is_refused(address, authority):
    anonymous = grpc.ssl_channel_credentials(authority.certificate.read_bytes())
    assert failure(address, credentials=anonymous)[0] == "UNAVAILABLE"


def test_the_right_name_from_another_authority_is_refused(address, authority, other):
    assert failure(address, credentials=other.client(trusts=authority))[0] == "UNAVAILABLE"


def test_plaintext_is_refused(address):
    assert failure(address)[0] == "UNAVAILABLE"


def test_new_files_apply_to_the_next_handshake(address, tls_dir, authority, other):
    assert failure(address, credentials=other.client())[0] == "UNAVAILABLE"
    shutil.copytree(other.server(), tls_dir, dirs_exist_ok=True)
    assert call(address, credentials=other.client()).complete
    assert failure(address, credentials=authority.client(trusts=other))[0] == "UNAVAILABLE"


def test_a_bundle_trusts_both_authorities_during_a_rotation(address, tls_dir, authority, other):
    (tls_dir / "ca.crt").write_bytes(authority.certificate.read_bytes() + other.certificate.read_bytes())
    assert call(address, credentials=other.client(trusts=authority)).complete
    assert call(address, credentials=authority.client()).complete


def test_half_replaced_files_leave_the_old_ones_in_service(address, tls_dir, authority, other, caplog):
    replacement = other.server()
    shutil.copy(replacement / "tls.key", tls_dir)
    for _ in range(2):
        assert call(address, credentials=authority.client()).complete
    assert caplog.text.count("keeping the previous certificate") == 1

    shutil.copytree(replacement, tls_dir, dirs_exist_ok=True)
    assert call(address, credentials=other.client()).complete


@pytest.mark.parametrize("name", ["tls.crt", "tls.key", "ca.crt"])
def test_an_unusable_file_is_named(start, tls_dir, name):
    (tls_dir / name).write_text("")
    with pytest.raises(trimtab.TlsError, match=f"{name} .* not a PEM"):
        start(reconcile, listen=ANY_PORT, tls_dir=tls_dir)
    (tls_dir / name).unlink()
    with pytest.raises(trimtab.TlsError, match=f"{name}: No such file.*TRIMTAB_TLS_DIR"):
        start(reconcile, listen=ANY_PORT, tls_dir=tls_dir)


def test_a_port_is_not_shared(start, address, tls_dir):
    with pytest.raises(OSError, match=f"cannot listen on {address}"):
        start(reconcile, listen=address, tls_dir=tls_dir)


def test_the_environment_fills_in_for_arguments(start, tls_dir, authority, monkeypatch):
    caller = "spiffe://example.com/ns/suite/sa/orchestrator"
    monkeypatch.setenv("TRIMTAB_LISTEN", ANY_PORT)
    monkeypatch.setenv("TRIMTAB_TLS_DIR", str(tls_dir))
    monkeypatch.setenv("TRIMTAB_CALLER", caller)

    address = start(reconcile, listen=None)
    assert call(address, credentials=authority.client(f"URI:{caller}")).complete
    assert failure(address, credentials=authority.client())[0] == "PERMISSION_DENIED"

    address = start(reconcile, listen=None, caller=ORCHESTRATOR)
    assert call(address, credentials=authority.client()).complete
