"""The pages on image streams, builds and rollouts, with a real builder, registry and pods."""

import json
import os
import pathlib
import subprocess
import urllib.request

from e2e import images, pages, registry, servers
from e2e.machine import DEBIAN, WORK, eventually, run
from e2e.node import ADDRESS, REGISTRY, apply, get, kubectl
from e2e.traffic import Traffic

TOOLS = pathlib.Path(os.environ["TRIMTAB_POD_TOOLS"])
SHOP = "--namespace=shop"
BUILDER = f"{REGISTRY}/builder:1"


def borrow(pod, *folders):
    """Programs are mounted from the machine, since packing them would take minutes."""
    for number, folder in enumerate(map(str, folders)):
        pod.setdefault("volumes", []).append({"name": f"borrowed-{number}", "hostPath": {"path": folder}})
        mounts = pod["containers"][0].setdefault("volumeMounts", [])
        mounts.append({"name": f"borrowed-{number}", "mountPath": folder, "readOnly": True})


def follow(script, cli):
    """In the namespace "shop"."""
    config = WORK / "shop.kubeconfig"
    config.write_bytes(pathlib.Path(os.environ["KUBECONFIG"]).read_bytes())
    kubectl("config", f"--kubeconfig={config}", "set-context", "--current", SHOP)
    variables = {"REGISTRY": registry.HOST, "LOGIN": servers.LOGIN, "PASSWORD": servers.PASSWORD}
    return pages.follow(script, cli, KUBECONFIG=str(config), **variables)


def page(service="site"):
    """Returns a function that fetches it."""
    url = f"http://{get(SHOP, f'service/{service}')['spec']['clusterIP']}/"

    def fetch():
        with urllib.request.urlopen(url, timeout=10) as reply:
            return reply.read().decode()

    return fetch


def start_registry(node):
    registry.start(node)
    run("crane", "copy", images.NGINX, f"{registry.OPEN}/nginx:1")
    run("crane", "copy", images.PAUSE, f"{registry.OPEN}/busybox:1")
    # What the page leaves to the reader.
    spec = {
        "host": registry.HOST,
        "alsoAllow": [registry.TOKENS],
        "caBundle": registry.CERTIFICATE.read_text(),
    }
    apply(
        json.dumps(
            {
                "apiVersion": "trimtab.io/v1alpha1",
                "kind": "ImageRegistry",
                "metadata": {"name": "ours"},
                "spec": spec,
            }
        )
    )
    files = {
        "etc/containers/policy.json": b'{"default": [{"type": "insecureAcceptAnything"}]}',
        f"etc/containers/certs.d/{registry.HOST}/ca.crt": registry.CERTIFICATE,
        # Buildah looks for it, though it makes no network here.
        "opt/helpers/netavark": DEBIAN / "usr/lib/podman/netavark",
        "etc/passwd": b"root:x:0:0::/tmp:/bin/sh\n",
        "etc/subgid": b"root:1:65535\n",
        "etc/subuid": b"root:1:65535\n",
        "tmp/.keep": b"",
        "var/tmp/.keep": b"",
    }
    links = {name: f"usr/{name}" for name in ("bin", "lib", "lib64")}
    images.push(
        BUILDER,
        {"Env": [f"PATH=/usr/bin:{TOOLS}/bin", "CONTAINERS_HELPER_BINARY_DIR=/opt/helpers"]},
        files | links,
    )


def from_a_build_to_a_promotion(cli):
    def use_our_builder(profile):
        pod = profile["template"]["spec"]
        pod["containers"][0]["image"] = BUILDER
        borrow(pod, "/usr", TOOLS)

    pages.adapt_profile(cli, "buildah", "BuildProfile", use_our_builder)
    kubectl("create", "namespace", "shop")
    base = registry.pinned("nginx:1")
    assert f"plain runs {base}" in follow("".join(pages.blocks("image-streams")), cli)
    built = follow("".join(pages.blocks("builds")), cli)
    assert registry.pinned("site:latest") in built

    create, change, promote = pages.blocks("rollouts")
    follow(create, cli)
    live, seen = page(), []
    assert eventually(live) == "First"
    traffic = Traffic("the live Service", lambda: seen.append(live()), 0.005)
    follow(change, cli)
    (container,) = get(SHOP, "deployment/site-2")["spec"]["template"]["spec"]["containers"]
    assert container["image"] == registry.pinned("site:latest")
    preview = page("site-preview")
    eventually(lambda: preview() == "Second")
    assert set(seen) == {"First"}
    assert "Revision 2 is live" in follow(promote, cli)
    eventually(lambda: get(SHOP, "pods", "--selector=trimtab.io/slot=1")["items"] == [])
    traffic.finish()
    assert seen[-1] == "Second"


