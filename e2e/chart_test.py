"""The life of one installation. Each test builds on those before it."""

import contextlib
import http.client
import itertools
import json
import os
import re
import socket
import ssl
import sys
import types
import urllib.request

import pytest
import yaml

from e2e import delivery, edge, images, prometheus, tutorial
from e2e.machine import ROOT, WORK, eventually, packaged, run
from e2e.node import REGISTRY, apply, await_ready, get, kubeconfig, kubectl
from e2e.traffic import Traffic, api

SUITE = "--namespace=trimtab-system"
SERVICES = ("admission", "certificates", "federation", "gateway", "orchestrator")
IMAGE = f"--set=image.repository={images.SUITE}"
VALUES = (
    IMAGE,
    "--set=monitoring.requireToken=true,monitoring.dashboard=true,certificates.args={--min-duration=1m}",
)

pytestmark = pytest.mark.usefixtures("node")


def helm(verb, *flags):
    chart = [packaged("*.tgz")] if verb in ("install", "upgrade", "template") else []
    return run("helm", verb, "trimtab", *chart, SUITE, *flags)


def example(name):
    return (ROOT / "examples" / name).read_text()


def address_of(service, namespace="default"):
    return get(f"--namespace={namespace}", f"service/{service}")["spec"]["clusterIP"]


def fetch(url):
    with urllib.request.urlopen(url, timeout=10) as reply:
        return reply.read().decode()


def suite_pods():
    return get(SUITE, "pods", f"--selector=app.kubernetes.io/component in ({','.join(SERVICES)})")["items"]


def await_rollout(namespace, *names):
    for name in names:
        kubectl("rollout", "status", f"--namespace={namespace}", f"deployment/{name}", "--timeout=240s")


def review(host):
    ingress = {"metadata": {"name": "trial"}, "spec": {"rules": [{"host": host}]}}
    return api("POST", "/apis/networking.k8s.io/v1/namespaces/default/ingresses?dryRun=All", ingress)


def mount(deployment, **folders):
    pod = deployment["spec"]["template"]["spec"]
    for name, path in folders.items():
        pod["volumes"].append({"name": name, "hostPath": {"path": path}})
        pod["containers"][0]["volumeMounts"].append({"name": name, "mountPath": f"/{name}", "readOnly": True})


def leftovers():
    """Webhooks, and objects with a finalizer of Trimtab's."""
    found = get("validatingwebhookconfigurations,mutatingwebhookconfigurations")["items"]
    objects = get(
        "trimtab,websites,databases,xdatabases,deployments,services,gateways,gatewayclasses",
        "--all-namespaces",
    )["items"]
    return [
        each["metadata"]["name"]
        for each in found + [each for each in objects if each["metadata"].get("finalizers")]
    ]


@pytest.fixture(scope="module")
def load():
    """Webhook and reconcile traffic, from its first use until the uninstall."""
    state = types.SimpleNamespace(hook_must_deny=True)
    edits = itertools.count()

    def reviews():
        code, reply = review("free.example.com")
        assert code == 201, reply
        code, reply = review("taken.example.com")
        assert "already used" in reply.get("message", "") or (code == 201 and not state.hook_must_deny), reply

    def edit():
        text = f"edit {next(edits)}"
        code, reply = api(
            "PATCH",
            "/apis/example.trimtab.io/v1/namespaces/default/websites/busy",
            {"spec": {"content": text}},
        )
        assert code == 200, reply
        eventually(
            lambda: (
                not state.hook_must_deny
                or api("GET", "/api/v1/namespaces/default/configmaps/busy")[1]["data"]["index.html"] == text
            )
        )

    page = f"http://{address_of('hello')}/"
    state.streams = [
        Traffic("reviews", reviews, 0.05),
        Traffic("edits", edit, 0.2),
        Traffic("pages", lambda: fetch(page), 0.2),
    ]
    state.check = lambda: [stream.check() for stream in state.streams]
    return state


def test_it_installs_from_a_registry_under_the_restricted_profile():
    kubectl("create", "namespace", "trimtab-system")
    kubectl("label", "namespace", "trimtab-system", "pod-security.kubernetes.io/enforce=restricted")
    helm("install", "--wait", "--timeout=4m", *VALUES)
    assert "Succeeded" in helm("test")
    statuses = [pod["status"]["containerStatuses"][0] for pod in suite_pods()]
    assert [(status["ready"], status["restartCount"]) for status in statuses] == [(True, 0)] * 10


