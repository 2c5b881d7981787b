"""The lab's private network. The control plane routes between the nodes, and has no route out."""

from dataclasses import dataclass
from ipaddress import ip_network
from pathlib import Path

from lab.shell import run

CONTROL_IP = "10.240.0.1"
POD_BRIDGE = "pods"
MINIO_NAME = "minio.lab.svc.cluster.local"
DOMAINS = ("cluster.local", "other.test")

_SWITCH, _SWITCH_MAC = "nodes", "02:00:0a:f0:00:01"
_SETTINGS = Path("/proc/sys/net")


@dataclass(frozen=True)
class Node:
    name: str
    zone: str
    number: int

    @property
    def address(self) -> str:
        return f"10.240.0.1{self.number}"

    @property
    def mac(self) -> str:
        return f"02:00:0a:f0:01:0{self.number}"

    @property
    def pod_range(self) -> str:
        return f"10.244.{self.number}.0/24"

    @property
    def namespace(self) -> Path:
        """Its network namespace, as the control plane sees it."""
        return Path("/run/netns", self.name)


@dataclass(frozen=True)
class Cluster:
    """The second shares only the network with the first. Each one's DNS forwards the other's domain."""

    folder: str  # Of its files, among the first one's.
    address: str
    service_range: str
    domains: tuple[str, ...]
    nodes: tuple[Node, ...]

    @property
    def api_service_ip(self) -> str:
        return str(ip_network(self.service_range)[1])


NODES = {f"node-{letter}": Node(f"node-{letter}", f"zone-{letter}", number) for number, letter in enumerate("abc", 1)}
FIRST = Cluster("", CONTROL_IP, "10.96.0.0/16", DOMAINS, tuple(NODES.values()))
SECOND = Cluster("second", "10.240.0.2", "10.97.0.0/16", ("second.test",), (Node("node-d", "zone-d", 4),))
CLUSTERS = (FIRST, SECOND)


def create(api_ports: list[int]) -> None:
    """Call only inside the control plane's network namespace, to which these settings belong."""
    _ip("link set lo up")
    _set("ipv4/ip_forward", 1)
    _set("bridge/bridge-nf-call-iptables", 0)
    for scope in ("all", "default"):
        _set(f"ipv4/conf/{scope}/send_redirects", 0)
    # The ports are ephemeral ones, which a client could take before an API server binds them.
    _set("ipv4/ip_local_reserved_ports", ",".join(map(str, api_ports)))
    _ip(f"link add {_SWITCH} address {_SWITCH_MAC} up type bridge")
    for cluster in CLUSTERS:
        _ip(f"address add {cluster.address}/24 dev {_SWITCH}")
    _ip(f"route add {FIRST.service_range} dev {_SWITCH}")
    for node in (*FIRST.nodes, *SECOND.nodes):
        # With no ARP to fail, packets for a lost node vanish without an error, as they do in a cloud.
        _ip(f"neighbour add {node.address} lladdr {node.mac} dev {_SWITCH}")
        _ip(f"route add {node.pod_range} via {node.address}")


def add_node(node: Node) -> None:
    _ip(f"netns add {node.name}")
    _ip(f"link add {node.name} up type veth peer name eth0 address {node.mac} netns {node.name}")
    plug(node)


def remove_node(node: Node) -> None:
    _ip(f"link delete {node.name}")
    _ip(f"netns delete {node.name}")


def plug(node: Node) -> None:
    _ip(f"link set {node.name} master {_SWITCH}")


def unplug(node: Node) -> None:
    _ip(f"link set {node.name} nomaster")


def configure_node(node: Node) -> None:
    """Call only inside the node's network namespace."""
    _ip("link set lo up")
    _ip("link set eth0 up")
    _ip(f"address add {node.address}/32 dev eth0")
    _ip(f"neighbour add {CONTROL_IP} lladdr {_SWITCH_MAC} dev eth0")
    _ip(f"route add default via {CONTROL_IP} dev eth0 onlink")
    # Without an address of its own, a bridge changes it as pods come and go, and traffic stalls.
    _ip(f"link add {POD_BRIDGE} address 02:00:0a:f4:00:01 up type bridge")
    _set("ipv4/ip_forward", 1)
    _set("bridge/bridge-nf-call-iptables", 1)


def _ip(arguments: str) -> None:
    run("ip", *arguments.split())


def _set(name: str, value: int | str) -> None:
    if (_SETTINGS / name).exists():
        (_SETTINGS / name).write_text(str(value))