def serve_git(request, body):
    path, _, query = request.path.partition("?")
    env = {
        "GIT_PROJECT_ROOT": str(WORK),
        "GIT_HTTP_EXPORT_ALL": "1",
        "PATH_INFO": path,
        "QUERY_STRING": query,
        "REQUEST_METHOD": request.command,
        "CONTENT_TYPE": request.headers["Content-Type"] or "",
    }
    output = subprocess.run(
        ["git", "http-backend"], input=body, env=os.environ | env, capture_output=True, check=True
    )
    head, _, content = output.stdout.partition(b"\r\n\r\n")
    return 200, dict(line.split(": ", 1) for line in head.decode().splitlines()), content


def build_from_git(cli):
    source = WORK / "source"
    (source / "a folder").mkdir(parents=True)
    script = 'echo "$WORDS" >/words; ! /busybox grep wrong /words'
    step = json.dumps(["/busybox", "sh", "-c", script])
    (source / "a folder/Dockerfile").write_text(f"FROM base\nARG WORDS\nRUN {step}\n")
    for words in (["init", "--initial-branch=next"], ["add", "."], ["commit", "--message=A Dockerfile"]):
        run("git", "-C", source, "-c", "user.name=e2e", "-c", "user.email=e2e@example.com", *words)
    servers.serve((ADDRESS, 5445), servers.guarded(serve_git))
    login = (f"--from-literal=username={servers.LOGIN}", f"--from-literal=password={servers.PASSWORD}")
    kubectl("create", SHOP, "secret", "generic", "git", *login)

    def build(words):
        spec = {
            "serviceAccountName": "delivery",
            "profile": "buildah",
            "triggers": [],
            "source": {
                "git": {"uri": f"http://{ADDRESS}:5445/source/.git", "ref": "next", "secret": "git"},
                "contextDir": "a folder",
            },
            "from": {"kind": "DockerImage", "name": f"{registry.HOST}/busybox:1"},
            "pullSecret": "login",
            "output": {
                "to": {"kind": "DockerImage", "name": f"{registry.HOST}/words:1"},
                "pushSecret": "login",
            },
            "env": [{"name": "BUILD_ARG_WORDS", "value": words}],
        }
        apply(
            json.dumps(
                {
                    "apiVersion": "trimtab.io/v1alpha1",
                    "kind": "BuildConfig",
                    "metadata": {"name": "words", "namespace": "shop"},
                    "spec": spec,
                }
            )
        )
        return run(cli, "build", "start", "words", SHOP, "--timeout=4m", check=False)

    assert "words-1: Complete" in build("two `words`; *")
    run("crane", "export", f"{registry.OPEN}/words:1", "words.tar")
    assert run("tar", "--extract", "--to-stdout", "--file=words.tar", "words") == "two `words`; *\n"
    assert "wrong [secret]" in build(f"wrong {servers.PASSWORD}")


def hurt_the_rollout():
    def edit(spec):
        kubectl("patch", SHOP, "rollout/site", "--type=merge", f"--patch={json.dumps({'spec': spec})}")

    def await_reason(reason):
        def reached():
            rollout = get(SHOP, "rollout/site")
            (ready,) = (each for each in rollout["status"]["conditions"] if each["type"] == "Ready")
            assert (ready["reason"], ready["observedGeneration"]) == (
                reason,
                rollout["metadata"]["generation"],
            )
            return True

        eventually(reached)

    def deployments():
        return [
            each["metadata"]["name"]
            for each in get(SHOP, "deployments", "--selector=trimtab.io/rollout")["items"]
        ]

    live = page()

    def request():
        assert live() == "Second"

    traffic = Traffic("the live Service", request, 0.005)
    edit({"strategy": {"scaleDownDelaySeconds": 3}})
    kubectl("delete", SHOP, "service/site", "deployment/site-2", "--wait=false")
    eventually(lambda: deployments() == ["site-3"])
    edit(
        {
            "hooks": {"pre": {"command": ["/bin/nginx", "-no-such-flag"]}},
            "template": {"metadata": {"labels": {"try": "a"}}},
        }
    )
    await_reason("HookFailed")
    rolling = {
        "strategy": {"type": "Rolling"},
        "hooks": {"pre": {"command": ["/bin/nginx", "-v"]}},
        "progressDeadlineSeconds": 5,
    }
    edit(rolling | {"template": {"spec": {"nodeSelector": {"no": "such-node"}}}, "hooks": None})
    await_reason("DeadlineExceeded")
    eventually(lambda: len(get(SHOP, "pods", "--selector=trimtab.io/rollout")["items"]) == 2)
    traffic.finish()
    edit(rolling | {"template": {"spec": {"nodeSelector": None}}, "progressDeadlineSeconds": 600})
    await_reason("RolledOut")
    assert deployments() == ["site-3"]
