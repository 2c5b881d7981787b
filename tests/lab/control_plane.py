"""Process 1 of the lab's namespaces. When it ends, the kernel ends everything else in them, the nodes too."""

import contextlib
import socket
import sys
from datetime import UTC, datetime
from functools import partial

from lab import cgroups, components, image_store, inside, mounts, network, orders, paths, power, record
from lab.api import Api
from lab.network import NODES, Node
from lab.shell import LabError
from lab.supervisor import Supervisor


def main(listener: socket.socket, dns_seconds: int) -> None:
    port = listener.getsockname()[1]
    record.write()
    cgroups.enter()
    mounts.mount_own(paths.STATE)
    socket.sethostname("control-plane")
    network.create(port)
    inside.write_resolver_files()
    inside.use_cluster_dns()
    components.write_configuration(dns_seconds)

    api, programs = Api(), Supervisor(paths.LOGS)
    programs.start([sys.executable, "-m", "lab.relay", str(listener.fileno())], "relay", (listener.fileno(),))
    for command in components.foundation(port):
        programs.start(command)
    image_store.fill(programs)
    for name in NODES:
        image_store.copy_to(paths.NODES / name / "lib/containerd")
    programs.wait_for("the API server", api.is_ready)
    for command in components.api_clients():
        programs.start(command)
    programs.start([sys.executable, "-m", "lab.provisioner"], "provisioner")
    _start_nodes(programs, api, *NODES.values())
    # For `lab exec` and for webhooks, which reach Services from here. It must borrow a node's name.
    programs.start(components.kube_proxy(next(iter(NODES.values()))))

    programs.wait_for("a service account", lambda: api.get("/api/v1/namespaces/default/serviceaccounts/default"))
    programs.wait_for("the storage classes", lambda: api.get("/apis/storage.k8s.io/v1/storageclasses/standard"))
    programs.wait_for("cluster DNS and Services", _service_answers)
    paths.READY_MARK.touch()
    programs.supervise(lambda: orders.serve(partial(_perform, programs, api)))


def _perform(programs: Supervisor, api: Api, action: str, name: str) -> None:
    if action == "restart":
        programs.restart(name)
    elif action == "stop":
        power.switch_off(programs, NODES[name])
    elif programs.pid(name):
        if action != "start":
            (network.unplug if action == "cut" else network.plug)(NODES[name])
    elif action == "start":
        _start_nodes(programs, api, NODES[name])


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
        main(socket.socket(fileno=int(sys.argv[1])), int(sys.argv[2]))
    except (LabError, OSError) as error:
        sys.exit(str(error))
