"""The node's private network: one bridge, and no route out."""

from pathlib import Path

from lab.shell import run

NODE_NAME = "lab"
NODE_IP = "10.244.0.1"
POD_RANGE = "10.244.0.0/24"
SERVICE_RANGE = "10.96.0.0/16"
API_SERVICE_IP = "10.96.0.1"
BRIDGE = "pods"
MINIO_NAME = "minio.lab.svc.cluster.local"
DOMAINS = ("cluster.local", "other.test")


def create(api_port: int) -> None:
    """Call only inside the node's network namespace, to which these settings belong."""
    run("ip", "link", "set", "lo", "up")
    # Without an address of its own, a bridge changes it as pods come and go, and traffic stalls.
    run("ip", "link", "add", BRIDGE, "address", "02:00:0a:f4:00:01", "up", "type", "bridge")
    run("ip", "address", "add", f"{NODE_IP}/24", "dev", BRIDGE)
    run("ip", "route", "add", SERVICE_RANGE, "dev", BRIDGE)
    settings = Path("/proc/sys/net")
    (settings / "ipv4/ip_forward").write_text("1")
    # The port is an ephemeral one, which a client could take before the API server binds it.
    (settings / "ipv4/ip_local_reserved_ports").write_text(str(api_port))
    bridged = settings / "bridge/bridge-nf-call-iptables"
    if bridged.exists():
        bridged.write_text("1")
