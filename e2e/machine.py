"""Programs, files and waiting, inside the private namespaces that ./dev e2e makes."""

import os
import pathlib
import subprocess
import time

ROOT = pathlib.Path(__file__).resolve().parent.parent
WORK = pathlib.Path(os.environ["TRIMTAB_E2E"])
DEBIAN = pathlib.Path(os.environ["TRIMTAB_DEBIAN"])
DIST = WORK / "dist"
LOGS = WORK / "logs"
# Only a failing test waits this long.
PATIENCE = 240


def run(*command, stdin=None, check=True, env=None):
    done = subprocess.run(
        command, input=stdin, text=True, capture_output=True, check=False, cwd=WORK, env=env
    )
    assert not check or done.returncode == 0, f"{command}\n{done.stdout}{done.stderr}"
    return done.stdout if check else done.stdout + done.stderr


def start(name, *command):
    LOGS.mkdir(exist_ok=True)
    with (LOGS / f"{name}.log").open("a") as log:
        return subprocess.Popen(command, stdout=log, stderr=log, cwd=WORK)


def eventually(check):
    """Returns the first true result of `check`, which may also fail an assertion or a connection."""
    deadline = time.monotonic() + PATIENCE
    while True:
        try:
            result = check()
            assert result
        except (AssertionError, OSError):
            if time.monotonic() > deadline:
                raise
            time.sleep(0.3)
        else:
            return result


def packaged(pattern):
    (file,) = DIST.glob(pattern)
    return file