@pytest.mark.parametrize("language", ["python", "go"])
def test_the_tutorial_leads_from_an_empty_folder_to_a_deployed_operator(cli, tmp_path, language):
    output = tutorial.follow(language, cli, tmp_path)
    assert "create ConfigMap default/hello" in output
    assert tutorial.promised() in output
    assert get("configmap/hello")["data"] == {"message": "Hello"}

    project, image = tmp_path / "greeting", f"{REGISTRY}/greeting:{language}"
    tutorial.push(language, project, image)
    file = project / "deploy/deployment.yaml"
    objects = list(yaml.safe_load_all(file.read_text().replace("localhost/greeting:0.1.0", image)))
    if language == "python":
        mount(objects[0], python=sys.prefix)
    file.write_text(yaml.safe_dump_all(objects))
    kubectl("apply", "--filename", project / "deploy")
    eventually(lambda: get("configmap/hello")["data"] == {"message": "HELLO"})
    await_ready("greeting/hello")
    assert "update ConfigMap default/hello" in run(cli, "explain", "greeting/hello")
    kubectl("delete", "greeting/hello", "configmap/hello", "--ignore-not-found")
    kubectl("delete", "controller/greeting", "crd/greetings.example.com")
    kubectl("delete", "--namespace=greeting", "deployment/greeting", "--wait=false")


def test_the_example_operator_runs_as_pods_and_its_page_is_served():
    for name in ("website/crd.yaml", "website/rbac.yaml", "unique_hosts/rbac.yaml"):
        apply(example(name))
    for name, script in (("websites", "reconciler.py"), ("unique-hosts", "handler.py")):
        text = example("website/deployment.yaml").replace("localhost/websites:1", images.OPERATORS)
        deployment, service = yaml.safe_load_all(
            text.replace("websites", name).replace("reconciler.py", script)
        )
        mount(deployment, python=sys.prefix)
        apply(yaml.safe_dump_all([deployment, service]))
        kubectl(
            "create",
            "clusterrolebinding",
            f"{name}-holds",
            "--clusterrole=trimtab-hold-rotation",
            f"--serviceaccount=operators:{name}",
        )
    await_rollout("operators", "websites", "unique-hosts")
    # With a finalizer on every Website, which the uninstall must take off.
    controller = yaml.safe_load(example("website/controller.yaml"))
    controller["spec"]["finalize"] = True
    apply(json.dumps(controller))
    apply(example("unique_hosts/hook.yaml"))
    for name, replicas in (("hello", 1), ("busy", 0)):
        website = yaml.safe_load(example("website/website.yaml"))
        website["metadata"]["name"] = name
        website["spec"] |= {"image": images.NGINX, "content": "Hello from a pod", "replicas": replicas}
        apply(json.dumps(website))
    await_ready("website/hello", "website/busy", "admissionhook/unique-hosts")
    eventually(lambda: get("website/hello")["status"]["readyReplicas"] == 1)
    assert eventually(lambda: fetch(f"http://{address_of('hello')}/")) == "Hello from a pod"
    kubectl("create", "ingress", "first", "--rule=taken.example.com/=hello:80")
    eventually(lambda: "already used" in review("taken.example.com")[1].get("message", ""))


def test_nginx_serves_a_certificate_through_renewal_and_rotation(cli):
    apply((ROOT / "e2e/workloads.yaml").read_text().replace("NGINX", images.NGINX))
    address = address_of("secure")
    leaves, bundles = set(), set()

    def handshake():
        _, bundle = api("GET", "/api/v1/namespaces/default/configmaps/internal-ca-bundle")
        assert "data" in bundle
        context = ssl.create_default_context(cadata=bundle["data"]["ca.crt"])
        with context.wrap_socket(
            socket.create_connection((address, 443), 10), server_hostname="secure.default.svc"
        ) as connection:
            connection.sendall(b"GET / HTTP/1.0\r\n\r\n")
            assert connection.recv(4096).endswith(b"secure")
            leaves.add(connection.getpeercert()["serialNumber"])
        bundles.add(bundle["data"]["ca.crt"])
        return True

    eventually(handshake)
    traffic = Traffic("handshakes", handshake)
    # Its renewal falls due within seconds; once is enough.
    kubectl("patch", "tcert/secure", "--type=merge", '--patch={"spec":{"renewBefore":"59m40s"}}')
    eventually(lambda: get("tcert/secure")["status"]["reason"] == "Expiring")
    kubectl("patch", "tcert/secure", "--type=merge", '--patch={"spec":{"renewBefore":null}}')
    eventually(lambda: len(leaves) > 1)
    assert "Stable" in run(cli, "ca", "rotate", "internal", "--timeout=4m")
    traffic.finish()
    assert len(leaves) >= 3
    # The old CA, both, and the new one.
    assert len(bundles) == 3


