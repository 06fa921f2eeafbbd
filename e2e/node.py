"""One real Kubernetes node with cluster DNS and a registry."""

import json
import os
import pathlib
import secrets

import yaml
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import ec

from e2e.machine import LOGS, ROOT, WORK, eventually, run, start

ADDRESS = "10.210.0.1"
REGISTRY = "localhost:5000"
TOKEN = secrets.token_hex(16)
AUTHORITY = WORK / "pki/apiserver.crt"
# The kubelet insists on these, and would set them for the whole machine.
KERNEL = {
    "kernel/keys/root_maxbytes": 25_000_000,
    "kernel/keys/root_maxkeys": 1_000_000,
    "kernel/panic": 10,
    "kernel/panic_on_oops": 1,
    "vm/overcommit_memory": 1,
    "vm/panic_on_oom": 0,
}


def kubectl(*arguments, **options):
    return run("kubectl", *arguments, **options)


def get(*arguments):
    return json.loads(kubectl("get", "--output=json", *arguments))


def apply(manifests):
    kubectl("apply", "--server-side", "--force-conflicts", "--filename=-", stdin=manifests)


def await_ready(*what):
    eventually(lambda: kubectl("wait", "--for=condition=Ready", "--timeout=60s", *what))


def kubeconfig(path, token):
    cluster = {"server": f"https://{ADDRESS}:6443", "certificate-authority": str(AUTHORITY)}
    config = {
        "current-context": "node",
        "contexts": [{"name": "node", "context": {"cluster": "node", "user": "node"}}],
        "clusters": [{"name": "node", "cluster": cluster}],
        "users": [{"name": "node", "user": {"token": token}}],
    }
    path.write_text(yaml.safe_dump(config))
    return str(path)


def isolate():
    """Gives the namespaces a network, and hides every place that a node writes to."""
    assert os.getppid() == 1, "run ./dev e2e, which makes the namespaces"
    for name in [name for name in os.environ if name.lower().endswith("_proxy")]:
        del os.environ[name]
    os.environ["HOME"] = str(WORK)
    os.environ["KUBECONFIG"] = kubeconfig(WORK / "kubeconfig", TOKEN)
    run("mount", "--make-rshared", "/")
    for folder in ("/run", "/var/lib", "/var/log"):
        assert not any(each.is_relative_to(folder) for each in (ROOT, WORK)), f"the node hides {folder}"
        run("mount", "--types=tmpfs", "tmpfs", folder)
    for name, value in KERNEL.items():
        shown = WORK / name.replace("/", ".")
        shown.write_text(f"{value}\n")
        run("mount", "--bind", shown, f"/proc/sys/{name}")
    run("hostname", "node")
    run("ip", "link", "set", "lo", "up")
    run("ip", "link", "add", "uplink", "up", "type", "bridge")
    run("ip", "address", "add", f"{ADDRESS}/24", "dev", "uplink")
    run("ip", "route", "add", "default", "dev", "uplink")


