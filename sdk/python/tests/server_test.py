"""What crosses a real socket."""

import json
import os
import signal
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import pytest

from client import TIMEOUT, call, failure
from samples import PARENT, make
from trimtab import Account, Child, Condition, Desired, Done, Event, InvalidSpec, NotYet, Patch
from trimtab.orchestrator.v1 import reconciler_pb2 as pb


def raising(error):
    def reconcile(_):
        raise error

    return reconcile


def test_the_request_arrives(start):
    seen = []
    child = make("Service", "till", namespace="town")
    address = start(lambda request: seen.append(request) or Desired())

    reply = call(address, controller="shops", children=[json.dumps(child)], dry_run=True)

    assert reply == pb.ReconcileResponse()
    (request,) = seen
    assert (request.parent, request.children) == (PARENT, [child])
    assert (request.name, request.namespace, request.spec) == ("corner", "town", {"size": 2})
    assert (request.controller, request.dry_run) == ("shops", True)


def test_the_whole_reply_arrives(start):
    plain, secret = make("ConfigMap", "a"), Child(make("Secret", "b"), create_only=True, retain=True)
    desired = Desired(
        [
            plain,
            secret,
            Child(make("Pod", "c"), recreate=True, after=[plain, secret]),
            Child(make("Pod", "d"), keep=True),
        ],
        status={"sign": "café"},
        conditions=[
            Condition("A", True, "Yes", "why"),
            Condition("B", False, "No"),
            Condition("C", None, "Hm"),
        ],
        events=[Event("Late", "again", warning=True)],
        requeue_after=timedelta(minutes=1.5),
        patches=[Patch(make("Pod", "e", namespace="port"), {"spec": None})],
    )

    reply = call(start(lambda _: desired))

    assert json.loads(reply.children[0].object) == plain
    assert [(child.update, child.retain) for child in reply.children] == [
        (pb.Child.UPDATE_UNSPECIFIED, False),
        (pb.Child.UPDATE_CREATE_ONLY, True),
        (pb.Child.UPDATE_RECREATE, False),
        (pb.Child.UPDATE_KEEP, False),
    ]
    assert reply.children[2].after == [
        pb.Reference(api_version="v1", kind="ConfigMap", name="a"),
        pb.Reference(api_version="v1", kind="Secret", name="b"),
    ]
    assert (reply.complete, reply.status, reply.requeue_after_seconds) == (True, '{"sign":"café"}', 90)
    assert reply.conditions == [
        pb.Condition(type="A", status="STATUS_TRUE", reason="Yes", message="why"),
        pb.Condition(type="B", status="STATUS_FALSE", reason="No"),
        pb.Condition(type="C", reason="Hm"),
    ]
    assert reply.events == [pb.Event(warning=True, reason="Late", message="again")]
    target = pb.Reference(api_version="v1", kind="Pod", namespace="port", name="e")
    assert reply.patches == [pb.Patch(target=target, merge_patch='{"spec":null}')]


def test_12_mib_and_a_64_bit_integer_survive_both_ways(start):
    spec = {"text": "x" * (12 << 20), "count": 9007199254740993}
    address = start(lambda request: Desired([make("Stock", "all", spec=request.spec)]))

    (child,) = call(address, parent={**PARENT, "spec": spec}).children

    assert child.object.endswith('"count":9007199254740993}}')
    assert len(json.loads(child.object)["spec"]["text"]) == 12 << 20


def test_a_need_is_asked_and_then_answered(start):
    address = start(lambda request: Desired([], status=request.get("v1", "ConfigMap", "prices")["data"]))
    need = pb.Need(api_version="v1", kind="ConfigMap", name="prices")
    answer = pb.Related(need=need, objects=[json.dumps(make("ConfigMap", "prices", data={"tea": "3"}))])

    assert call(address) == pb.ReconcileResponse(needs=[need])
    assert call(address, related=[answer]) == pb.ReconcileResponse(
        complete=True, status='{"tea":"3"}', needs=[need]
    )


def test_finalize_asks_waits_and_finishes(start):
    def finalize(request):
        pods = request.list("v1", "Pod")
        return NotYet("a pod runs", requeue_after=3, patches=[Patch(pods[0], {})]) if pods else Done()

    address = start(lambda _: Desired(), finalize)
    need = pb.Need(api_version="v1", kind="Pod")

    assert call(address, "Finalize") == pb.FinalizeResponse(needs=[need])
    reply = call(address, "Finalize", related=[pb.Related(need=need, objects=[json.dumps(make("Pod", "a"))])])
    assert (reply.done, reply.message, reply.requeue_after_seconds) == (False, "a pod runs", 3)
    assert reply.patches[0].target.name == "a"
    assert call(address, "Finalize", related=[pb.Related(need=need)]).done