def test_a_cluster_can_be_joined_and_gets_its_copy(cli):
    # By this name, the gateway's pod must resolve it and check its certificate.
    run(
        cli,
        "cluster",
        "join",
        "itself",
        "--member-context=node",
        "--member-server=https://kubernetes.default.svc",
        "--grant=default/deployer",
        "--timeout=2m",
    )
    await_ready("propagation/copy")
    assert get("configmap/copy")["data"] == {"text": "first"}


def test_someone_on_call_can_use_the_cli_and_an_editor_gets_only_what_is_safe(cli):
    kubectl("create", "serviceaccount", "on-call")
    who = "--serviceaccount=default:on-call"
    kubectl("create", "clusterrolebinding", "on-call", "--clusterrole=trimtab-cli", who)
    kubectl("create", "rolebinding", "on-call", SUITE, "--role=trimtab-cli", who)
    kubectl("create", "clusterrole", "websites-view", "--verb=get,list", "--resource=websites")
    for role in ("view", "websites-view"):
        kubectl("create", "rolebinding", role, f"--clusterrole={role}", who)
    env = os.environ | {
        "KUBECONFIG": kubeconfig(WORK / "on-call.kubeconfig", kubectl("create", "token", "on-call").strip())
    }
    status = json.loads(run(cli, "status", "-n", "default", "-o", "json", env=env))
    assert status["orchestrators"]["default"]["answers"]
    assert [(row["name"], row["parents"], row["notReady"]) for row in status["controllers"]] == [
        ("websites", 2, 0)
    ]
    explained = run(cli, "explain", "website/hello", env=env)
    assert "Deployment" in explained
    assert "3 children" in explained

    def may(account, *what):
        return (
            kubectl(
                "auth", "can-i", f"--as=system:serviceaccount:default:{account}", *what, check=False
            ).split()[-1]
            == "yes"
        )

    assert may("on-call", "list", "certificates.trimtab.io")
    assert not may("on-call", "list", "propagations.trimtab.io")
    assert may("deployer", "create", "propagations.trimtab.io")
    assert not may("deployer", "patch", "propagations.trimtab.io", "--subresource=status")


def test_a_function_on_crossplanes_own_sdk_composes_a_tenants_claim():
    objects = list(yaml.safe_load_all(example("function/deployment.yaml")))
    (deployment,) = (each for each in objects if each["kind"] == "Deployment")
    mount(deployment, python=sys.prefix, sdk=os.environ["TRIMTAB_FUNCTION_SDK"])
    container = deployment["spec"]["template"]["spec"]["containers"][0]
    container |= {"image": images.OPERATORS, "command": ["python", "/app/crossplane_function.py"]}
    container["env"] += [
        {"name": "PYTHONPATH", "value": "/sdk"},
        {"name": "LD_LIBRARY_PATH", "value": "/python/lib"},
    ]
    apply(yaml.safe_dump_all(objects))
    for text in (
        example("database/rbac.yaml"),
        example("database/definition.yaml"),
        (ROOT / "e2e/claims.yaml").read_text(),
    ):
        apply(text)
    await_ready("xrd/xdatabases.example.trimtab.io")
    role = "--clusterrole=trimtab:claimant:databases.example.trimtab.io"
    kubectl("create", "rolebinding", "tenant", role, "--user=tenant")
    eventually(lambda: kubectl("create", "--as=tenant", "--filename=-", stdin=example("database/claim.yaml")))

    await_ready("database/orders")
    status = get("database/orders")["status"]
    assert status["host"] == "db.example.org"
    assert {each["type"]: each["status"] for each in status["conditions"]}["Zoned"] == "True"
    assert get("secret/orders-connection")["data"] == {"token": "c2VzYW1l"}
    (service,) = get("services", "--selector=crossplane.io/claim-name=orders")["items"]
    assert service["spec"]["ports"][0]["port"] == 5005
    assert "composed a Service" in kubectl("get", "events", "--field-selector=involvedObject.kind=XDatabase")
    kubectl("patch", "--namespace=operators", "configmap/zone", '--patch={"data":{"domain":"example.net"}}')
    eventually(lambda: get("database/orders")["status"]["host"] == "db.example.net")


