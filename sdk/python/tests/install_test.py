"""The package as pip installs it."""

import os
import subprocess
import sys
from pathlib import Path

SDK = Path(__file__).parents[1]


def test_pip_installs_an_importable_typed_package(tmp_path):
    source, target = tmp_path / "source", tmp_path / "target"
    # pip builds in place, so it gets a copy without the read-only modes of Bazel's files.
    for file in [
        SDK / "pyproject.toml",
        *SDK.glob("trimtab/**/*.py*"),
        SDK / "trimtab/py.typed",
        Path(__file__),
    ]:
        copy = source / file.relative_to(SDK)
        copy.parent.mkdir(parents=True, exist_ok=True)
        copy.write_bytes(file.read_bytes())
    env = {**os.environ, "PYTHONPATH": str(target)}

    def python(*arguments):
        return subprocess.check_output([sys.executable, *arguments], cwd=tmp_path, env=env, text=True)

    offline = ["--no-index", "--no-deps", "--no-build-isolation", "--no-cache-dir"]
    python("-m", "pip", "install", *offline, "--target", target, source)

    location = python("-c", "import trimtab.testing; print(trimtab.__file__)")
    assert location.strip() == str(target / "trimtab/__init__.py")
    assert {path.name for path in target.iterdir()} == {"trimtab", "trimtab-0.1.0.dist-info"}
    assert (target / "trimtab/py.typed").exists()
    assert (target / "trimtab/orchestrator/v1/reconciler_pb2.pyi").exists()
