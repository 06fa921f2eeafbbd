"""What `testing.review` gives a function, and what it reports."""

import pytest

from samples import make
from trimtab import Allow, Deny, User, testing

POD = make("Pod", "till", namespace="town")


def given(*args, **kwargs):
    seen = []
    testing.review(lambda review: seen.append(review) or Allow(), *args, **kwargs)
    return seen[0]


@pytest.mark.parametrize(
    ("new", "old", "operation"), [(POD, None, "CREATE"), (POD, POD, "UPDATE"), (None, POD, "DELETE")]
)
def test_the_request_follows_from_the_objects(new, old, operation):
    review = given(new, old_object=old)
    assert (review.operation, review.object, review.old_object) == (operation, new, old)
    assert (review.api_version, review.kind, review.namespace, review.name) == ("v1", "Pod", "town", "till")


def test_the_rest_of_the_request_can_be_given():
    user = User("ann", uid="7", groups=["staff"], extra={"scopes": ["all"]})
    fields = {"operation": "CONNECT", "hook": "shells", "resource": "pods", "subresource": "exec"}
    fields |= {"user": user, "related": {"pods": [POD]}, "dry_run": True}
    review = given({"apiVersion": "v1", "kind": "PodExecOptions"}, **fields)
    assert {name: getattr(review, name) for name in fields} == fields
    assert review.name == ""


def test_a_request_that_cannot_occur_is_refused():
    with pytest.raises(ValueError, match="give an object"):
        given()
    with pytest.raises(ValueError, match="is CREATE or CONNECT, not DELETE"):
        given(POD, operation="DELETE")


def test_the_result_has_the_object_that_goes_on_and_the_input_stays():
    def label(review):
        review.object["metadata"]["labels"] = {"a": "b"}
        return Allow(review.object)

    assert testing.review(label, POD).object == make("Pod", "till", namespace="town", labels={"a": "b"})
    assert testing.review(lambda _: Allow(), POD).object == make("Pod", "till", namespace="town")
    assert testing.review(lambda _: Allow(), old_object=POD).object is None


def test_a_denial_keeps_repeated_fields_and_has_no_object():
    causes = [("spec", "odd"), ("spec", "long")]
    assert testing.review(lambda _: Deny("no", causes=causes, warnings=["old"]), POD) == testing.ReviewResult(
        allowed=False, message="no", causes=causes, warnings=["old"], object=None
    )


def test_an_exception_reaches_the_test():
    with pytest.raises(KeyError, match="no entry named nodes; it has none"):
        testing.review(lambda review: review.related["nodes"], POD)