class Node:
    def __init__(self):
        self.processes = {}

    def launch(self, name, *flags):
        self.processes[name] = start(name, name, *flags)

    def start_registry(self):
        self.launch("crane", "registry", "serve", "--address=127.0.0.1:5000")
        eventually(lambda: run("crane", "catalog", REGISTRY) is not None)

    def start_control_plane(self):
        key = ec.generate_private_key(ec.SECP256R1()).private_bytes(
            serialization.Encoding.PEM,
            serialization.PrivateFormat.TraditionalOpenSSL,
            serialization.NoEncryption(),
        )
        (WORK / "tokens.key").write_bytes(key)
        (WORK / "users.csv").write_text(f"{TOKEN},admin,admin,system:masters\n")
        self.launch("etcd", "--data-dir=/run/etcd", "--unsafe-no-fsync")
        self.launch(
            "kube-apiserver",
            f"--advertise-address={ADDRESS}",
            "--authorization-mode=RBAC",
            "--cert-dir=pki",
            "--enable-admission-plugins=OwnerReferencesPermissionEnforcement",
            "--etcd-servers=http://127.0.0.1:2379",
            "--kubelet-preferred-address-types=InternalIP",
            "--service-account-issuer=https://kubernetes.default.svc",
            "--service-account-key-file=tokens.key",
            "--service-account-signing-key-file=tokens.key",
            "--service-cluster-ip-range=10.96.0.0/16",
            "--token-auth-file=users.csv",
        )
        eventually(lambda: kubectl("get", "--raw=/readyz"))
        alone = ("--kubeconfig=kubeconfig", "--leader-elect=false", "--secure-port=0")
        self.launch("kube-scheduler", *alone)
        self.launch(
            "kube-controller-manager",
            *alone,
            "--flex-volume-plugin-dir=/run/volume-plugins",
            "--kube-api-qps=200",
            f"--root-ca-file={AUTHORITY}",
            "--service-account-private-key-file=tokens.key",
        )

    def start_kubelet(self, pause_image):
        (WORK / "cni").mkdir()
        pods = {"type": "host-local", "subnet": "10.244.0.0/24", "routes": [{"dst": "0.0.0.0/0"}]}
        network = {"cniVersion": "0.4.0", "name": "pods", "plugins": [{"type": "ptp", "ipam": pods}]}
        (WORK / "cni/pods.conflist").write_text(json.dumps(network))
        (WORK / "containerd.toml").write_text(f"""
version = 2
root = "{WORK}/containerd"
disabled_plugins = ["io.containerd.internal.v1.opt"]
[plugins."io.containerd.grpc.v1.cri"]
restrict_oom_score_adj = true
sandbox_image = "{pause_image}"
registry = {{config_path = "{WORK}/registries"}}
cni = {{bin_dir = "/usr/lib/cni", conf_dir = "{WORK}/cni"}}
""")
        self.launch("containerd", "--config=containerd.toml")
        eventually(lambda: run("ctr", "version"))
        settings = {
            "apiVersion": "kubelet.config.k8s.io/v1beta1",
            "kind": "KubeletConfiguration",
            # Nothing outside these namespaces can reach it.
            "authentication": {"anonymous": {"enabled": True}, "webhook": {"enabled": False}},
            "authorization": {"mode": "AlwaysAllow"},
            "cgroupsPerQOS": False,
            "clusterDNS": [ADDRESS],
            "clusterDomain": "cluster.local",
            "enforceNodeAllocatable": [],
            "evictionHard": {"imagefs.available": "0%", "nodefs.available": "0%"},
            "failSwapOn": False,
            "imageGCHighThresholdPercent": 100,
            "resolvConf": "",
            "volumePluginDir": "/run/volume-plugins",
        }
        (WORK / "kubelet.yaml").write_text(yaml.safe_dump(settings))
        self.launch("kubelet", "--config=kubelet.yaml", "--kubeconfig=kubeconfig", f"--node-ip={ADDRESS}")
        self.launch(
            "kube-proxy",
            "--kubeconfig=kubeconfig",
            "--proxy-mode=nftables",
            # Zero leaves the machine's own settings alone.
            "--conntrack-max-per-core=0",
            "--conntrack-tcp-timeout-close-wait=0",
            "--conntrack-tcp-timeout-established=0",
        )
        (WORK / "Corefile").write_text(f"""
cluster.local {{
  bind {ADDRESS}
  kubernetes {{
    kubeconfig kubeconfig node
  }}
}}
""")
        self.launch("coredns", "-conf=Corefile")
        await_ready("node/node")

    def stop(self):
        """Keeps the pods' logs. Containers are ended by name, so that their control groups go too."""
        (LOGS / "objects.txt").write_text(
            kubectl("get", "pods,trimtab,events", "-A", "-o", "wide", check=False)
        )
        for log in pathlib.Path("/var/log/pods").glob("*/*/*.log"):
            (LOGS / f"{log.parent.parent.name}.{log.name}").write_bytes(log.read_bytes())
        if kubelet := self.processes.get("kubelet"):
            kubelet.kill()
            tasks = run("ctr", "--namespace=k8s.io", "tasks", "list", "--quiet").split()
            run("ctr", "--namespace=k8s.io", "tasks", "delete", "--force", *tasks, check=False)
        for process in self.processes.values():
            process.kill()
            process.wait()
