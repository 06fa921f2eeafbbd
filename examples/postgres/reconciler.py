"""A PostgreSQL operator: a password, TLS, a volume that can grow, backups, a hook, and a call on deletion."""

import http.client
import os
import secrets
import urllib.error
import urllib.request

import trimtab
from trimtab import Child, Object, manifest

# The user that PostgreSQL's image runs as.
POSTGRES = 999


def reconcile(request: trimtab.Request) -> trimtab.Desired:
    """The password and the volumes are retained: deleting a Postgres loses no data."""
    name, spec = request.name, request.spec
    host = f"{name}.{request.namespace}.svc"
    labels = {"example.trimtab.io/postgres": name}

    login = {"username": "postgres", "password": secrets.token_urlsafe()}
    secret = manifest("v1", "Secret", f"{name}-login", stringData=login)
    password = Child(
        secret, create_only=not is_lost(request, secret), keep=is_lost(request, secret), retain=True
    )
    certificate = manifest(
        "trimtab.io/v1alpha1",
        "Certificate",
        name,
        spec={"authority": spec["authority"], "secretName": f"{name}-tls", "dnsNames": [host]},
    )
    data, backups = (volume(request, f"{name}-{use}") for use in ("data", "backups"))
    # PostgreSQL reads its certificate once, so a new one must make a new pod.
    expiry = (request.child("Certificate", name) or {}).get("status", {}).get("notAfter", "")
    template = {
        "metadata": {"labels": labels, "annotations": {"example.trimtab.io/certificate": expiry}},
        "spec": server_pod(name, spec),
    }
    server = manifest(
        "apps/v1",
        "StatefulSet",
        name,
        spec={"serviceName": name, "selector": {"matchLabels": labels}, "template": template},
    )
    backup = {
        "schedule": spec["backupSchedule"],
        "concurrencyPolicy": "Forbid",
        "jobTemplate": {"spec": {"template": {"spec": backup_pod(name, host, spec)}}},
    }
    children: list[Object | Child] = [
        password,
        certificate,
        data,
        backups,
        Child(server, after=[password, certificate]),
        manifest("v1", "Service", name, spec={"selector": labels, "ports": [{"port": 5432}]}),
        manifest("batch/v1", "CronJob", name, spec=backup),
    ]

    running = (request.child("StatefulSet", name) or {}).get("status", {}).get("readyReplicas") == 1
    if password.keep or is_lost(request, data.object):
        ready = trimtab.Condition(
            "Ready", False, "DataLost", "Restore its password's Secret or its data volume."
        )
    elif data.keep:
        ready = trimtab.Condition("Ready", False, "VolumeNotBound", "Its volume can grow once it is bound.")
    elif running:
        ready = trimtab.Condition("Ready", True, "Running")
    else:
        ready = trimtab.Condition("Ready", False, "Starting", "Its pod is not ready.")
    status = {"host": host} if running or "host" in request.status else {}
    return trimtab.Desired(children, status=status, conditions=[ready], provisional=True)


def is_lost(request: trimtab.Request, child: Object) -> bool:
    """Once it has run, a new password would not fit, and a new volume's dumps would replace good ones."""
    return "host" in request.status and request.child(child["kind"], child["metadata"]["name"]) is None


def volume(request: trimtab.Request, name: str) -> Child:
    """A child of its own, since a StatefulSet's template can neither grow nor be waited for in a restore."""
    size = {"storage": f"{request.spec['storageGB']}G"}
    spec = {"accessModes": ["ReadWriteOnce"], "resources": {"requests": size}}
    if "storageClassName" in request.spec:
        spec["storageClassName"] = request.spec["storageClassName"]
    live = request.child("PersistentVolumeClaim", name)
    # Kubernetes lets only a bound one grow.
    waits = (
        live is not None
        and live["spec"]["resources"]["requests"] != size
        and live["status"]["phase"] != "Bound"
    )
    claim = manifest("v1", "PersistentVolumeClaim", name, spec=spec)
    return Child(claim, retain=True, keep=waits or (name.endswith("-data") and is_lost(request, claim)))