def test_the_go_website_would_change_nothing_that_the_python_one_has_made(cli):
    controller = ROOT / "examples/website/controller.yaml"
    go = ("go", "-C", ROOT / "examples/website_go", "run", ".")
    # It drops only the finalizer, which this file does not ask for.
    report = json.loads(run(cli, "diff", controller, "--output=json", "--", *go))
    changes = [change for entry in report["changed"] for change in entry["changes"]]
    assert (report["parents"], report["failed"]) == (2, 0)
    assert {field["path"] for change in changes for field in change["fields"]} == {"metadata.finalizers[0]"}


def test_a_template_makes_a_workload_that_can_be_idled_and_woken(cli):
    (instance,) = yaml.safe_load_all((ROOT / "e2e/template.yaml").read_text().replace("NGINX", images.NGINX))
    apply(json.dumps(instance))
    await_ready("templateinstance/sleepy")
    assert "wakes to 1" in run(cli, "idle", "sleepy")
    eventually(lambda: get("pods", "--selector=app=sleepy")["items"] == [])
    kubectl("delete", "idledservice/sleepy")
    await_rollout("default", "sleepy")
    kubectl("delete", "templateinstance/sleepy")
    assert "NotFound" in kubectl("get", "deployment/sleepy", check=False)


def test_a_build_reaches_a_rollout_whose_promotion_fails_no_request(node, cli):
    delivery.start_registry(node)
    delivery.from_a_build_to_a_promotion(cli)


def test_buildah_builds_from_a_private_git_repository_and_a_failure_shows_its_log(cli):
    delivery.build_from_git(cli)


def test_a_rollout_keeps_serving_through_deleted_children_and_failed_revisions():
    delivery.hurt_the_rollout()


def test_a_request_reaches_a_backend_through_a_provisioned_gateway(cli):
    edge.route_through_traefik(cli)


def scrape(pod, token):
    service = pod["metadata"]["labels"]["app.kubernetes.io/component"]
    context = ssl.create_default_context(cafile=prometheus.TRUST)
    with contextlib.closing(http.client.HTTPConnection("pod")) as connection:
        raw = socket.create_connection((pod["status"]["podIP"], 8444), 10)
        connection.sock = context.wrap_socket(raw, server_hostname=f"trimtab-{service}.trimtab-system.svc")
        connection.request("GET", "/metrics", headers={"Authorization": f"Bearer {token}"} if token else {})
        reply = connection.getresponse()
        return reply.status, reply.read().decode()


def await_every_target():
    prometheus.refresh_trust()
    eventually(lambda: sorted(value for _, value in prometheus.query("up")) == [1] * 10)


def test_prometheus_scrapes_everything_and_every_query_has_data(node, load):
    rendered = helm("template", *VALUES, "--set=monitoring.serviceMonitor=true,monitoring.rules=true")
    prometheus.start(node, list(yaml.safe_load_all(rendered)))
    await_every_target()
    powerless = kubectl("create", "token", "deployer").strip()
    for pod in suite_pods():
        assert [scrape(pod, token)[0] for token in ("", "made-up", powerless)] == [401, 401, 403]
        assert "404" in run(
            "busybox", "wget", "-O-", f"http://{pod['status']['podIP']}:8080/metrics", check=False
        )
        code, text = scrape(pod, (WORK / "prometheus.token").read_text().strip())
        assert code == 200
        run("promtool", "check", "metrics", stdin=text)

    # The suite's own hook refuses this, which is also a call that does not succeed.
    impossible = {
        "apiVersion": "trimtab.io/v1alpha1",
        "kind": "Certificate",
        "metadata": {"name": "short"},
        "spec": {"authority": "internal", "secretName": "a", "dnsNames": ["a.default.svc"], "duration": "1s"},
    }
    assert "denied the request" in kubectl(
        "create", "--filename=-", stdin=json.dumps(impossible), check=False
    )
    dashboard = json.loads(get(SUITE, "configmap/trimtab-dashboard")["data"]["trimtab.json"])
    queries = [target["expr"] for panel in dashboard["panels"] for target in panel.get("targets", [])]
    assert len(queries) > 20

    def all_have_data():
        assert [
            each for each in queries if not prometheus.query(each.replace("$__rate_interval", "1m"))
        ] == []
        return True

    eventually(all_have_data)

    (group,) = prometheus.ask("rules")["groups"]
    names = set(prometheus.ask("label/__name__/values"))
    for rule in group["rules"]:
        assert rule["health"] == "ok"
        assert set(re.findall(r"\btrimtab_\w+", rule["query"])) <= names, rule["name"]
    eventually(lambda: prometheus.ask("alerts")["alerts"] == [])
    # The manual lists every metric, by its whole name.
    manual = (ROOT / "docs/monitoring.md").read_text()
    for name in {re.sub("_(bucket|count|sum)$", "", name) for name in names if name.startswith("trimtab_")}:
        assert f"`{name}`" in manual
    for name in re.findall(r"`(trimtab_\w+)`", manual):
        assert name in names or f"{name}_count" in names, name
    load.check()


