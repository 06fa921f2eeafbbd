import contextlib
import tempfile

import pytest

import trimtab


@pytest.fixture(autouse=True)
def _no_inherited_settings(monkeypatch):
    for name in ("TRIMTAB_LISTEN", "TRIMTAB_TLS_DIR", "TRIMTAB_CALLER"):
        monkeypatch.delenv(name, raising=False)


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