def container(name: str, spec: Object, password_variable: str, **fields: object) -> Object:
    """What the server and the backup have in common."""
    password = {"secretKeyRef": {"name": f"{name}-login", "key": "password"}}
    return {
        "name": "postgres",
        "image": f"postgres:{spec['version']}",
        "env": [
            {"name": password_variable, "valueFrom": password},
            {"name": "PGDATA", "value": "/data/postgres"},
        ],
        "securityContext": {"allowPrivilegeEscalation": False, "capabilities": {"drop": ["ALL"]}},
        "volumeMounts": [{"name": "data", "mountPath": "/data"}, {"name": "tls", "mountPath": "/tls"}],
        **fields,
    }


def pod(claim: str, tls: Object, only: Object) -> Object:
    """A pod with one container, a volume and some of the certificate's files."""
    user = {"runAsNonRoot": True, "runAsUser": POSTGRES, "fsGroup": POSTGRES}
    return {
        "automountServiceAccountToken": False,
        "securityContext": {**user, "seccompProfile": {"type": "RuntimeDefault"}},
        "containers": [only],
        "volumes": [
            {"name": "data", "persistentVolumeClaim": {"claimName": claim}},
            {"name": "tls", "secret": tls},
        ],
    }


def server_pod(name: str, spec: Object) -> Object:
    """PostgreSQL refuses a key that others can read."""
    settings = ["ssl=on", "ssl_cert_file=/tls/tls.crt", "ssl_key_file=/tls/tls.key"]
    server = container(
        name,
        spec,
        "POSTGRES_PASSWORD",
        args=[f"--{each}" for each in settings],
        readinessProbe={"exec": {"command": ["pg_isready", "--host=localhost"]}},
    )
    return pod(f"{name}-data", {"secretName": f"{name}-tls", "defaultMode": 0o640}, server)


def backup_pod(name: str, host: str, spec: Object) -> Object:
    """Keeps one dump for each day of the week. A dump that fails replaces none."""
    script = 'pg_dumpall --dbname="$0" --file=/data/new && mv /data/new "/data/$(date +%a).sql"'
    target = f"host={host} user=postgres sslmode=verify-full sslrootcert=/tls/ca.crt"
    dump = container(name, spec, "PGPASSWORD", command=["sh", "-c", script, target])
    trust = {"secretName": f"{name}-tls", "items": [{"key": "ca.crt", "path": "ca.crt"}]}
    return {**pod(f"{name}-backups", trust, dump), "restartPolicy": "Never"}


def finalize(request: trimtab.Request) -> trimtab.Done | trimtab.NotYet:
    """Takes it out of the inventory at $INVENTORY_URL. This may be called more than once."""
    if request.dry_run:
        return trimtab.Done()
    url = f"{os.environ['INVENTORY_URL']}/databases/{request.namespace}/{request.name}"
    try:
        urllib.request.urlopen(urllib.request.Request(url, method="DELETE"), timeout=10).close()
    except urllib.error.HTTPError as error:
        if error.code != http.client.NOT_FOUND:
            return trimtab.NotYet(f"the inventory answered {error.code}", requeue_after=2)
    except OSError as error:
        return trimtab.NotYet(f"cannot reach the inventory: {error}", requeue_after=2)
    return trimtab.Done()


def review(request: trimtab.Review) -> trimtab.Allow | trimtab.Deny:
    """Refuses the edits that the data would not survive."""
    if request.object is None or request.old_object is None:
        return trimtab.Allow()
    new, old = request.object["spec"], request.old_object["spec"]
    causes = {
        f"spec.{field}": "cannot change: restore a backup into a new Postgres"
        for field in ("version", "storageClassName")
        if new.get(field) != old.get(field)
    }
    if new["storageGB"] < old["storageGB"]:
        causes["spec.storageGB"] = f"a volume cannot shrink from {old['storageGB']}"
    return trimtab.Deny("this would endanger the data", causes=causes) if causes else trimtab.Allow()


if __name__ == "__main__":
    trimtab.serve(reconcile, finalize, review=review)
