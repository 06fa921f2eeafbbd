"""Runs the shell examples of the README and the docs in a sandbox of their own."""

import os
import pathlib
import re
import subprocess
import tempfile

import pytest
import yaml

ROOT = pathlib.Path.cwd()
# What ./dev does, less the build.
DEV = """#!/bin/sh
exec trimtab sandbox "$@"
"""


@pytest.fixture
def shell(tmp_path):
    (tmp_path / "dev").write_text(DEV)
    (tmp_path / "dev").chmod(0o755)
    own_kubeconfig = tmp_path / "own-kubeconfig"
    own_kubeconfig.write_text("not: [a kubeconfig")
    environment = os.environ | {
        "HOME": str(tmp_path),
        "KUBECONFIG": str(own_kubeconfig),
        "PATH": f"{ROOT / 'cli'}:{os.environ['PATH']}",
        "TRIMTAB_SANDBOX": str(tmp_path / "it's a sandbox"),
    }

    def run(script, *, check=True):
        done = subprocess.run(
            ["/bin/bash", "-ec", script],
            cwd=tmp_path,
            env=environment,
            text=True,
            capture_output=True,
            check=False,
        )
        assert not check or done.returncode == 0, done.stdout + done.stderr
        return done.stdout + done.stderr

    yield run
    run("./dev down")
    assert own_kubeconfig.read_text() == "not: [a kubeconfig"


def examples(page):
    found = re.findall(r"```sh\n(.*?)```", (ROOT / page).read_text(), re.DOTALL)
    assert found
    return "\n".join(found)


def test_the_readme_gets_a_newcomer_running_and_leaves_nothing(shell, tmp_path):
    before, after = examples("README.md").split("./dev down")
    output = shell(before)
    shown, tried = output.split("Try:")
    assert re.search(r"hello +True +Reconciled", shown)
    assert "service/hello" in shown
    assert "configmap/hello" in tried
    assert "service/hello" not in tried

    ready = 'eval "$(./dev env)"\n'
    assert "websites" in shell(ready + examples("docs/troubleshooting.md"))
    assert r"\"name\":\"hello\"" in shell(ready + examples("docs/gateway.md"))
    issued = shell(ready + examples("docs/certificates.md") + examples("docs/rotation.md"))
    assert "web.default.svc" in issued
    assert "Forced" in issued
    assert re.findall(r"^\S+ (Distribute|Rotate|Converge|Stable)", issued, re.MULTILINE)[-1] == "Stable"
    admitted = shell(ready + examples("docs/admission.md"))
    assert "shop.example.com is already used by Ingress first" in admitted
    assert "Ingress default/second: denied by unique-hosts" in admitted
    assert "0 of 1" in admitted
    claimed = shell(ready + examples("docs/claims.md"))
    assert "statefulset.apps/orders" in claimed
    assert "orders.default.svc" in claimed

    (tmp_path / "examples").symlink_to(ROOT / "examples")
    assert re.search(r"grace:\w{16}.*ada:\w{16}", shell(ready + examples("docs/templates.md")), re.DOTALL)
    assert re.search("idle: 0.*awake: 2", shell(ready + examples("docs/idling.md")), re.DOTALL)
    defaulted = shell(ready + examples("docs/namespace-defaults.md"))
    assert all(each in defaulted for each in ("serviceaccount/deployer", "/deployers", "secret/registry"))

    # A second start keeps the user's objects.
    assert "service/hello" not in shell("./dev up --members 2")
    federated = shell(
        ready + "".join(examples(f"docs/{page}.md") for page in ("federation", "members", "versions"))
    )
    assert '{"text":"hi"}' in federated
    assert re.search(r"Propagation default/greeting +2 +2/2 +2/2", federated)
    assert re.search(r"member-1 .* env=sandbox,region=eu .* True", federated)
    assert "bonjour" in federated
    assert federated.count('"version": "gen:3"') == 2

    sandbox = tmp_path / "it's a sandbox"
    processes = [record.read_text().split()[0] for record in sandbox.glob("**/processes/*")]
    assert len(processes) == 17
    shell("./dev down" + after)
    assert not sandbox.exists()
    assert [process for process in processes if pathlib.Path(f"/proc/{process}/exe").exists()] == []


def test_a_folder_that_holds_something_else_is_refused_and_kept(shell, tmp_path):
    assert "is not empty and not a sandbox" in shell("trimtab sandbox up --dir .", check=False)
    shell("trimtab sandbox down --dir .")
    assert (tmp_path / "dev").exists()


def test_a_claim_is_rendered_with_no_cluster(shell):
    # A socket's path must be short.
    with tempfile.TemporaryDirectory(dir="/tmp") as folder:
        script = f"cd {folder}\nln -s {ROOT}/examples .\nexec 2>log\n" + examples("docs/compositions.md")
        first = shell(script)
        pathlib.Path(folder, "first.yaml").write_text(first)
        again = script.replace("ln -s", "ln -sf").replace("render", "render --observed first.yaml")
        second = list(yaml.safe_load_all(shell("rm -f " + folder + "/step.sock\n" + again)))

    composite, *composed = yaml.safe_load_all(first)
    assert composite["spec"]["version"] == "17"
    assert [(each["kind"], each["metadata"]["namespace"]) for each in composed] == [
        (kind, "default") for kind in ("Secret", "Service", "StatefulSet")
    ]
    assert set(second[-1]["data"]) == {"host", "port", "username", "password"}
    assert "--step postgres=ADDRESS" in shell(f"trimtab render -f {ROOT}/examples/database", check=False)
