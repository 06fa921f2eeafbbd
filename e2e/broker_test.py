"""ExternalEntities against Debian's RabbitMQ. The suite runs as processes, which restart quickly."""

import http.client
import itertools
import json
import os
import pathlib
import signal
import subprocess
import types

import pytest

from e2e import pages, servers
from e2e.machine import DEBIAN, LOGS, WORK, eventually, run, start

GUEST = servers.basic("guest", "guest")


def call(method, path, body=b"", login=GUEST):
    connection = http.client.HTTPConnection("127.0.0.1", 15672, timeout=30)
    try:
        connection.request(method, path, body, {"Authorization": login, "Content-Type": "application/json"})
        reply = connection.getresponse()
        return reply.status, reply.read()
    finally:
        connection.close()


def inventory():
    """Besides what a new broker has."""
    found = []
    for kind, fields in (
        ("vhosts", ["name"]),
        ("users", ["name"]),
        ("queues", ["vhost", "name"]),
        ("permissions", ["vhost", "user"]),
    ):
        code, body = call("GET", f"/api/{kind}")
        assert code == 200
        found += [" ".join([kind, *(each[field] for field in fields)]) for each in json.loads(body)]
    # Whoever makes a virtual host gets rights in it.
    return [each for each in found if not each.endswith((" guest", " /"))]


@pytest.fixture(scope="module")
def _broker():
    erlang, home = DEBIAN / "usr/lib/erlang", WORK / "rabbitmq"
    home.mkdir()
    (home / "plugins").write_text("[rabbitmq_management].")
    (server,) = DEBIAN.glob("usr/lib/rabbitmq/lib/*/sbin/rabbitmq-server")
    env = os.environ | {
        "ERL_ROOTDIR": str(erlang),
        "HOME": str(home),
        "PATH": f"{erlang}/bin:{os.environ['PATH']}",
        "RABBITMQ_ENABLED_PLUGINS_FILE": str(home / "plugins"),
        "RABBITMQ_LOGS": "-",
        "RABBITMQ_MNESIA_BASE": str(home / "data"),
        "RABBITMQ_NODENAME": "rabbit@localhost",
        "RABBITMQ_PLUGINS_DIR": str(server.parent.parent / "plugins"),
    }
    epmd = start("epmd", erlang / "bin/epmd")
    with (LOGS / "rabbitmq.log").open("w") as log:
        process = subprocess.Popen(
            [server], cwd=home, env=env, stdout=log, stderr=log, start_new_session=True
        )
    try:
        eventually(lambda: process.poll() is not None or call("GET", "/api/whoami")[0] == 200)
        assert process.poll() is None
        yield
    finally:
        epmd.kill()
        os.killpg(process.pid, signal.SIGKILL)


@pytest.fixture(scope="module")
def suite(cli, _broker):
    """The orchestrator reaches the broker through a relay, which kills it in the call `kill_at`."""
    folder = WORK / "sandbox"
    run(cli, "sandbox", "up", "--dir", folder)
    first = int((folder / "processes/orchestrator").read_text().split()[0])
    command, environment = (
        pathlib.Path(f"/proc/{first}/{name}").read_text().split("\0")[:-1] for name in ("cmdline", "environ")
    )
    state = types.SimpleNamespace(
        config=str(folder / "kubeconfig"), calls=0, kill_at=None, after=False, process=None
    )
    state.kubectl = lambda *words, **options: run(
        "kubectl", f"--kubeconfig={state.config}", *words, **options
    )

    def revive():
        state.kubectl(
            "delete", "--namespace=trimtab-system", "lease/trimtab-orchestrator", "--ignore-not-found"
        )
        with (LOGS / "orchestrator.log").open("a") as log:
            state.process = subprocess.Popen(
                command, env=dict(each.split("=", 1) for each in environment), stderr=log
            )

    def relay(request, body):
        state.calls += request.path != "/api/whoami"
        if request.path != "/api/whoami" and state.calls == state.kill_at:
            state.process.kill()
            if not state.after:
                return 500, {}, b""
        code, answer = call(request.command, request.path, body, request.headers["Authorization"])
        return code, {}, answer

    def use_the_relay(api):
        api |= {"url": "http://127.0.0.1:15673", "syncPeriodSeconds": 300}

    state.revive = revive
    os.kill(first, signal.SIGKILL)
    revive()
    server = servers.serve(("127.0.0.1", 15673), relay)
    pages.adapt_profile(cli, "rabbitmq", "ExternalAPI", use_the_relay)
    yield state
    server.shutdown()
    state.process.kill()
    run(cli, "sandbox", "down", "--dir", folder)


