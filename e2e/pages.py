"""Runs the shell examples of the manual."""

import os
import re
import subprocess

import yaml

from e2e.machine import ROOT, WORK


def blocks(page):
    return re.findall(r"```sh\n(.*?)```", (ROOT / f"docs/{page}.md").read_text(), re.DOTALL)


def follow(script, cli, folder=WORK, **variables):
    """Returns what it prints. That goes to a file, since it may leave a program running."""
    env = os.environ | {"PATH": f"{cli.parent}:{os.environ['PATH']}"} | variables
    with (folder / "output").open("w+") as output:
        done = subprocess.run(
            ["bash", "-ec", script], cwd=folder, env=env, stdout=output, stderr=output, check=False
        )
        output.seek(0)
        text = output.read()
    assert done.returncode == 0, text
    return text


def adapt_profile(cli, name, kind, edit):
    """Puts the packaged profile where the pages expect it, with `edit` made to the spec of that kind."""
    objects = list(yaml.safe_load_all((cli.parent.parent / f"profiles/{name}.yaml").read_text()))
    (spec,) = (each["spec"] for each in objects if each["kind"] == kind)
    edit(spec)
    (WORK / "profiles").mkdir(exist_ok=True)
    (WORK / f"profiles/{name}.yaml").write_text(yaml.safe_dump_all(objects))
