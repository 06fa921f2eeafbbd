"""Follows docs/tutorial.md. No base image can be pulled here, so it builds the image without Docker."""

import os
import re
import subprocess

from e2e import images
from e2e.machine import ROOT, run


def script(language):
    """The page's shell blocks, less those for the other language."""
    other = {"python": "# Go\n", "go": "# Python\n"}[language]
    blocks = re.findall(r"```sh\n(.*?)```", (ROOT / "docs/tutorial.md").read_text(), re.DOTALL)
    return "".join(block for block in blocks if not block.startswith(other))


def promised():
    (text,) = re.findall(r"```text\n(.*?)```", (ROOT / "docs/tutorial.md").read_text(), re.DOTALL)
    return text


def follow(language, cli, folder):
    env = os.environ | {"PATH": f"{cli.parent}:{os.environ['PATH']}"}
    with (folder / "output").open("w+") as output:
        done = subprocess.run(
            ["bash", "-ec", script(language)], cwd=folder, env=env, stdout=output, stderr=output, check=False
        )
        output.seek(0)
        text = output.read()
    assert done.returncode == 0, text
    return text


def push(language, project, name):
    """What the project's Dockerfile would make, except that Python itself is mounted from the machine."""
    if language == "go":
        run("go", "-C", project, "build", "-o", "reconciler", ".", env=os.environ | {"CGO_ENABLED": "0"})
        images.push(name, {"Cmd": ["/reconciler"]}, {"reconciler": project / "reconciler"})
        return
    sdk = project / "third_party/trimtab"
    files = {f"app/{file.relative_to(sdk)}": file for file in sdk.glob("trimtab/**/*.py")}
    files["app/reconciler.py"] = project / "reconciler.py"
    images.push(
        name, {"Env": ["PATH=/python/bin"], "Cmd": ["python", "/app/reconciler.py"]}, images.glibc() | files
    )
