"""Reviews that cross a real socket."""

import json

import pytest

import trimtab
from api_server import NAMESPACE
from client import call, failure
from samples import make
from suite import ORCHESTRATOR, TRUST_DOMAIN
from trimtab import Allow, Deny, Desired, User
from trimtab.admission.v1 import handler_pb2 as pb

ADMISSION = f"spiffe://{TRUST_DOMAIN}/ns/{NAMESPACE}/sa/trimtab-admission"
POD = make("Pod", "till", namespace="town", spec={"priority": 1})
ALLOWED = pb.ReviewResponse(verdict="VERDICT_ALLOW")


def allow(_):
    return Allow()


def test_the_request_arrives(start):
    seen = []
    old, node = make("Pod", "till"), make("Node", "a")
    plain = {
        "hook": "pods",
        "operation": "UPDATE",
        "api_version": "v1",
        "kind": "Pod",
        "resource": "pods",
        "subresource": "status",
        "namespace": "town",
        "name": "till",
        "dry_run": True,
    }

    reply = call(
        start(review=lambda review: seen.append(review) or Allow()),
        "Review",
        user=pb.User(name="ann", uid="7", groups=["staff"], extra='{"scopes":["all"]}'),
        object=json.dumps(POD),
        old_object=json.dumps(old),
        related=[
            pb.RelatedObjects(name="nodes", objects=[json.dumps(node)]),
            pb.RelatedObjects(name="peers"),
        ],
        **plain,
    )

    assert reply == ALLOWED
    (review,) = seen
    assert {name: getattr(review, name) for name in plain} == plain
    assert review.user == User("ann", uid="7", groups=["staff"], extra={"scopes": ["all"]})
    assert (review.object, review.old_object) == (POD, old)
    assert review.related == {"nodes": [node], "peers": []}
    assert review.related["nodes"] is review.related["nodes"]


def test_what_is_absent_is_none_or_empty(start):
    seen = []
    call(start(review=lambda review: seen.append(review) or Allow()), "Review")
    (review,) = seen
    assert (review.object, review.old_object, review.user, review.related) == (None, None, User(""), {})


def test_what_is_not_read_is_not_parsed(start):
    related = [pb.RelatedObjects(name="unread", objects=["{"]), pb.RelatedObjects(name="read")]
    address = start(review=lambda review: Deny() if review.related["read"] else Allow())
    assert call(address, "Review", object="{", old_object="{", related=related) == ALLOWED


def test_an_undeclared_related_name_is_explained(start):
    address = start(review=lambda review: review.related["node"])
    code, message = failure(address, "Review", related=[pb.RelatedObjects(name="nodes")])
    assert code == "UNKNOWN"
    assert "no entry named node; it has nodes" in message


def test_a_changed_object_is_complete_and_otherwise_exact(start):
    def change(review):
        del review.object["gone"]
        review.object["added"] = -(2**63)
        return Allow(review.object, warnings=["changed"])

    kept = '"kind":"Pod","apiVersion":"v1","z":9223372036854775807,"sign":"café","a":null'
    assert call(start(review=change), "Review", object=f'{{{kept}, "gone": 1}}') == pb.ReviewResponse(
        verdict="VERDICT_ALLOW",
        object=f'{{{kept},"added":-9223372036854775808}}',
        complete=True,
        warnings=["changed"],
    )


@pytest.mark.parametrize("causes", [{"b": "odd", "a": "long"}, [("b", "odd"), ["a", "long"]]])
def test_the_whole_denial_arrives(start, causes):
    assert call(start(review=lambda _: Deny("no", causes=causes, warnings=["old"])), "Review") == (
        pb.ReviewResponse(
            verdict="VERDICT_DENY",
            message="no",
            causes=[pb.Cause(field="b", message="odd"), pb.Cause(field="a", message="long")],
            warnings=["old"],
        )
    )


@pytest.mark.parametrize(
    ("verdict", "complaint"),
    [
        (None, "review must return trimtab.Allow() or trimtab.Deny(), not NoneType"),
        (True, "not bool"),
        (Allow, "not type"),
        (POD, "not dict"),
        (Allow("fine"), "the allowed object must be a dict, not str"),
        (Allow({}), "not a patch"),
        (Allow({"metadata": {"labels": {"a": "b"}}}), "not a patch"),
        (Allow({**POD, "spec": float("nan")}), "the allowed object is not JSON"),
        (Allow(warnings="old"), "warnings must be a list, not str"),
        (Deny(warnings=[1]), "warnings[0] must be str, not int"),
        (Deny({"spec": "odd"}), "message must be str, not dict"),
        (Deny(causes=("ab", "cd")), "causes[0] must be tuple or list, not str"),
        (Deny(causes=[("spec",)]), "causes[0] must be a field and a message"),
        (Deny(causes={"spec": None}), "causes[0][1] must be str, not NoneType"),
    ],
)
def test_a_malformed_verdict_is_a_failure(start, verdict, complaint):
    code, message = failure(start(review=lambda _: verdict), "Review")
    assert code == "UNKNOWN"
    assert complaint in message


def test_a_change_that_is_not_returned_fails_unless_the_request_is_denied(start):
    def forgetful(review):
        review.object["spec"]["priority"] = 1
        return Deny() if review.dry_run else Allow()

    address = start(review=forgetful)
    other = json.dumps({**POD, "spec": {"priority": 2}})

    code, message = failure(address, "Review", object=other)
    assert code == "UNKNOWN"
    assert "return trimtab.Allow(review.object)" in message
    assert call(address, "Review", object=json.dumps(POD)) == ALLOWED
    assert call(address, "Review", object=other, dry_run=True) == pb.ReviewResponse(verdict="VERDICT_DENY")


@pytest.mark.parametrize(("given", "missing"), [("review", "Reconcile"), ("reconcile", "Review")])
def test_a_missing_function_is_named(start, given, missing):
    code, message = failure(start(**{given: allow}), missing)
    assert code == "UNIMPLEMENTED"
    assert f"no {missing.lower()} function" in message


@pytest.mark.parametrize("run", [trimtab.serve, trimtab.Server])
def test_there_must_be_something_to_serve(run, unix_address):
    with pytest.raises(TypeError, match="nothing to serve"):
        run(listen=unix_address)
    with pytest.raises(TypeError, match="needs a reconcile function"):
        run(finalize=lambda _: trimtab.Done(), review=allow, listen=unix_address)


def test_each_service_answers_only_its_own_caller(suite, start):
    address = start(lambda _: Desired([]), review=allow, listen="127.0.0.1:0")
    admission, orchestrator = map(suite.authority.client, (ADMISSION, ORCHESTRATOR))

    assert call(address, "Review", credentials=admission) == ALLOWED
    assert call(address, credentials=orchestrator).complete
    assert failure(address, "Review", credentials=orchestrator)[0] == "PERMISSION_DENIED"
    assert failure(address, credentials=admission)[0] == "PERMISSION_DENIED"


def test_a_given_caller_replaces_both(suite, start, monkeypatch):
    caller = "spiffe://example.org/ns/town/sa/proxy"
    monkeypatch.setenv("TRIMTAB_CALLER", caller)
    address = start(lambda _: Desired([]), review=allow, listen="127.0.0.1:0")
    client = suite.authority.client

    assert call(address, "Review", credentials=client(caller)) == ALLOWED
    assert call(address, credentials=client(caller)).complete
    assert failure(address, "Review", credentials=client(ADMISSION))[0] == "PERMISSION_DENIED"
    assert failure(address, credentials=client(ORCHESTRATOR))[0] == "PERMISSION_DENIED"
