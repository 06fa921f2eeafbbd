import tarfile

import pytest

from e2e import images
from e2e.machine import packaged
from e2e.node import Node, isolate


@pytest.fixture(scope="session", autouse=True)
def _isolated():
    isolate()


@pytest.fixture(scope="session")
def cli(tmp_path_factory):
    """The CLI of the tarball, unpacked outside the checkout."""
    folder = tmp_path_factory.mktemp("an unpacked tarball", numbered=False)
    with tarfile.open(packaged("*.tar.gz")) as tarball:
        tarball.extractall(folder, filter="data")
    (program,) = folder.glob("*/bin/trimtab")
    return program


@pytest.fixture(scope="session")
def node():
    node = Node()
    try:
        node.start_registry()
        node.start_control_plane()
        images.push_all()
        node.start_kubelet(images.PAUSE)
        yield node
    finally:
        node.stop()
