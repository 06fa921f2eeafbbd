"""What the chart renders. `./dev e2e` runs it."""

import json
import subprocess

import pytest
import yaml

EVERYTHING = ",".join(
    f"monitoring.{each}=true" for each in ("serviceMonitor", "rules", "dashboard", "requireToken")
)


def helm(*flags):
    command = ["helm", "template", "trimtab", "charts/trimtab", "--namespace=suite", *flags]
    return subprocess.run(command, text=True, capture_output=True, check=False)


def render(*flags):
    done = helm(*flags)
    assert done.returncode == 0, done.stderr
    return {
        (each["kind"], each["metadata"]["name"]): each for each in yaml.safe_load_all(done.stdout) if each
    }


def test_it_renders_the_same_twice_and_only_into_its_namespace():
    assert helm("--set", EVERYTHING).stdout == helm("--set", EVERYTHING).stdout
    assert "trimtab-system" not in helm("--set", EVERYTHING).stdout
    assert {each["metadata"].get("namespace") for each in render("--set", EVERYTHING).values()} == {
        None,
        "suite",
    }


@pytest.mark.parametrize("service", ["admission", "federation", "orchestrator"])
def test_a_service_that_is_off_has_no_pod_and_no_right_but_keeps_its_crds(service):
    everything, rest = render("--set", EVERYTHING), render("--set", f"{EVERYTHING},{service}.enabled=false")
    assert ("Deployment", f"trimtab-{service}") in everything
    assert [key for key in rest if key[1] == f"trimtab-{service}"] == []
    assert f'job="trimtab-{service}"' in str(everything["PrometheusRule", "trimtab"])
    assert f'job="trimtab-{service}"' not in str(rest["PrometheusRule", "trimtab"])
    assert f"--service={service}" not in str(rest["Job", "trimtab-test"])
    assert {kind for kind, _ in everything.keys() - rest.keys()}.isdisjoint({"CustomResourceDefinition"})


@pytest.mark.parametrize(
    ("name", "accounts"),
    [("claims", {"trimtab-claims", "trimtab-definitions"})]
    + [
        (name, {f"trimtab-{name}"})
        for name in (
            "builds",
            "external-entities",
            "gateways",
            "idling",
            "image-streams",
            "namespace-defaults",
            "rollouts",
            "templates",
        )
    ],
)
def test_a_built_in_controller_that_is_off_has_no_account_and_no_right(name, accounts):
    everything, rest = render(), render("--set", f"orchestrator.controllers.{name}=false")
    for kind in ("ServiceAccount", "ClusterRole", "ClusterRoleBinding"):
        assert {key[1] for key in everything.keys() - rest.keys() if key[0] == kind} == accounts
    assert f"'*,-{name}'" in str(rest["Deployment", "trimtab-orchestrator"])


@pytest.mark.parametrize(
    "value",
    ["gateway.enabled=false", "gateway.replicas=0", "image.digest=latest", "admission.replica=3", "typo=1"],
)
def test_a_value_that_would_not_work_is_refused(value):
    assert "schema" in helm("--set", value).stderr


def test_values_stay_text_and_cannot_take_a_pod_out_of_its_service():
    digest = "sha256:" + "0" * 64
    labels = {"app.kubernetes.io/component": "x", "team": "true"}
    values = json.dumps({"pods": {"labels": labels}, "gateway": {"args": ["--a: b #c"]}})
    pod = render("--set-json", values, "--set", f"image.digest={digest}")["Deployment", "trimtab-gateway"][
        "spec"
    ]["template"]
    assert pod["metadata"]["labels"] == {
        "app.kubernetes.io/name": "trimtab",
        "app.kubernetes.io/component": "gateway",
        "team": "true",
    }
    assert pod["spec"]["containers"][0]["args"] == ["--a: b #c"]
    assert pod["spec"]["containers"][0]["image"] == f"localhost/trimtab@{digest}"


def test_an_empty_list_of_peers_admits_nobody():
    policy = render("--set-json", '{"networkPolicy": {"grpcFrom": [], "metricsFrom": []}}')[
        "NetworkPolicy", "trimtab-gateway"
    ]
    assert policy["spec"]["ingress"] == [
        {
            "ports": [{"port": 9443}],
            "from": [{"podSelector": {"matchLabels": {"app.kubernetes.io/name": "trimtab"}}}],
        }
    ]
