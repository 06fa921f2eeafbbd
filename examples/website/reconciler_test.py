import pytest

from reconciler import reconcile
from trimtab import testing

LABELS = {"example.trimtab.io/website": "hello"}


def website(**spec):
    """Returns a Website as the API server stores it, with the CRD's defaults."""
    return {
        "apiVersion": "example.trimtab.io/v1",
        "kind": "Website",
        "metadata": {"name": "hello", "namespace": "shop"},
        "spec": {"content": "Hi", "replicas": 1, "image": "nginx:1.29-alpine", "expose": True, **spec},
    }


def test_a_new_website_gets_a_page_a_server_and_an_address():
    result = testing.reconcile(reconcile, website())

    assert [child["kind"] for child in result.children] == ["ConfigMap", "Deployment", "Service"]
    assert result.child("ConfigMap", "hello")["data"] == {"index.html": "Hi"}
    assert result.child("Service", "hello")["spec"] == {"selector": LABELS, "ports": [{"port": 80}]}
    assert result.status == {"readyReplicas": 0, "url": "http://hello.shop.svc"}


def test_the_pods_follow_the_spec_and_mount_the_page():
    result = testing.reconcile(reconcile, website(replicas=3, image="nginx:1.28"))

    deployment = result.child("Deployment", "hello")["spec"]
    assert deployment["replicas"] == 3
    assert deployment["selector"]["matchLabels"] == deployment["template"]["metadata"]["labels"] == LABELS
    pod = deployment["template"]["spec"]
    (container,) = pod["containers"]
    assert container["image"] == "nginx:1.28"
    assert container["volumeMounts"] == [{"name": "content", "mountPath": "/usr/share/nginx/html"}]
    assert pod["volumes"] == [{"name": "content", "configMap": {"name": "hello"}}]


@pytest.mark.parametrize(("observed", "ready"), [({}, 0), ({"readyReplicas": 2}, 2)])
def test_status_counts_the_ready_pods(observed, ready):
    deployment = testing.reconcile(reconcile, website()).child("Deployment", "hello")

    result = testing.reconcile(reconcile, website(), children=[{**deployment, "status": observed}])

    assert result.status["readyReplicas"] == ready


def test_hiding_a_website_removes_its_service_and_its_url():
    exposed = testing.reconcile(reconcile, website())

    hidden = testing.reconcile(reconcile, website(expose=False), children=exposed.children)

    assert hidden.pruned == [exposed.child("Service", "hello")]
    assert hidden.status == {"readyReplicas": 0}
