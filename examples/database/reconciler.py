"""A Composition's step that turns each Database claim into a PostgreSQL server."""

import secrets

import trimtab


def reconcile(request: trimtab.Request) -> trimtab.Desired:
    """The parent is the composite. What names no namespace goes into its claim's."""
    spec = request.spec
    if "claimRef" not in spec:
        raise trimtab.InvalidSpec("an XDatabase needs a claim, for a namespace to run in")
    name = spec["claimRef"]["name"]
    host = f"{name}.{spec['claimRef']['namespace']}.svc"
    labels = {"example.trimtab.io/database": name}

    details = {"host": host, "port": "5432", "username": "postgres", "password": secrets.token_urlsafe()}
    published = {"annotations": {"trimtab.io/connection-details": "true"}}
    secret = trimtab.manifest("v1", "Secret", f"{name}-postgres", metadata=published, stringData=details)
    password = {"secretKeyRef": {"name": f"{name}-postgres", "key": "password"}}
    container = {
        "name": "postgres",
        "image": f"{request.input['image']}:{spec['version']}",
        "env": [
            {"name": "POSTGRES_PASSWORD", "valueFrom": password},
            {"name": "PGDATA", "value": "/data/postgres"},
        ],
        "readinessProbe": {"tcpSocket": {"port": 5432}},
        "volumeMounts": [{"name": "data", "mountPath": "/data"}],
    }
    volume = {
        "accessModes": ["ReadWriteOnce"],
        "resources": {"requests": {"storage": f"{spec['storageGB']}Gi"}},
    }
    server = {
        "serviceName": name,
        "selector": {"matchLabels": labels},
        "template": {"metadata": {"labels": labels}, "spec": {"containers": [container]}},
        "volumeClaimTemplates": [{"metadata": {"name": "data"}, "spec": volume}],
        # The password goes with the claim, so a later claim of this name could not open the data.
        "persistentVolumeClaimRetentionPolicy": {"whenDeleted": "Delete"},
    }
    children: list[trimtab.Object | trimtab.Child] = [
        trimtab.Child(secret, create_only=True),
        trimtab.manifest("apps/v1", "StatefulSet", name, spec=server),
        trimtab.manifest("v1", "Service", name, spec={"selector": labels, "ports": [{"port": 5432}]}),
    ]
    return trimtab.Desired(children, status={"host": host})


if __name__ == "__main__":
    trimtab.serve(reconcile)