def test_the_page_gives_a_user_who_can_reach_a_queue_and_drift_is_repaired(cli, suite):
    administrator, tenant, remove = pages.blocks("external-apis")
    variables = {"KUBECONFIG": suite.config, "LOGIN": "guest", "PASSWORD": "guest"}
    assert call("PUT", "/api/vhosts/theirs", "{}")[0] == 201
    pages.follow(administrator + tenant, cli, **variables)
    whole = [
        "vhosts shop",
        "vhosts theirs",
        "users shop-worker",
        "queues shop orders",
        "permissions shop shop-worker",
    ]
    assert sorted(inventory()) == sorted(whole)
    # The password is right, but this user may not manage.
    assert (
        b"Not management user"
        in call("GET", "/api/whoami", login=servers.basic("shop-worker", "made-up-password"))[1]
    )

    thief = {"api": "rabbitmq", "type": "VirtualHost", "remoteName": "theirs"}
    suite.kubectl("create", "--filename=-", stdin=entity("thief", thief))
    eventually(lambda: "Conflict" in suite.kubectl("get", "externalentity/thief"))
    suite.kubectl("delete", "externalentity/thief")
    assert call("DELETE", "/api/vhosts/shop")[0] == 204
    suite.kubectl("patch", "externalapi/rabbitmq", "--type=merge", '--patch={"spec":{"syncPeriodSeconds":1}}')
    eventually(lambda: sorted(inventory()) == sorted(whole))
    suite.kubectl(
        "patch", "externalapi/rabbitmq", "--type=merge", '--patch={"spec":{"syncPeriodSeconds":300}}'
    )
    pages.follow(remove, cli, **variables)
    assert inventory() == ["vhosts theirs"]
    call("DELETE", "/api/vhosts/theirs")


def entity(name, spec):
    return json.dumps(
        {
            "apiVersion": "trimtab.io/v1alpha1",
            "kind": "ExternalEntity",
            "metadata": {"name": name},
            "spec": spec,
        }
    )


@pytest.mark.parametrize(("after", "at_once"), [(False, False), (True, False), (True, True)])
def test_a_kill_in_any_call_leaves_no_duplicate_and_no_leak(suite, after, at_once):
    """With `at_once`, the entities are deleted while the orchestrator is dead."""
    both = entity("host", {"api": "rabbitmq", "type": "VirtualHost"}) + entity(
        "queue", {"api": "rabbitmq", "type": "Queue", "parents": {"vhost": "host"}}
    )

    def dead():
        return suite.process.poll() is not None

    def readiness():
        if dead():
            suite.revive()
        return suite.kubectl("get", "externalentities", "--output=jsonpath={..conditions[0].status}{..name}")

    for nth in itertools.count(1):
        suite.calls, suite.kill_at, suite.after = 0, nth, after
        suite.kubectl("create", "--filename=-", stdin=both)
        eventually(lambda: (at_once and dead()) or readiness().startswith("True True"))
        assert dead() or inventory() == ["vhosts host", "queues host queue"], nth
        suite.kubectl("delete", "externalentities", "--all", "--wait=false")
        eventually(lambda: readiness() == "")
        assert inventory() == [], nth
        if suite.calls < nth:
            break
    suite.kill_at = None
    assert nth > 8
