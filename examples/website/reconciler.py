"""An operator that serves the page in each Website."""

import trimtab


def reconcile(request: trimtab.Request) -> trimtab.Desired:
    """Returns what a Website consists of. Trimtab creates, repairs and deletes to match."""
    name, spec = request.name, request.spec
    labels = {"example.trimtab.io/website": name}

    container = {
        "name": "web",
        "image": spec["image"],
        "ports": [{"containerPort": 80}],
        "volumeMounts": [{"name": "content", "mountPath": "/usr/share/nginx/html"}],
    }
    pod = {
        "metadata": {"labels": labels},
        "spec": {"containers": [container], "volumes": [{"name": "content", "configMap": {"name": name}}]},
    }
    deployment = {"replicas": spec["replicas"], "selector": {"matchLabels": labels}, "template": pod}
    children = [
        trimtab.manifest("v1", "ConfigMap", name, data={"index.html": spec["content"]}),
        trimtab.manifest("apps/v1", "Deployment", name, spec=deployment),
    ]
    observed = request.child("Deployment", name) or {}
    status = {"readyReplicas": observed.get("status", {}).get("readyReplicas", 0)}
    if spec["expose"]:
        service = {"selector": labels, "ports": [{"port": 80}]}
        children.append(trimtab.manifest("v1", "Service", name, spec=service))
        status["url"] = f"http://{name}.{request.namespace}.svc"
    return trimtab.Desired(children, status=status)


if __name__ == "__main__":
    trimtab.serve(reconcile)
