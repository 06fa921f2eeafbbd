"""A server whose identity comes from the certificate service."""

import contextlib
import logging
import os
import signal
import socket
import ssl
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import grpc
import pytest
from cryptography import x509

import trimtab
from authority import Authority
from client import TIMEOUT, call, failure
from suite import ORCHESTRATOR

ANY_PORT = "127.0.0.1:0"
UNAVAILABLE = grpc.StatusCode.UNAVAILABLE


def reconcile(_):
    return trimtab.Desired([])


def answers(address, authority, *trusted):
    return call(address, credentials=authority.client(ORCHESTRATOR, *trusted)).complete


def connect(address):
    host, port = address.split(":")
    return socket.create_connection((host, int(port)), TIMEOUT)


@pytest.fixture
def serve(suite, start):
    """Asks for the suite first, so that it outlives the server."""
    return lambda function=reconcile: start(function, listen=ANY_PORT)


def test_it_registers_enrols_and_acknowledges_before_it_listens(suite, serve, caplog):
    caplog.set_level(logging.INFO)
    listening = []
    suite.on_acknowledge = lambda _: listening.append("listening on" in caplog.text)
    address = serve()

    first, second, *_ = suite.acknowledgements
    assert (first.authority, first.epoch, first.digest, first.signer) == ("trimtab", 0, "", "")
    assert (second.epoch, second.digest, second.signer) == (1, suite.bundle.digest, suite.authority.name)
    assert listening[:2] == [False, False]
    assert f"listening on {address}" in caplog.text
    assert answers(address, suite.authority)
    stranger = suite.authority.client(ORCHESTRATOR.replace("example.org", "cluster.local"))
    assert failure(address, credentials=stranger)[0] == "PERMISSION_DENIED"


def test_no_handshake_fails_in_a_rotation(suite, serve, caplog):
    address, old, new = serve(), suite.authority, Authority()
    client = old.client(ORCHESTRATOR, old, new)
    done, served, turn = threading.Event(), threading.Semaphore(0), threading.Lock()

    def keep_calling():
        while not done.is_set():
            with turn:
                call(address, credentials=client)
            served.release()

    def step(*authorities):
        # The ConfigMap stays behind, so only the bundles can carry the client through.
        suite.publish(*authorities, config_map=False)
        suite.wait_until_loaded()
        while served.acquire(blocking=False):
            pass
        assert all(served.acquire(timeout=TIMEOUT) for _ in range(3)), caller.exception(0)

    with ThreadPoolExecutor(1) as pool:
        caller = pool.submit(keep_calling)
        try:
            step(old, new)
            client = new.client(ORCHESTRATOR, old, new)
            suite.present(new)
            step(new, old)
            with turn:
                client = new.client(ORCHESTRATOR)
            step(new)
        finally:
            done.set()
        caller.result()

    assert failure(address, credentials=old.client(ORCHESTRATOR, new))[0] == "UNAVAILABLE"
    assert (len(suite.keys), suite.api.reads) == (2, 1)
    assert "will retry" not in caplog.text


@pytest.mark.parametrize("cause", ["not now", "for another key"])
def test_a_failing_issue_keeps_the_certificate_and_the_lease(suite, serve, caplog, cause):
    suite.repeat_after = 0.02
    address, old, new = serve(), suite.authority, Authority()
    if cause == "not now":
        suite.faults, attempts = {"Issue": grpc.StatusCode.PERMISSION_DENIED}, suite.refusals
    else:
        suite.certifies_another_key, attempts = True, suite.keys
    suite.publish(new, old)
    suite.wait_until_loaded(signer=old)
    suite.wait_for_more(attempts, 1)
    suite.wait_for_more(suite.acknowledgements, 3)

    assert new.name not in {acknowledgement.signer for acknowledgement in suite.acknowledgements}
    assert answers(address, new, old)
    assert caplog.text.count(cause) == 1

    suite.faults, suite.certifies_another_key = {}, False
    suite.wait_until_loaded()
    assert answers(address, new)


def test_an_unusable_bundle_is_not_acknowledged(suite, serve, caplog):
    address = serve()
    suite.publish(suite.authority, certificates="nonsense", config_map=False)
    suite.wait_for_more(suite.acknowledgements, 3)
    assert suite.acknowledgements[-1].epoch == 1
    assert caplog.text.count("is not PEM") == 1
    assert answers(address, suite.authority)


