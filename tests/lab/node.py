"""Process 1 of one node's namespaces. When it ends, the kernel ends the node's programs and pods."""

import socket
import sys
from pathlib import Path

from lab import cgroups, components, inside, kernel, mounts, network, paths
from lab.shell import LabError
from lab.supervisor import Supervisor

# The kubelet writes these machine-wide settings unless it reads these values, so it is shown copies.
KUBELET_SYSCTLS = {
    "kernel/keys/root_maxbytes": 25_000_000,
    "kernel/keys/root_maxkeys": 1_000_000,
    "kernel/panic": 10,
    "kernel/panic_on_oops": 1,
    "vm/overcommit_memory": 1,
    "vm/panic_on_oom": 0,
}


def main(cluster: network.Cluster, node: network.Node) -> None:
    kernel.join(node.namespace)
    cgroups.enter_node(node.name)
    mounts.mount_own(paths.NODES / node.name)
    _shield_sysctls()
    inside.use_cluster_dns()
    # Shared with the pods only: the link to the other mounts was cut when the namespace was made.
    kernel.mount("none", "/", flags=kernel.SHARED | kernel.RECURSIVE)
    socket.sethostname(node.name)
    network.configure_node(node)
    components.write_pod_network(node)

    programs = Supervisor(paths.NODES / node.name / "log")
    programs.start(components.containerd())
    programs.wait_for("containerd", components.CONTAINERD_SOCKET.exists)
    programs.start(components.kubelet(cluster, node))
    programs.start(components.kube_proxy(cluster, node))
    programs.supervise()


def _shield_sysctls() -> None:
    for name, value in KUBELET_SYSCTLS.items():
        setting, copy = Path("/proc/sys", name), paths.NODE_RUN / name.replace("/", ".")
        if setting.exists():
            copy.write_text(f"{value}\n")
            kernel.bind(copy, setting)


if __name__ == "__main__":
    try:
        main(*{node.name: (one, node) for one in network.CLUSTERS for node in one.nodes}[sys.argv[1]])
    except (LabError, OSError) as error:
        sys.exit(str(error))
