"""Process 1 of the lab's namespaces. When it ends, the kernel ends everything else in them."""

import contextlib
import os
import signal
import socket
import subprocess
import sys
from collections.abc import Callable
from pathlib import Path

from lab import cgroups, components, inside, kernel, network, paths, record
from lab.api import Api
from lab.shell import LabError, wait_for

# The kubelet writes these machine-wide settings unless it reads these values, so it is shown copies.
KUBELET_SYSCTLS = {
    "kernel/keys/root_maxbytes": 25_000_000,
    "kernel/keys/root_maxkeys": 1_000_000,
    "kernel/panic": 10,
    "kernel/panic_on_oops": 1,
    "vm/overcommit_memory": 1,
    "vm/panic_on_oom": 0,
}


class Supervisor:
    def __init__(self) -> None:
        self._services: dict[str, subprocess.Popen[bytes]] = {}
        self._commands: dict[str, list[str]] = {}

    def start(self, command: list[str], name: str = "", keep_open: tuple[int, ...] = ()) -> None:
        name = name or command[0]
        self._services[name], self._commands[name] = _spawn(name, command, keep_open), command

    def wait_for(self, what: str, condition: Callable[[], object]) -> None:
        def check() -> object:
            for name, process in self._services.items():
                if process.poll() is not None:
                    raise _failure(name)
            return condition()

        wait_for(what, check)

    def supervise(self) -> None:
        """Reap orphans until a service ends or someone deletes the lab's state."""
        signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGCHLD})
        while paths.INIT_RECORD.exists():
            if paths.RESTART_REQUEST.exists():
                self._restart("kube-apiserver")
                paths.RESTART_REQUEST.unlink()
            names = {process.pid: name for name, process in self._services.items()}
            while pid := os.waitpid(-1, os.WNOHANG)[0]:
                if pid in names:
                    raise _failure(names[pid])
            signal.sigtimedwait({signal.SIGCHLD}, 0.5)

    def _restart(self, name: str) -> None:
        self._services[name].kill()
        self._services[name].wait()
        self.start(self._commands[name])


def main(listener: socket.socket) -> None:
    port = listener.getsockname()[1]
    record.write()
    cgroups.enter()
    _mount_file_systems()
    socket.sethostname(network.NODE_NAME)
    network.create(port)
    inside.write_resolver_files()
    inside.use_cluster_dns()
    components.write_configuration()

    api, node = Api(), Supervisor()
    node.start([sys.executable, "-m", "lab.relay", str(listener.fileno())], "relay", (listener.fileno(),))
    for command in components.foundation(port):
        node.start(command)
    node.wait_for("containerd", Path("/run/containerd/containerd.sock").exists)
    for archive in sorted((paths.NODE_TOOLS / paths.IMAGES.name).glob("*.tar")):
        if _spawn("images", ["ctr", "--namespace=k8s.io", "images", "import", str(archive)]).wait():
            raise _failure("images")
    node.wait_for("the API server", api.is_ready)
    for command in components.api_clients():
        node.start(command)
    node.start([sys.executable, "-m", "lab.provisioner"], "provisioner")

    node.wait_for("the node to accept pods", lambda: _accepts_pods(api))
    node.wait_for("a service account", lambda: api.get("/api/v1/namespaces/default/serviceaccounts/default"))
    node.wait_for("the storage classes", lambda: api.get("/apis/storage.k8s.io/v1/storageclasses/standard"))
    node.wait_for("cluster DNS and Services", _service_answers)
    paths.READY_MARK.touch()
    node.supervise()


def _mount_file_systems() -> None:
    kernel.mount("proc", "/proc", "proc")
    checkout = os.open(paths.CHECKOUT, os.O_PATH)
    state = Path(f"/proc/self/fd/{checkout}") / paths.STATE.relative_to(paths.CHECKOUT)
    # Kubernetes and containerd have fixed paths under these three.
    kernel.mount("tmpfs", "/run", "tmpfs", options="mode=755")
    for name in ("lib", "log"):
        (state / name).mkdir(exist_ok=True)
        kernel.bind(state / name, f"/var/{name}")
    if not paths.CHECKOUT.exists():  # It lies under one of them, as on many CI servers.
        paths.CHECKOUT.mkdir(parents=True)
        kernel.bind(f"/proc/self/fd/{checkout}", paths.CHECKOUT)
    os.close(checkout)

    for source, target in ((paths.TOOLS, paths.NODE_TOOLS), (paths.CONFIG, paths.NODE_CONFIG)):
        target.mkdir(parents=True)
        kernel.bind(source, target)
    for name, value in KUBELET_SYSCTLS.items():
        setting, copy = Path("/proc/sys", name), paths.NODE_RUN / name.replace("/", ".")
        if setting.exists():
            copy.write_text(f"{value}\n")
            kernel.bind(copy, setting)
    # Shared with the pods only: the link to the host's mounts was cut when the namespace was made.
    kernel.mount("none", "/", flags=kernel.SHARED | kernel.RECURSIVE)


def _spawn(name: str, command: list[str], keep_open: tuple[int, ...] = ()) -> subprocess.Popen[bytes]:
    with (paths.LOGS / f"{name}.log").open("ab") as log:
        return subprocess.Popen(command, stdout=log, stderr=log, pass_fds=keep_open)


def _failure(name: str) -> LabError:
    lines = (paths.LOGS / f"{name}.log").read_text(errors="replace").splitlines()
    return LabError("\n".join([f"{name} failed. Its log ends:", *lines[-10:]]))


def _accepts_pods(api: Api) -> bool:
    node = api.get(f"/api/v1/nodes/{network.NODE_NAME}")
    conditions = {entry["type"]: entry["status"] for entry in node.get("status", {}).get("conditions", [])}
    return conditions.get("Ready") == "True" and not node["spec"].get("taints")


def _service_answers() -> bool:
    name = f"kubernetes.default.svc.{network.DOMAINS[0]}."
    with contextlib.suppress(OSError), socket.create_connection((name, 443), timeout=1):
        return True
    return False


if __name__ == "__main__":
    try:
        main(socket.socket(fileno=int(sys.argv[1])))
    except (LabError, OSError) as error:
        sys.exit(str(error))