def test_each_leader_can_be_killed(load):
    def holder(service):
        return get(SUITE, f"lease/trimtab-{service}")["spec"].get("holderIdentity")

    before = {service: holder(service) for service in SERVICES if service != "gateway"}
    for service, identity in before.items():
        pod = identity.rpartition("_")[0]
        if service == "admission":
            # A review that is in flight when its process dies must fail, so this one is evicted.
            kubectl("delete", "pod", SUITE, pod, "--wait=false")
            continue
        container = get(SUITE, f"pod/{pod}")["status"]["containerStatuses"][0]["containerID"]
        run(
            "ctr",
            "--namespace=k8s.io",
            "tasks",
            "kill",
            "--signal=KILL",
            container.removeprefix("containerd://"),
        )
    for service, identity in before.items():
        eventually(lambda service=service, identity=identity: holder(service) not in (identity, "", None))
    load.check()
    for pod in suite_pods():
        if pod["metadata"]["name"].startswith("trimtab-gateway-"):
            kubectl("delete", "pod", SUITE, pod["metadata"]["name"])
            await_rollout("trimtab-system", "trimtab-gateway")
    await_rollout("trimtab-system", *(f"trimtab-{service}" for service in SERVICES))
    kubectl(
        "patch",
        "propagation/copy",
        "--type=json",
        '--patch=[{"op":"add","path":"/spec/resources/0/data/text","value":"second"}]',
    )
    eventually(lambda: get("configmap/copy")["data"] == {"text": "second"})
    load.check()


def test_the_suites_own_ca_can_be_rotated(cli, load):
    before = get("tca/trimtab")["status"]["fingerprint"]
    kubectl(
        "patch", "tca/trimtab", "--type=merge", '--patch={"spec":{"rotation":{"overlap":"3s","settle":"3s"}}}'
    )
    mounted = Traffic("trust", prometheus.refresh_trust, 1)
    assert "Stable" in run(cli, "ca", "rotate", "trimtab", "--timeout=5m")
    mounted.finish()
    assert get("tca/trimtab")["status"]["fingerprint"] != before
    await_every_target()
    load.check()
    for service in SERVICES:
        job = f'{{job="trimtab-{service}"}}'
        ((_, peak),) = prometheus.query(f"max(max_over_time(process_resident_memory_bytes{job}[1h]))")
        ((_, cpu),) = prometheus.query(f"max(rate(process_cpu_seconds_total{job}[2m]))")
        print(f"{service}: at most {peak / 2**20:.0f} MiB; {cpu * 1000:.0f} millicores")
        asked = get(SUITE, f"deployment/trimtab-{service}")["spec"]["template"]["spec"]["containers"][0][
            "resources"
        ]
        assert peak < int(asked["requests"]["memory"].removesuffix("Mi")) << 20


def test_an_upgrade_replaces_every_pod_and_the_crds(load):
    def pods():
        return {pod["metadata"]["name"] for pod in suite_pods()}

    before = pods()
    crd = "crd/certificates.trimtab.io"
    # As an older chart would have left it.
    older = get(crd)
    del older["status"], older["spec"]["versions"][0]["additionalPrinterColumns"]
    kubectl("apply", "--server-side", "--field-manager=helm", "--filename=-", stdin=json.dumps(older))
    helm("upgrade", "--wait", "--timeout=4m", *VALUES, "--set-string=pods.annotations.release=2")
    eventually(lambda: pods().isdisjoint(before))
    assert get(crd)["spec"]["versions"][0]["additionalPrinterColumns"]
    await_ready("admissionhook/unique-hosts", "controller/websites", "tcert/secure", "propagation/copy")
    kubectl("patch", "--namespace=operators", "configmap/zone", '--patch={"data":{"domain":"example.com"}}')
    eventually(lambda: get("database/orders")["status"]["host"] == "db.example.com")
    load.check()


