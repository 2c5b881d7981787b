"""Process 1 of the lab's namespaces. When it ends, the kernel ends everything else in them, the nodes too."""

import contextlib
import os
import signal
import socket
import sys
from datetime import UTC, datetime
from functools import partial

from lab import cgroups, components, image_store, inside, mounts, network, orders, paths, power, record
from lab.api import Api
from lab.network import FIRST, NODES, SECOND, Cluster, Node
from lab.shell import LabError
from lab.supervisor import Supervisor


def main(dns_seconds: int, listeners: list[socket.socket]) -> None:
    ports, descriptors = [one.getsockname()[1] for one in listeners], tuple(one.fileno() for one in listeners)
    record.write()
    cgroups.enter()
    mounts.mount_own(paths.STATE)
    socket.sethostname("control-plane")
    network.create(ports)
    inside.write_resolver_files()
    inside.use_cluster_dns()
    components.write_configuration(dns_seconds)

    programs = Supervisor(paths.LOGS)
    programs.start([sys.executable, "-m", "lab.relay", *map(str, descriptors)], "relay", descriptors)
    programs.start(components.etcd())
    programs.start(components.api_server(FIRST, ports[0]))
    image_store.fill(programs)
    _start_cluster(programs, FIRST)
    # For `lab exec` and for webhooks, which reach Services from here. It must borrow a node's name.
    programs.start(components.kube_proxy(FIRST, FIRST.nodes[0]))
    programs.wait_for("cluster DNS and Services", _service_answers)
    paths.READY_MARK.touch()
    programs.supervise(lambda: orders.serve(partial(_perform, programs, ports[1])))


def _start_cluster(programs: Supervisor, cluster: Cluster) -> None:
    """Its API server has been started."""
    api = Api(cluster.folder)
    for node in cluster.nodes:
        if not (store := paths.NODES / node.name / "lib/containerd").exists():
            image_store.copy_to(store)
    programs.wait_for("the API server", api.is_ready)
    for command in components.api_clients(cluster):
        programs.start(command, _name(cluster, command[0]))
    if pid := programs.pid(provisioner := _name(cluster, "provisioner")):
        os.kill(pid, signal.SIGCONT)
    else:
        programs.start([sys.executable, "-m", "lab.provisioner", cluster.folder], provisioner)
    _start_nodes(programs, api, *cluster.nodes)
    programs.wait_for("a service account", lambda: api.get("/api/v1/namespaces/default/serviceaccounts/default"))
    programs.wait_for("the storage classes", lambda: api.get("/apis/storage.k8s.io/v1/storageclasses/standard"))


def _name(cluster: Cluster, program: str) -> str:
    return f"{cluster.folder}-{program}".removeprefix("-")


def _switch_second(programs: Supervisor, api_port: int, on: bool) -> None:
    if on == bool(programs.pid(api_server := _name(SECOND, "kube-apiserver"))):
        return
    if on:
        programs.start(components.api_server(SECOND, api_port), api_server)
        _start_cluster(programs, SECOND)
        return
    for node in SECOND.nodes:
        power.switch_off(programs, node)
    if pid := programs.pid(_name(SECOND, "provisioner")):
        os.kill(pid, signal.SIGSTOP)  # Its disks would go with it.
    for name in (api_server, *(_name(SECOND, command[0]) for command in components.api_clients(SECOND))):
        programs.stop(name)


def _perform(programs: Supervisor, second_port: int, action: str, name: str) -> None:
    if name == SECOND.folder:
        _switch_second(programs, second_port, action == "start")
    elif action == "restart":
        programs.restart(name)
    elif action == "stop":
        power.switch_off(programs, NODES[name])
    elif programs.pid(name):
        if action != "start":
            (network.unplug if action == "cut" else network.plug)(NODES[name])
    elif action == "start":
        _start_nodes(programs, Api(), NODES[name])


def _start_nodes(programs: Supervisor, api: Api, *nodes: Node) -> None:
    since = datetime.now(UTC)
    for node in nodes:
        power.switch_on(programs, node)
    for node in nodes:
        programs.wait_for(f"{node.name} to accept pods", partial(power.accepts_pods, api, node, since))


def _service_answers() -> bool:
    name = f"kubernetes.default.svc.{network.DOMAINS[0]}."
    with contextlib.suppress(OSError), socket.create_connection((name, 443), timeout=1):
        return True
    return False


if __name__ == "__main__":
    try:
        main(int(sys.argv[1]), [socket.socket(fileno=int(descriptor)) for descriptor in sys.argv[2:]])
    except (LabError, OSError) as error:
        sys.exit(str(error))
