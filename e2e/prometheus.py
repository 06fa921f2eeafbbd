"""A real Prometheus, set up from the chart's own ServiceMonitors and rules."""

import json
import urllib.parse
import urllib.request

import yaml

from e2e.machine import WORK, eventually
from e2e.node import apply, kubectl
from e2e.traffic import api

ACCOUNT = """
{apiVersion: v1, kind: ServiceAccount, metadata: {name: prometheus, namespace: default}}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: prometheus}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: trimtab-metrics}
subjects: [{kind: ServiceAccount, namespace: default, name: prometheus}]
"""
TRUST = WORK / "suite-ca.crt"


def label(name):
    return "__meta_kubernetes_" + "".join(each if each.isalnum() else "_" for each in name)


def job_of(monitor):
    """What the Prometheus Operator makes of a ServiceMonitor."""
    (endpoint,) = monitor["spec"]["endpoints"]
    assert endpoint["tlsConfig"]["ca"] == {"configMap": {"name": "trimtab-trust", "key": "ca.crt"}}
    wanted = {
        f"service_label_{key}": value for key, value in monitor["spec"]["selector"]["matchLabels"].items()
    }
    wanted["endpoint_port_name"] = endpoint["port"]
    discovery = {
        "role": "endpoints",
        "kubeconfig_file": str(WORK / "kubeconfig"),
        "namespaces": {"names": [monitor["metadata"]["namespace"]]},
    }
    return {
        "job_name": monitor["metadata"]["name"],
        "kubernetes_sd_configs": [discovery],
        "honor_labels": endpoint["honorLabels"],
        "scheme": endpoint["scheme"],
        "bearer_token_file": "prometheus.token",
        "tls_config": {"ca_file": str(TRUST), "server_name": endpoint["tlsConfig"]["serverName"]},
        "relabel_configs": [
            *(
                {"action": "keep", "source_labels": [label(key)], "regex": value}
                for key, value in wanted.items()
            ),
            {"source_labels": [label("service_name")], "target_label": "job"},
            {"source_labels": [label("namespace")], "target_label": "namespace"},
        ],
    }


def refresh_trust():
    """As the kubelet would for a mounted ConfigMap."""
    _, trust = api("GET", "/api/v1/namespaces/trimtab-system/configmaps/trimtab-trust")
    fresh = TRUST.with_suffix(".new")
    fresh.write_text(trust["data"]["ca.crt"])
    fresh.replace(TRUST)


def start(node, rendered):
    apply(ACCOUNT)
    (WORK / "prometheus.token").write_text(kubectl("create", "token", "prometheus"))
    refresh_trust()
    (rules,) = (each["spec"] for each in rendered if each["kind"] == "PrometheusRule")
    (WORK / "rules.yaml").write_text(yaml.safe_dump(rules))
    config = {
        "global": {"scrape_interval": "4s", "evaluation_interval": "4s"},
        "rule_files": ["rules.yaml"],
        "scrape_configs": [job_of(each) for each in rendered if each["kind"] == "ServiceMonitor"],
    }
    (WORK / "prometheus.yaml").write_text(yaml.safe_dump(config))
    node.launch(
        "prometheus",
        "--config.file=prometheus.yaml",
        "--storage.tsdb.path=/run/prometheus",
        "--web.listen-address=127.0.0.1:9090",
    )
    eventually(lambda: ask("rules"))


def ask(what, **parameters):
    with urllib.request.urlopen(
        f"http://127.0.0.1:9090/api/v1/{what}?{urllib.parse.urlencode(parameters)}"
    ) as reply:
        return json.load(reply)["data"]


def query(expression):
    """Returns the labels and the value of each series."""
    return [(each["metric"], float(each["value"][1])) for each in ask("query", query=expression)["result"]]