def test_an_uninstall_leaves_no_webhook_or_finalizer_and_every_workload(load):
    def workloads():
        return {
            each["metadata"]["uid"]
            for each in get("deployments,services,configmaps,secrets,trimtab,websites")["items"]
        }

    before = workloads()
    assert {"trimtab-unique-hosts", "hello", "copy", "websites", "orders", "site", "edge"} <= set(leftovers())
    load.hook_must_deny = False
    helm("uninstall", "--wait", "--timeout=4m")
    assert leftovers() == []
    eventually(lambda: suite_pods() == [])
    for stream in load.streams:
        stream.finish()
    assert workloads() == before
    kubectl("delete", "website/busy", "--timeout=30s")


def test_the_same_holds_for_a_suite_that_is_dead_behind_a_hook_on_everything():
    helm("install", "--wait", "--timeout=4m", IMAGE)
    hook = yaml.safe_load(example("unique_hosts/hook.yaml"))
    hook["metadata"]["name"] = "everything"
    everything = {
        "apiGroups": ["*"],
        "apiVersions": ["*"],
        "resources": ["*"],
        "operations": ["CREATE", "UPDATE", "DELETE"],
    }
    hook["spec"]["rules"] = [everything]
    eventually(lambda: {"hello", "copy"} <= set(leftovers()))
    apply(json.dumps(hook))
    eventually(lambda: "trimtab-everything" in leftovers())
    kubectl("scale", SUITE, "deployments", "--all", "--replicas=0")
    kubectl("delete", SUITE, "pods", "--all", "--grace-period=1")
    eventually(
        lambda: (
            "failed calling webhook"
            in kubectl("create", "configmap", "trial", "--dry-run=server", check=False)
        )
    )
    helm("uninstall", "--wait", "--timeout=4m")
    assert leftovers() == []
    kubectl("delete", "admissionhook/everything", "--timeout=30s")


def test_the_rendered_chart_can_be_applied_and_its_uninstall_hook_then_does_nothing(cli):
    rendered = helm("template", IMAGE, "--set=federation.enabled=false")
    apply(rendered)
    for job in ("test", "uninstall"):
        kubectl("wait", SUITE, "--for=condition=Complete", f"job/trimtab-{job}", "--timeout=240s")
    assert "nothing to do" in kubectl("logs", SUITE, "job/trimtab-uninstall")
    kubectl("patch", "website/hello", "--type=merge", '--patch={"spec":{"content":"Again"}}')
    eventually(lambda: get("configmap/hello")["data"]["index.html"] == "Again")
    assert "trimtab_leader" in eventually(
        lambda: fetch(f"http://{address_of('trimtab-orchestrator', 'trimtab-system')}:8080/metrics")
    )
    assert "--yes" in run(cli, "uninstall", check=False)
    assert leftovers() != []


def test_an_uninstall_goes_past_a_kind_that_cannot_be_read_and_can_be_repeated(cli):
    def serve(*versions, conversion):
        spec = {"versions": versions, "conversion": conversion}
        kubectl(
            "patch",
            "crd/websites.example.trimtab.io",
            "--type=merge",
            f"--patch={json.dumps({'spec': spec})}",
        )

    (version,) = get("crd/websites.example.trimtab.io")["spec"]["versions"]
    newer = version | {"name": "v2", "storage": False}
    dead = {"conversionReviewVersions": ["v1"], "clientConfig": {"url": "https://127.0.0.1:1"}}
    serve(version, newer, conversion={"strategy": "Webhook", "webhook": dead})
    controller = yaml.safe_load(example("website/controller.yaml"))
    controller["metadata"] = {"name": "unreadable"}
    controller["spec"]["finalize"] = True
    controller["spec"]["parent"]["apiVersion"] = "example.trimtab.io/v2"
    apply(json.dumps(controller))
    eventually(lambda: get("controller/unreadable")["metadata"].get("finalizers"))
    # Flux keeps Helm's record in another namespace.
    kubectl("create", "secret", "generic", "record")
    kubectl("label", "secret/record", "owner=helm", "status=uninstalling", "name=trimtab")
    assert "Website: " in run(cli, "uninstall", "--helm-release=trimtab", check=False)
    assert [
        each["metadata"]["name"] for each in get("controllers")["items"] if each["metadata"].get("finalizers")
    ] == ["unreadable"]
    serve(version, newer, conversion={"strategy": "None", "webhook": None})
    run(cli, "uninstall", "--yes")
    assert leftovers() == []