def test_the_config_map_brings_it_back_from_a_rotation_that_it_missed(suite, serve):
    address, new = serve(), Authority()
    suite.faults = dict.fromkeys(("Acknowledge", "WatchBundle"), UNAVAILABLE)
    suite.publish(suite.authority)
    suite.wait_for_more(suite.refusals, 2)
    assert answers(address, suite.authority)

    suite.present(new)
    suite.publish(new)
    suite.faults = {}
    suite.wait_until_loaded()
    assert answers(address, new)


def test_a_cut_closes_open_connections_even_without_a_new_certificate(suite, serve):
    called, release = threading.Event(), threading.Event()

    def slow(request):
        called.set()
        release.wait(TIMEOUT)
        return reconcile(request)

    address, old, new = serve(slow), suite.authority, Authority()
    with ThreadPoolExecutor(1) as pool:
        running = pool.submit(failure, address, credentials=old.client(ORCHESTRATOR))
        assert called.wait(TIMEOUT)
        suite.faults = {"Issue": grpc.StatusCode.INTERNAL}
        suite.present(new)
        suite.publish(new, lineage="second")
        assert running.result()[0] in ("UNAVAILABLE", "CANCELLED")
    release.set()

    suite.faults = {}
    suite.wait_until_loaded()
    assert answers(address, new)
    assert failure(address, credentials=old.client(ORCHESTRATOR, new))[0] == "UNAVAILABLE"


def test_a_cut_does_not_wait_for_silent_connections(suite, serve):
    address, new = serve(), Authority()
    pair = suite.folder / "client.pem"
    pair.write_bytes(b"".join(suite.authority.key_pair(x509.UniformResourceIdentifier(ORCHESTRATOR))))
    context = ssl.create_default_context(cadata=suite.authority.pem)
    context.verify_flags = ssl.VERIFY_DEFAULT
    context.load_cert_chain(pair)
    context.set_alpn_protocols(["h2"])
    with connect(address) as plain, context.wrap_socket(connect(address), server_hostname="127.0.0.1") as tls:
        assert tls.recv(1)
        suite.present(new)
        suite.publish(new, lineage="second")
        suite.wait_until_loaded()
        for connection in (plain, tls):
            with contextlib.suppress(ConnectionResetError):
                while connection.recv(4096):
                    pass
    assert answers(address, new)


def test_it_leaves_once_it_has_stopped_listening(suite):
    refused = []

    def probe(request):
        if request.leave:
            try:
                connect(server.address).close()
            except ConnectionRefusedError:
                refused.append(request.instance)

    with trimtab.Server(reconcile, listen=ANY_PORT) as server:
        suite.on_acknowledge = probe
    suite.wait(lambda: any(acknowledgement.leave for acknowledgement in suite.acknowledgements))
    assert refused == [suite.acknowledgements[0].instance]


def test_it_leaves_if_it_cannot_listen(suite):
    with pytest.raises(OSError, match="cannot listen"):
        trimtab.Server(reconcile, listen=os.environ["TRIMTAB_CERTIFICATES"])
    suite.wait(lambda: any(acknowledgement.leave for acknowledgement in suite.acknowledgements))


@pytest.mark.parametrize("silent", ["KUBERNETES_SERVICE_PORT", "TRIMTAB_CERTIFICATES"])
def test_sigterm_ends_the_wait_for_a_peer_that_says_nothing(suite, silent):
    with socket.create_server(("127.0.0.1", 0)) as peer:
        peer.settimeout(TIMEOUT)
        port = peer.getsockname()[1]
        env = {**os.environ, silent: str(port) if silent.endswith("PORT") else f"127.0.0.1:{port}"}
        command = [sys.executable, "-c", f"import trimtab; trimtab.serve(print, listen={ANY_PORT!r})"]
        with subprocess.Popen(command, env=env, text=True, stderr=subprocess.PIPE) as process:
            try:
                with peer.accept()[0]:
                    peer.close()
                    process.send_signal(signal.SIGTERM)
                    log = process.communicate(timeout=TIMEOUT)[1]
            finally:
                process.kill()
    assert process.returncode == 0
    assert "stopping on SIGTERM" in log
    assert "listening on" not in log
