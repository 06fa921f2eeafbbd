"""Finding children and related objects."""

import contextlib
import json

import pytest

from client import call
from samples import PARENT, make
from trimtab import Desired, Need, testing
from trimtab.orchestrator.v1 import reconciler_pb2 as pb


def ask(question, **given):
    """Returns what `question` makes of the request."""
    result = testing.reconcile(lambda request: Desired(status={"answer": question(request)}), PARENT, **given)
    return result.status["answer"]


def get_each(request, names):
    return [request.get("v1", "Pod", name) for name in names]


def needs_after(address, answered):
    related = [pb.Related(need=pb.Need(api_version="v1", kind="Pod", name=name)) for name in answered]
    return [need.name for need in call(address, related=related).needs]


def test_a_child_is_found_by_kind_name_and_namespace():
    here, there = make("Pod", "a", namespace="town"), make("Pod", "a", namespace="port")
    volume = make("PersistentVolume", "a")
    children = [there, volume, here]
    assert ask(lambda r: r.child("Pod", "a"), children=children) == here
    assert ask(lambda r: r.child("Pod", "a", namespace="port"), children=children) == there
    assert ask(lambda r: r.child("PersistentVolume", "a"), children=children) == volume
    assert ask(lambda r: r.child("Pod", "b"), children=children) is None


def test_an_ambiguous_child_is_an_error():
    children = [make("Service", "a"), make("Service", "a", api_version="example.com/v1")]
    assert ask(lambda r: r.child("Service", "a", api_version="v1"), children=children) == children[0]
    with pytest.raises(LookupError, match="more than one Service"):
        ask(lambda r: r.child("Service", "a"), children=children)


def test_related_objects_come_from_the_parents_namespace_by_default():
    here, there = make("Pod", "a", namespace="town"), make("Pod", "a", namespace="port")
    related = [there, here, make("Service", "a"), make("Pod", "a", api_version="example.com/v1")]
    assert ask(lambda r: r.get("v1", "Pod", "a"), related=related) == here
    assert ask(lambda r: r.get("v1", "Pod", "a", namespace="port"), related=related) == there
    assert ask(lambda r: r.get("v1", "Pod", "b"), related=related) is None
    assert ask(lambda r: r.list("v1", "Pod"), related=related) == [here]


@pytest.mark.parametrize("name", ["", None])
def test_get_without_a_name_does_not_return_any_object(name):
    with pytest.raises(ValueError, match="name of the Pod to get is empty"):
        ask(lambda r: r.get("v1", "Pod", name), related=[make("Pod", "a")])


@pytest.mark.parametrize(
    ("selector", "names"),
    [
        ("", "abc"),
        ("tier=gold", "a"),
        ("tier == gold", "a"),
        ("tier!=gold", "bc"),
        ("tier=", ""),
        ("tier in (gold, tin)", "ab"),
        ("tier notin (gold,lead)", "bc"),
        ("tier", "ab"),
        ("!tier", "c"),
        ("example.com/rank>2", "b"),
        ("tier in (gold,tin), example.com/rank<10", "a"),
    ],
)
def test_label_selectors_are_evaluated(selector, names):
    pods = [
        make("Pod", "a", labels={"tier": "gold", "example.com/rank": "2"}),
        make("Pod", "b", labels={"tier": "tin", "example.com/rank": "10"}),
        make("Pod", "c"),
    ]
    found = ask(lambda r: r.list("v1", "Pod", label_selector=selector), related=pods)
    assert "".join(pod["metadata"]["name"] for pod in found) == names


@pytest.mark.parametrize("selector", ["tier in gold", "tier=gold,", "a b", "a in (b", {"tier": "gold"}])
def test_a_bad_selector_is_an_error_even_with_nothing_to_match(selector):
    with pytest.raises((TypeError, ValueError), match="selector"):
        ask(lambda r: r.list("v1", "Pod", label_selector=selector))


def test_two_spellings_of_the_parents_namespace_are_one_need():
    def reconcile(request):
        request.get("v1", "Pod", "a")
        request.get("v1", "Pod", "a", namespace="town")
        return Desired()

    assert testing.reconcile(reconcile, PARENT).needs == [Need("v1", "Pod", "a")]


def test_a_pass_allows_eight_repeats():
    assert ask(lambda r: get_each(r, "12345678")) == [None] * 8
    with pytest.raises(RuntimeError, match=r"request\.fetch"):
        ask(lambda r: get_each(r, "123456789"))


def test_fetch_asks_for_many_in_one_repeat():
    names, calls = [str(number) for number in range(256)], []

    def question(request):
        calls.append(request)
        matches = request.fetch(*(Need("v1", "Pod", name) for name in names))
        return [matches[:2], get_each(request, names)[1]]

    pod = make("Pod", "1")
    assert ask(question, related=[pod]) == [[[], [pod]], pod]
    assert len(calls) == 2


def test_too_many_needs_are_an_error():
    with pytest.raises(ValueError, match="257 needs exceed"):
        ask(lambda r: r.fetch(*(Need("v1", "Pod", str(number)) for number in range(257))))


def test_earlier_needs_stay_until_the_function_finishes(start):
    address = start(lambda request: Desired(status={"pods": get_each(request, "abc")}))
    assert needs_after(address, "acz") == list("abcz")
    assert needs_after(address, "abcz") == list("abc")


def test_earlier_needs_give_way_at_the_limit(start):
    address = start(lambda request: Desired(status={"pods": get_each(request, ["new"])}))
    old = [str(number) for number in range(256)]
    assert needs_after(address, old) == ["new", *old[:255]]


def test_except_exception_does_not_catch_a_missing_answer():
    def question(request):
        with contextlib.suppress(Exception):
            return request.get("v1", "Pod", "a")
        swallowed.append(request)
        return None

    swallowed = []
    assert ask(question, related=[make("Pod", "a")]) == make("Pod", "a")
    assert not swallowed


@pytest.mark.parametrize("carry_on", [lambda: Desired([]), lambda: json.loads("")])
def test_a_function_that_swallows_everything_still_only_asks(start, carry_on):
    def reconcile(request):
        with contextlib.suppress(BaseException):
            request.list("v1", "Pod")
        return carry_on()

    assert call(start(reconcile)) == pb.ReconcileResponse(needs=[pb.Need(api_version="v1", kind="Pod")])
