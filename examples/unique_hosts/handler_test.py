from handler import review
from trimtab import testing


def ingress(*hosts, name="new", namespace="shop"):
    return {
        "apiVersion": "networking.k8s.io/v1",
        "kind": "Ingress",
        "metadata": {"name": name, "namespace": namespace},
        "spec": {"rules": [{"host": host} if host else {} for host in hosts]},
    }


def submit(new, *others, old=None):
    return testing.review(review, new, old_object=old, related={"same-host": others})


def test_a_free_host_is_allowed_even_in_two_rules():
    result = submit(ingress("a.example", "a.example"))

    assert (result.allowed, result.warnings) == (True, [])


def test_an_ingress_without_rules_is_allowed():
    assert submit({**ingress(), "spec": {"defaultBackend": {}}}).allowed


def test_each_taken_host_is_a_cause():
    result = submit(
        ingress("a.example", "b.example", "c.example"),
        ingress("a.example", name="first"),
        ingress("d.example", "c.example", name="second"),
    )

    assert not result.allowed
    assert result.causes == [
        ("spec.rules[0].host", "a.example is already used by Ingress first"),
        ("spec.rules[2].host", "c.example is already used by Ingress second"),
    ]


def test_an_ingress_in_another_namespace_is_not_named():
    result = submit(ingress("a.example"), ingress("a.example", name="vault", namespace="bank"))

    assert result.causes == [
        ("spec.rules[0].host", "a.example is already used by an Ingress in another namespace")
    ]


def test_a_host_that_was_shared_before_is_only_warned_about():
    old, other = ingress("a.example"), ingress("a.example", "b.example", name="first")

    kept = submit(old, other, old=old)
    grown = submit(ingress("a.example", "b.example"), other, old=old)

    assert (kept.allowed, grown.allowed) == (True, False)
    assert kept.warnings == grown.warnings == ["spec.rules[0].host: a.example is also used by Ingress first"]
    assert [field for field, _ in grown.causes] == ["spec.rules[1].host"]


def test_a_rule_without_a_host_is_warned_about_and_never_taken():
    result = submit(ingress(None), ingress(None, name="first"))

    assert result.allowed
    assert result.warnings == ["spec.rules[0].host: not set, so the rule matches every host"]