def test_delegate_names_an_account_or_none(start):
    accounts = [Account("builder"), None, "builder"]
    address = start(lambda _: Desired(), delegate=lambda _: accounts.pop(0))

    assert call(address, "Delegate").account == pb.Account(namespace="town", name="builder")
    assert not call(address, "Delegate").HasField("account")
    assert "must return trimtab.Account or None" in failure(address, "Delegate")[1]


def test_a_step_sees_its_input_and_what_earlier_steps_want(start):
    address = start(
        lambda request: Desired(
            [Child(request.desired[0], irreplaceable=True, protect=True)],
            status=request.input,
            provisional=True,
        )
    )

    reply = call(address, input='{"size": 3}', desired=[json.dumps(make("Pod", "a"))])

    assert json.loads(reply.status) == {"size": 3}
    assert (reply.provisional, reply.children[0].irreplaceable) == (True, True)
    assert reply.children[0].protect


def test_a_missing_finalizer_is_not_done(start):
    code, message = failure(start(lambda _: Desired()), "Finalize")
    assert code == "UNIMPLEMENTED"
    assert "no finalize function" in message


@pytest.mark.parametrize(
    ("function", "status"),
    [
        (raising(KeyError("size")), ("UNKNOWN", "KeyError: 'size'")),
        (raising(SystemExit(3)), ("UNKNOWN", "SystemExit: 3")),
        (raising(ValueError("bad \udcff")), ("UNKNOWN", "ValueError: bad ?")),
        (raising(InvalidSpec("size must be odd")), ("INVALID_ARGUMENT", "size must be odd")),
        (lambda _: None, ("UNKNOWN", "TypeError: reconcile must return trimtab.Desired, not NoneType")),
    ],
)
def test_a_failure_becomes_a_status(start, function, status):
    assert failure(start(function)) == status


def test_a_long_message_is_cut_between_characters(start):
    code, message = failure(start(raising(ValueError("€" * 100_000))))
    assert code == "UNKNOWN"
    assert message == f"ValueError: {'€' * 336}..."
    assert len(message.encode()) <= 1024


def test_32_calls_run_at_once(start):
    everyone = threading.Barrier(32, timeout=TIMEOUT)
    address = start(lambda _: Desired(status={"place": everyone.wait()}))
    with ThreadPoolExecutor(32) as pool:
        assert len({reply.status for reply in pool.map(call, [address] * 32)}) == 32


PROGRAM = """
import sys, trimtab

def reconcile(request):
    print("called", flush=True)
    return trimtab.Desired(status={"number": int(sys.stdin.readline())})

trimtab.serve(reconcile)
"""


@pytest.fixture
def program(unix_address):
    """A reconciler process that answers each call with a line of its input."""
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    env = {**os.environ, "TRIMTAB_LISTEN": unix_address}
    with subprocess.Popen([sys.executable, "-c", PROGRAM], env=env, text=True, **pipes) as process:
        try:
            assert any("listening on" in line for line in process.stderr)
            yield process
        finally:
            process.kill()


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGINT])
def test_a_signal_lets_the_running_call_finish(program, unix_address, number):
    with ThreadPoolExecutor(1) as pool:
        reply = pool.submit(call, unix_address)
        assert program.stdout.readline() == "called\n"
        program.send_signal(number)
        assert any(f"stopping on {number.name}" in line for line in program.stderr)
        program.communicate("7\n", timeout=TIMEOUT)
        assert reply.result().status == '{"number":7}'
    assert program.returncode == 0


def test_the_traceback_goes_to_stderr(program, unix_address):
    print("seven", file=program.stdin, flush=True)
    assert failure(unix_address)[0] == "UNKNOWN"
    program.terminate()
    assert 'File "<string>", line 6, in reconcile' in program.communicate(timeout=TIMEOUT)[1]


def test_serve_exits_with_one_line_when_tls_files_are_missing(tmp_path):
    env = {**os.environ, "TRIMTAB_LISTEN": "127.0.0.1:0", "TRIMTAB_TLS_DIR": str(tmp_path)}
    done = subprocess.run(
        [sys.executable, "-c", PROGRAM], env=env, text=True, capture_output=True, timeout=TIMEOUT, check=False
    )
    assert done.returncode == 1
    (line,) = done.stderr.splitlines()
    assert line.startswith(f"trimtab: cannot read {tmp_path}/tls.crt")
