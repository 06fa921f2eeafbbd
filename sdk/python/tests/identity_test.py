"""The identity on its own: what it gives, what it waits for, and what it says is wrong."""

import re
import time

import grpc
import pytest

import trimtab
from api_server import ApiServer
from authority import Authority
from client import TIMEOUT, call
from trimtab._enrolment import instance_name
from trimtab._settings import Settings


def wait_in_vain(until):
    deadline = time.monotonic() + TIMEOUT
    with pytest.raises(InterruptedError):
        trimtab.Identity(give_up=lambda: until() or time.monotonic() > deadline)
    assert until()


def test_each_renewal_has_a_new_key_and_the_latest_token(suite):
    suite.renew_after = 0.02
    seen = []
    with trimtab.Identity(on_change=seen.append) as identity:
        (suite.folder / "next").write_text("second")
        (suite.folder / "next").replace(suite.token_file)
        suite.wait_for_more(suite.keys, 3)
        assert identity.current != seen[0]
    assert len({credentials.key for credentials in seen}) == len(seen) >= 3
    assert {key.curve.name for key in suite.keys} == {"secp256r1"}
    assert (suite.tokens[0], suite.tokens[-1]) == ("Bearer first", "Bearer second")
    assert "PRIVATE" not in repr(seen[0])


def test_another_authority_does_not_vouch_for_the_service(suite):
    payments = Authority()
    suite.publish(payments, config_map=False)
    with trimtab.Identity("payments") as identity:
        assert (identity.current.trust.decode(), identity.trust_domain) == (payments.pem, "example.org")
    assert {acknowledgement.authority for acknowledgement in suite.acknowledgements} == {"payments"}
    assert suite.api.reads == 1


def test_its_channel_credentials_reach_a_server(suite, start):
    address = start(lambda _: trimtab.Desired(), listen="127.0.0.1:0")
    with trimtab.Identity() as identity, pytest.raises(grpc.RpcError, match="holds no URI"):
        call(address, credentials=identity.channel_credentials())


def test_a_change_is_acknowledged_only_once_the_program_has_taken_it(suite, caplog):
    broken = False

    def on_change(_):
        if broken:
            raise KeyError("channel")

    with trimtab.Identity(on_change=on_change):
        broken = True
        suite.publish(suite.authority, Authority())
        suite.wait_for_more(suite.acknowledgements, 4)
        assert suite.acknowledgements[-1].epoch == 1
        broken = False
        suite.wait_until_loaded()
    assert caplog.text.count("KeyError: 'channel'") == 1


def test_it_waits_through_one_outage_after_another_and_names_each_once(suite, caplog):
    suite.api.status = 503
    suite.faults = {"Acknowledge": grpc.StatusCode.UNAVAILABLE}
    deadline = time.monotonic() + TIMEOUT

    def mend():
        if suite.api.reads >= 2:
            suite.api.status = 200
        if len(suite.refusals) >= 2:
            suite.faults = {}
        return time.monotonic() > deadline

    trimtab.Identity(give_up=mend).stop()
    assert (caplog.text.count("HTTP 503"), caplog.text.count("UNAVAILABLE: not now")) == (1, 1)


def test_an_api_server_outage_does_not_stop_a_running_identity(suite):
    with trimtab.Identity():
        suite.api.status = 503
        suite.faults = {"Acknowledge": grpc.StatusCode.UNAVAILABLE}
        suite.publish(suite.authority)
        suite.wait(lambda: suite.refusals)
        suite.faults = {}
        suite.wait_until_loaded()


def test_a_service_with_another_name_gets_no_token(suite, caplog):
    suite.present(suite.authority, "website.suite.svc")
    wait_in_vain(lambda: "UNAVAILABLE" in caplog.text)
    assert suite.tokens == []


@pytest.mark.parametrize(
    ("status", "data", "message"),
    [
        (404, {}, "TRIMTAB_SUITE_NAMESPACE"),
        (302, {}, "HTTP 302"),
        (200, None, "lacks ca.crt or trustDomain"),
        (200, {"ca.crt": "nonsense", "trustDomain": "a"}, "is not PEM"),
    ],
)
def test_an_unusable_config_map_is_explained(suite, caplog, status, data, message):
    suite.api.status, suite.api.data = status, data
    wait_in_vain(lambda: message in caplog.text)


def test_the_api_server_may_have_an_ipv6_address(suite, monkeypatch):
    try:
        api = ApiServer(suite.folder, "::1")
    except OSError:
        pytest.skip("no IPv6 on loopback")
    with api:
        api.data = suite.api.data
        monkeypatch.setenv("KUBERNETES_SERVICE_HOST", "::1")
        monkeypatch.setenv("KUBERNETES_SERVICE_PORT", str(api.server_address[1]))
        trimtab.Identity().stop()


def test_proxies_are_ignored(suite, monkeypatch):
    for name in ("https_proxy", "grpc_proxy"):
        monkeypatch.setenv(name, f"http://127.0.0.1:{suite.api.server_address[1]}")
    for name in ("no_proxy", "NO_PROXY", "no_grpc_proxy"):
        monkeypatch.delenv(name, raising=False)
    deadline = time.monotonic() + TIMEOUT
    trimtab.Identity(give_up=lambda: time.monotonic() > deadline).stop()


@pytest.mark.parametrize(
    ("name", "value", "message"),
    [
        ("TRIMTAB_TOKEN_FILE", "{}/absent", "No such file.*projected.*TRIMTAB_TLS_DIR.*unix:"),
        ("TRIMTAB_TOKEN_FILE", "{}/ca.crt", "does not hold a token"),
        ("TRIMTAB_ACCOUNT_DIR", "{}/absent", "automountServiceAccountToken"),
        ("KUBERNETES_SERVICE_HOST", "", "HOST is not set.*projected.*TRIMTAB_TLS_DIR.*unix:"),
        ("KUBERNETES_SERVICE_PORT", "https", "must be a port number"),
    ],
)
def test_a_mistake_in_the_pod_is_an_immediate_error(suite, start, monkeypatch, name, value, message):
    monkeypatch.setenv(name, value.format(suite.folder))
    with pytest.raises(trimtab.TlsError, match=message):
        start(print, listen="127.0.0.1:0")


def test_the_default_address_is_in_the_suites_namespace(suite, monkeypatch):
    monkeypatch.delenv("TRIMTAB_CERTIFICATES")
    assert Settings.from_environment().service_address == "trimtab-certificates.suite.svc:9443"


@pytest.mark.parametrize(
    ("host", "prefix"), [("Web_1.Town", "web-1-town"), ("-é-", "host"), ("a" * 49 + "." * 200, "a" * 49)]
)
def test_an_instance_is_a_dns_label_that_never_repeats(host, prefix):
    assert re.fullmatch(f"{prefix}-[0-9a-f]{{12}}", instance_name(host))
    assert instance_name(host) != instance_name(host)
