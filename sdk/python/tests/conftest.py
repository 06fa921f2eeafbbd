import contextlib
import os
import tempfile

import pytest

import trimtab
from suite import Suite


@pytest.fixture(autouse=True)
def _no_inherited_settings(monkeypatch):
    for name in list(os.environ):
        if name.startswith(("TRIMTAB_", "KUBERNETES_")):
            monkeypatch.delenv(name)


@pytest.fixture
def suite(tmp_path, monkeypatch):
    """A certificate service and an API server on loopback, which the environment points to."""
    with Suite(tmp_path) as suite:
        for name, value in suite.environment().items():
            monkeypatch.setenv(name, value)
        yield suite


@pytest.fixture
def unix_address():
    # A socket's path holds about 100 bytes, and Bazel's temporary folder is longer.
    with tempfile.TemporaryDirectory(dir="/tmp") as folder:
        yield f"unix:{folder}/socket"


@pytest.fixture
def start(unix_address):
    """Starts a server for the length of the test, and returns its address."""
    with contextlib.ExitStack() as servers:

        def start(*functions, listen=unix_address, **settings):
            return servers.enter_context(trimtab.Server(*functions, listen=listen, **settings)).address

        yield start
