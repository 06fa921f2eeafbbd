"""What the CLI does with no cluster, and the pages that are generated."""

import json
import os
import pathlib
import re
import subprocess
import sys

import pytest
import yaml

ROOT = pathlib.Path.cwd()
CLI = ROOT / "cli/trimtab"
PEER_DATA = os.environ.get("TRIMTAB_PEER_DATA")
TEMPLATES = sorted(pathlib.Path(PEER_DATA, "templates").glob("*.[jy]*")) if PEER_DATA else []


def run(*command, check=True, **options):
    done = subprocess.run(command, text=True, capture_output=True, check=False, **options)
    assert (done.returncode == 0) == check, done.stdout + done.stderr
    return done.stdout if check else done.stderr


def test_the_reference_pages_are_what_the_code_says(tmp_path):
    run(
        sys.executable, "-m", "tools.reference", "proto", tmp_path, env=os.environ | {"PYTHONPATH": str(ROOT)}
    )
    pages = sorted(tmp_path.iterdir())
    assert [page.name for page in pages] == ["flags.md", "kinds.md", "rpcs.md"]
    for page in pages:
        assert page.read_text() == (ROOT / "docs/reference" / page.name).read_text(), "run ./dev generate"


@pytest.mark.parametrize(
    ("flags", "kind", "crd"),
    [
        (["cache-proxy-operator"], "CacheProxy", "cacheproxies.example.com"),
        (["samples", "--kind=Box", "--group=a.io"], "Box", "boxes.a.io"),
    ],
)
def test_a_new_project_passes_its_own_test_with_the_sdk_that_it_came_with(tmp_path, flags, kind, crd):
    run(CLI, "init", *flags, cwd=tmp_path)
    project = tmp_path / flags[0]
    written = yaml.safe_load((project / "deploy/crd.yaml").read_text())
    assert (written["spec"]["names"]["kind"], written["metadata"]["name"]) == (kind, crd)
    assert (project / ".gitignore").exists()
    env = os.environ | {"PYTHONPATH": str(project / "third_party/trimtab")}
    assert "1 passed" in run(sys.executable, "-m", "pytest", cwd=project, env=env)

    (project / "reconciler.py").write_text("mine")
    assert "is not an empty folder" in run(CLI, "init", *flags, cwd=tmp_path, check=False)
    assert (project / "reconciler.py").read_text() == "mine"


@pytest.mark.parametrize(
    "flags",
    [
        ["../up"],
        ["Shop"],
        ["null"],
        ["default"],
        ["a", "--language=rust"],
        ["a", "--kind=a: b"],
        ["a", "--group=x"],
    ],
)
def test_init_refuses_what_would_not_work_and_writes_nothing(tmp_path, flags):
    assert re.search("NAME|--", run(CLI, "init", *flags, cwd=tmp_path, check=False))
    assert list(tmp_path.iterdir()) == []


def test_bash_completes_commands_and_flags():
    def complete(*words):
        script = (
            f'source <(trimtab completion bash); COMP_WORDS=(trimtab "$@"); COMP_CWORD={len(words)}; _trimtab'
        )
        env = os.environ | {"PATH": f"{CLI.parent}:{os.environ['PATH']}"}
        return run("bash", "-c", script + '; echo "${COMPREPLY[@]}"', "bash", *words, env=env).split()

    assert complete("re") == ["release", "render"]
    assert complete("template", "") == ["process"]
    assert complete("diff", "-n", "status", "--ex") == ["--exit-code"]
    assert complete("render", "-f", "") == complete("run", "c.yaml", "--", "--") == []


def test_kubectl_runs_and_completes_it_as_a_plugin(tmp_path):
    for name in ("kubectl-trimtab", "kubectl_complete-trimtab"):
        (tmp_path / name).symlink_to(CLI)
    env = os.environ | {"PATH": f"{tmp_path}:{os.environ['PATH']}", "HOME": str(tmp_path)}
    assert "kubectl trimtab" in run("kubectl", "trimtab", "--help", env=env)
    assert run("kubectl", "__complete", "trimtab", "sta", env=env).split() == ["status", ":4"]


@pytest.mark.parametrize("file", TEMPLATES, ids=lambda file: file.name)
def test_a_real_template_gives_the_objects_that_oc_does(file, tmp_path):
    def process(*command):
        env = os.environ | {"HOME": str(tmp_path)}
        return json.loads(run(*command, "-f", file, "-o", "json", *fixed, env=env))["items"]

    text = file.read_text()
    parameters = (json.loads if file.suffix == ".json" else yaml.safe_load)(text)["parameters"]
    fixed = [
        f"--param={each['name']}=v{index}" for index, each in enumerate(parameters) if "generate" in each
    ]
    assert process(CLI, "template", "process") == process("oc", "process", "--local")
    if fixed:
        fixed = []
        assert process(CLI, "template", "process") != process(CLI, "template", "process")
