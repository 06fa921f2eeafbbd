"""The packaged files, before any node runs."""

import json
import pathlib
import shutil
import tarfile

import yaml

from e2e.machine import ROOT, packaged, run

CHART = ROOT / "charts/trimtab"


def test_the_tarball_runs_a_sandbox_with_only_kubernetes_on_the_path(cli, tmp_path):
    programs = tmp_path / "bin"
    programs.mkdir()
    for name in ("etcd", "kube-apiserver", "kube-controller-manager", "kubectl"):
        (programs / name).symlink_to(shutil.which(name))
    sandbox = tmp_path / "sandbox"
    env = {"PATH": str(programs), "HOME": str(tmp_path), "TRIMTAB_SANDBOX": str(sandbox)}
    try:
        output = run(cli, "sandbox", "up", "--members=1", env=env)
        assert "service/hello" in output
        assert "1/1" in output
        assert "kubectl trimtab" in run(cli.with_name("kubectl-trimtab"), "--help")
        process = (sandbox / "processes/gateway").read_text().split()[0]
        loaded = [
            line for line in pathlib.Path(f"/proc/{process}/maps").read_text().splitlines() if ".so" in line
        ]
        assert any("libgrpc" in line for line in loaded)
        assert [line for line in loaded if "/envs/" in line] == []
    finally:
        run(cli, "sandbox", "down", env=env)


def test_the_image_is_small_and_has_no_shell_and_no_root():
    image = packaged("*-image.tar")
    assert image.stat().st_size < 50 << 20
    with tarfile.open(image) as outer:
        (entry,) = json.load(outer.extractfile("manifest.json"))
        assert json.load(outer.extractfile(entry["Config"]))["config"]["User"] == "65532:65532"
        names = []
        for layer in entry["Layers"]:
            with tarfile.open(fileobj=outer.extractfile(layer)) as inner:
                names += inner.getnames()
    assert [name for name in names if "bin/" in name] == ["opt/trimtab/bin/trimtab"]


def test_every_alert_fires_when_it_should_and_has_a_runbook():
    cases = ROOT / "e2e/alerts.yaml"
    run("promtool", "test", "rules", cases)
    (group,) = yaml.safe_load((CHART / "monitoring/alerts.yaml").read_text())["groups"]
    for rule in group["rules"]:
        assert f'alertname="{rule["alert"]}"' in cases.read_text()
        assert rule["annotations"]["runbook"]


def test_argo_cd_tells_healthy_from_progressing_and_degraded():
    checks = yaml.safe_load((CHART / "argocd-health.yaml").read_text())["data"]
    rendered = yaml.safe_load_all(run("helm", "template", CHART))
    kinds = {
        each["spec"]["names"]["kind"]
        for each in rendered
        if each["kind"] == "CustomResourceDefinition" and "subresources" in each["spec"]["versions"][0]
    }
    assert {key.rpartition("_")[2] for key in checks} == kinds
    (script,) = set(checks.values())

    def health(status):
        given = f"obj = {{metadata = {{generation = 2}}, status = {status}}}"
        return run("lua", "-", stdin=f"{given}\nprint((function()\n{script}\nend)().status)").strip()

    def ready(status, reason, generation=2):
        said = f'type = "Ready", status = "{status}", reason = "{reason}", observedGeneration = {generation}'
        return health("{conditions = {{" + said + "}}}")

    assert health("nil") == "Progressing"
    assert ready("True", "Reconciled") == "Healthy"
    assert ready("True", "Reconciled", generation=1) == "Progressing"
    assert ready("False", "NotReady") == "Progressing"
    assert ready("False", "Forbidden") == "Degraded"
    assert ready("Unknown", "Paused") == "Suspended"
