"""Follows docs/tutorial.md. No base image can be pulled here, so it builds the image without Docker."""

import os
import re

from e2e import images, pages
from e2e.machine import ROOT, run


def script(language):
    """The page's shell blocks, less those for the other language."""
    other = {"python": "# Go\n", "go": "# Python\n"}[language]
    return "".join(block for block in pages.blocks("tutorial") if not block.startswith(other))


def promised():
    (text,) = re.findall(r"```text\n(.*?)```", (ROOT / "docs/tutorial.md").read_text(), re.DOTALL)
    return text


def follow(language, cli, folder):
    return pages.follow(script(language), cli, folder)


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
