"""One real node for the control plane. It shares the check's own network, so the check can reach each pod."""

import contextlib
import json
import resource
import subprocess
from pathlib import Path

from tests.support.agent import until
from wrapper import __version__

ADDRESS = "10.88.0.1"  # of the bridge, and so of the check as its pods see it
IMAGE = f"ccw:{__version__}"
SANDBOX_IMAGE = "localhost/sandbox:1"
CGROUP = "ccw-check-node"


@contextlib.contextmanager
def node(tools, cache):
    _make_network(tools)
    _export_images(tools, cache)
    _write_settings(tools.home)
    namespaces = ["--mount", "--pid", "--uts", "--ipc", "--cgroup", "--fork", "--kill-child"]
    script = Path(__file__).with_name("node.sh")
    with _own_cgroups() as cgroups, (tools.home / "node.log").open("wb") as log:

        def join_cgroups():
            for cgroup in cgroups:
                (cgroup / "cgroup.procs").write_text("0")

        process = subprocess.Popen(
            ["unshare", *namespaces, script, cache, tools.home, ADDRESS],
            env=tools.env,
            stdout=log,
            stderr=log,
            preexec_fn=join_cgroups,
        )
        try:
            with tools.serving("kube-scheduler --kubeconfig=kubeconfig --leader-elect=false --secure-port=0"):
                until(lambda: _is_ready(tools, process), "the node", seconds=300)
                # No controller of nodes runs here, which would lift this once the node is ready.
                tools.run("kubectl taint node node node.kubernetes.io/not-ready-")
                yield
        finally:
            process.kill()  # The end of its PID 1 takes every pod and every mount with it.
            process.wait()


def _is_ready(tools, process):
    assert process.poll() is None, (tools.home / "node.log").read_text()[-3000:]
    return tools.attempt("kubectl wait node/node --for=condition=Ready").returncode == 0


def _make_network(tools):
    # A bridge with no address of its own takes that of a port, and would change it as pods come and go.
    tools.run("ip link add pods address 02:00:00:00:00:01 type bridge")
    tools.run(f"ip address add {ADDRESS}/24 dev pods")
    tools.run("ip link set pods up")
    addresses = {"type": "host-local", "subnet": f"{ADDRESS.removesuffix('1')}0/24"}
    plugin = {"type": "bridge", "bridge": "pods", "ipam": addresses}
    (tools.home / "cni").mkdir()
    (tools.home / "cni/pods.conflist").write_text(
        json.dumps({"cniVersion": "1.0.0", "name": "pods", "plugins": [plugin]})
    )


def _export_images(tools, cache):
    """No registry is in reach, so the sandbox that holds a pod's namespaces is ccw's image too."""
    buildah = f"unshare --mount buildah --root {cache}/images --storage-driver vfs"
    push = f"{buildah} push --quiet --disable-compression"
    tools.run(push, f"localhost/{IMAGE}", f"docker-archive:{tools.home}/ccw.image.tar:{IMAGE}")
    container = tools.run(f"{buildah} from", f"localhost/{IMAGE}").strip()
    tools.run(f"{buildah} config --entrypoint", '["sleep", "infinity"]', container)
    target = f"docker-archive:{tools.home}/sandbox.image.tar:{SANDBOX_IMAGE}"
    tools.run(f"{buildah} commit --quiet --rm --format docker", container, target)


def _write_settings(home):
    # A check may lack the right to lower an OOM score or to raise a limit, so neither program asks for that.
    (home / "containerd.toml").write_text(f"""
        version = 2
        [plugins."io.containerd.grpc.v1.cri"]
        sandbox_image = "{SANDBOX_IMAGE}"
        restrict_oom_score_adj = true
        [plugins."io.containerd.grpc.v1.cri".cni]
        bin_dir = "/usr/lib/cni"
        conf_dir = "{home}/cni"
    """)
    kubelet = {
        "apiVersion": "kubelet.config.k8s.io/v1beta1",
        "kind": "KubeletConfiguration",
        "authentication": {"anonymous": {"enabled": True}, "webhook": {"enabled": False}},
        "authorization": {"mode": "AlwaysAllow"},
        "cgroupDriver": "cgroupfs",
        "evictionHard": {"nodefs.available": "1%"},
        "featureGates": {"KubeletInUserNamespace": True},
        "imageGCHighThresholdPercent": 100,
        "makeIPTablesUtilChains": False,
        "maxOpenFiles": resource.getrlimit(resource.RLIMIT_NOFILE)[1],
        "oomScoreAdj": 0,
    }
    (home / "kubelet.json").write_text(json.dumps(kubelet))


@contextlib.contextmanager
def _own_cgroups():
    """A new cgroup below this process's own, in each hierarchy of cgroup v1."""
    made = []
    try:
        for line in Path("/proc/self/cgroup").read_text().splitlines():
            _, controllers, path = line.split(":", 2)
            if not controllers:
                continue
            cgroup = Path("/sys/fs/cgroup", controllers.removeprefix("name="), path.lstrip("/"), CGROUP)
            cgroup.mkdir()
            made.append(cgroup)
            if controllers == "cpuset":  # A new one has no CPU and no memory.
                for name in ("cpuset.cpus", "cpuset.mems"):
                    (cgroup / name).write_text((cgroup.parent / name).read_text())
        assert made, "this check needs cgroup v1"
        yield made
    finally:
        for cgroup in made:
            until(lambda cgroup=cgroup: _is_removed(cgroup), f"the last process of {cgroup}")


def _is_removed(cgroup):
    with contextlib.suppress(OSError):
        for folder in sorted(cgroup.glob("**/"), reverse=True):
            folder.rmdir()
    return not cgroup.exists()
