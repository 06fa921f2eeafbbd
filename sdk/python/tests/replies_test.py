"""What a function may return, and what it means."""

import math
from datetime import timedelta

import pytest

from samples import PARENT, make
from trimtab import Child, Condition, Desired, Done, Event, Patch, testing

A, B = make("ConfigMap", "a"), make("ConfigMap", "b")


def run(returned, **given):
    return testing.reconcile(lambda _: returned, PARENT, **given)


@pytest.mark.parametrize(
    ("desired", "complete", "pruned"),
    [
        (Desired(), False, []),
        (Desired(complete=True), False, []),
        (Desired([A], complete=False), False, []),
        (Desired([A]), True, ["b"]),
        (Desired([A, Child(B, keep=True)]), True, []),
        (Desired([]), True, ["a", "b"]),
    ],
)
def test_only_a_list_of_children_prunes(desired, complete, pruned):
    result = run(desired, children=[make("ConfigMap", name, namespace="town") for name in "ab"])
    assert result.complete == complete
    assert [child["metadata"]["name"] for child in result.pruned] == pruned


@pytest.mark.parametrize("status", [None, {}])
def test_no_status_differs_from_an_empty_one(status):
    assert run(Desired(status=status)).status == status


@pytest.mark.parametrize(("delay", "seconds"), [(None, None), (0.25, 0.25), (0, 1), (timedelta(hours=-1), 1)])
def test_a_delay_that_has_run_out_still_sets_a_timer(delay, seconds):
    assert run(Desired(requeue_after=delay)).requeue_after == seconds


@pytest.mark.parametrize(
    ("returned", "message"),
    [
        (None, "must return trimtab.Desired, not NoneType"),
        ([], "must return trimtab.Desired, not list"),
        (Desired({}), "children must be a list, not dict"),
        (Desired(iter([])), "children must be a list, not list_iterator"),
        (Desired([A, None]), r"children\[1\] must be dict or Child, not NoneType"),
        (Desired([{"apiVersion": "v1", "kind": "Pod"}]), r"children\[0\] needs metadata.name"),
        (Desired([{**A, "kind": ""}]), r"children\[0\] needs kind"),
        (Desired([A, make("ConfigMap", "a", namespace="town")]), "town/a is among the children twice"),
        (Desired([Child(A, after=[B])]), "after ConfigMap town/b, which is not another"),
        (Desired([Child(A, after=[A])]), "after ConfigMap town/a, which is not another"),
        (Desired([{**A, "data": {"x": math.nan}}]), "ConfigMap town/a is not JSON: it holds NaN"),
        (Desired(status={"x": math.inf}), "status is not JSON: it holds NaN, an infinity"),
        (Desired(status="fine"), "status must be a dict, not str"),
        (Desired(conditions=[{"type": "Ready"}]), r"conditions\[0\] must be Condition, not dict"),
        (Desired(conditions=[Condition("Ready", "False", "No")]), "must be True, False or None"),
        (Desired(patches=[Patch(None, {})]), "target must be a dict, not NoneType"),
        (Desired(requeue_after=math.nan), "requeue_after must be finite"),
    ],
)
def test_a_mistake_is_explained(returned, message):
    with pytest.raises((TypeError, ValueError), match=message):
        run(returned)


def test_an_error_quotes_no_secret_data():
    with pytest.raises(TypeError, match=r"Secret town/login is not JSON.*bytes") as error:
        run(Desired([make("Secret", "login", data={"password": b"sesame"})]))
    assert "sesame" not in str(error.value)


def test_update_modes_exclude_each_other():
    with pytest.raises(ValueError, match="only one of"):
        Child(A, create_only=True, recreate=True)


@pytest.mark.parametrize("returned", [None, True, Done, Desired()])
def test_a_finalizer_must_say_done_or_not_yet(returned):
    with pytest.raises(TypeError, match="finalize must return"):
        testing.finalize(lambda _: returned, PARENT)


def test_the_result_shows_options_conditions_events_and_patches():
    ready, event, patch = Condition("Ready", False, "Shut"), Event("Shut", "at six"), Patch(B, {"data": None})
    result = run(Desired([A, Child(B, retain=True)], conditions=[ready], events=[event], patches=[patch]))

    assert (result.conditions, result.events, result.patches) == ({"Ready": ready}, [event], [patch])
    assert result.options("ConfigMap", "a") == Child(A)
    assert result.options("ConfigMap", "b").retain
    assert result.child("ConfigMap", "a", namespace="town") == A
    assert result.child("ConfigMap", "a", namespace="port") is None
    with pytest.raises(LookupError, match="no Pod named a"):
        result.options("Pod", "a")
