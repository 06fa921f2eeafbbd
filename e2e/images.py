"""The images that the tests' own pods run. No registry outside can be reached."""

import os
import pathlib
import shutil
import zipfile

from e2e.machine import ROOT, WORK, packaged, run
from e2e.node import REGISTRY
from tools import archives, libraries

PAUSE, NGINX, OPERATORS, SUITE = (
    f"{REGISTRY}/{name}" for name in ("pause:1", "nginx:1", "operators:1", "trimtab")
)
NGINX_CONFIG = """
daemon off; user root root; pid /run/nginx.pid; events {}
http {
  access_log off;
  client_body_temp_path /run; fastcgi_temp_path /run; proxy_temp_path /run;
  scgi_temp_path /run; uwsgi_temp_path /run;
  root /usr/share/nginx/html;
  server { listen 80; }
  include /etc/nginx/sites/*.conf;
}
"""


def glibc():
    return libraries.glibc(pathlib.Path(os.environ["TRIMTAB_CXX_PREFIX"]))


def push(name, config, files):
    archive = WORK / "image.tar"
    archive.write_bytes(archives.image(name, config, [files]))
    run("crane", "push", archive, name)


def push_all():
    busybox = pathlib.Path(shutil.which("busybox"))
    # The one on PATH is a script.
    nginx = pathlib.Path(shutil.which("nginx")).parent.parent / "sbin/nginx"
    push(PAUSE, {"Cmd": ["/busybox", "sleep", "1000000"]}, {"busybox": busybox})
    push(
        NGINX,
        {"Cmd": ["/bin/nginx", "-e", "stderr", "-c", "/etc/nginx/nginx.conf"]},
        glibc()
        | {f"lib64/{name}": file for name, file in libraries.needed([nginx]).items()}
        | {
            "bin/nginx": nginx,
            "etc/group": b"root:x:0:\n",
            "etc/nginx/nginx.conf": NGINX_CONFIG.encode(),
            "etc/passwd": b"root:x:0:0::/:/none\n",
        },
    )
    # Python itself is mounted from the machine; the SDK is the packaged wheel.
    with zipfile.ZipFile(packaged("*.whl")) as wheel:
        sdk = {f"app/{name}": wheel.read(name) for name in wheel.namelist()}
    scripts = {
        f"app/{file.name}": file
        for file in (
            ROOT / "examples/website/reconciler.py",
            ROOT / "examples/unique_hosts/handler.py",
            ROOT / "e2e/crossplane_function.py",
        )
    }
    push(OPERATORS, {"Env": ["PATH=/python/bin"]}, glibc() | sdk | scripts)
    # As the README has it.
    run("crane", "push", packaged("*-image.tar"), f"{SUITE}:{packaged('*-image.tar').name.split('-')[1]}")
