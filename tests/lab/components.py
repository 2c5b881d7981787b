"""The configuration files and command lines of the lab's programs."""

import json
from pathlib import Path

from lab import images, network, paths
from lab.network import Cluster, Node

ETCD = "http://127.0.0.1:2379"
PLUGINS = paths.NODE_RUN / "volume-plugins"
POD_NETWORKS = paths.NODE_RUN / "cni"
CONTAINERD_SOCKET = Path("/run/containerd/containerd.sock")

CONTAINERD = f"""\
version = 2

[plugins."io.containerd.internal.v1.opt"]
path = "{paths.NODE_RUN}/opt"

[plugins."io.containerd.grpc.v1.cri"]
sandbox_image = "{images.PAUSE}"
disable_apparmor = true
# Lowering the score takes CAP_SYS_RESOURCE, which some machines withhold even from root.
restrict_oom_score_adj = true
cni = {{ bin_dir = "{paths.NODE_TOOLS}/node/lib/cni", conf_dir = "{POD_NETWORKS}" }}
"""

KUBELET = {
    "apiVersion": "kubelet.config.k8s.io/v1beta1",
    "kind": "KubeletConfiguration",
    "authorization": {"mode": "Webhook"},
    "containerRuntimeEndpoint": f"unix://{CONTAINERD_SOCKET}",
    "resolvConf": "",
    "maxPods": 200,
    "allowedUnsafeSysctls": ["net.ipv6.conf.all.disable_ipv6"],  # For a pod without IPv6.
    "volumePluginDir": str(PLUGINS),
    # The machine is not the kubelet's to manage. Each container still gets its own limits.
    "cgroupsPerQOS": False,
    "enforceNodeAllocatable": [],
    "failSwapOn": False,
    "oomScoreAdj": 0,
    "evictionHard": {"nodefs.available": "0%"},
    # An image that was collected could not be pulled again.
    "imageGCHighThresholdPercent": 100,
}


def _config(cluster: Cluster) -> Path:
    return paths.NODE_CONFIG / cluster.folder


def write_configuration(dns_seconds: int) -> None:
    (paths.CONFIG / "containerd.toml").write_text(CONTAINERD)
    for cluster in network.CLUSTERS:
        config = _config(cluster)
        own = {
            "tlsCertFile": f"{config}/server.crt",
            "tlsPrivateKeyFile": f"{config}/server.key",
            "authentication": {"anonymous": {"enabled": False}, "x509": {"clientCAFile": f"{config}/ca.crt"}},
            "clusterDNS": [cluster.address],
            "clusterDomain": cluster.domains[0],
        }
        (config / "kubelet.json").write_text(json.dumps(KUBELET | own))
        (config / "Corefile").write_text(_corefile(cluster, dns_seconds))


def _corefile(cluster: Cluster, seconds: int) -> str:
    """It keeps each answer for that long, also "no such name"."""
    (other,) = (one for one in network.CLUSTERS if one is not cluster)
    return f"""\
{" ".join(cluster.domains)} in-addr.arpa {{
    bind {cluster.address}
    kubernetes {{
        kubeconfig {_config(cluster)}/kubeconfig lab
        pods insecure
        ttl {seconds}
    }}
    cache 30
}}
{other.domains[0]} {{
    bind {cluster.address}
    forward . {other.address}
}}
. {{
    bind {cluster.address}
    template ANY ANY {{
        rcode NXDOMAIN
    }}
}}
"""


def write_pod_network(node: Node) -> None:
    addresses = {"type": "host-local", "ranges": [[{"subnet": node.pod_range}]]}
    bridge = {"type": "bridge", "bridge": network.POD_BRIDGE, "isDefaultGateway": True, "hairpinMode": True}
    POD_NETWORKS.mkdir()
    (POD_NETWORKS / "lab.conflist").write_text(
        json.dumps({"cniVersion": "1.0.0", "name": "lab", "plugins": [bridge | {"ipam": addresses}]})
    )


def etcd() -> list[str]:
    return [
        "etcd",
        "--data-dir=/var/lib/etcd",
        f"--listen-client-urls={ETCD}",
        f"--advertise-client-urls={ETCD}",
        "--unsafe-no-fsync",  # Its data never outlives the lab.
    ]


def api_server(cluster: Cluster, api_port: int) -> list[str]:
    config = _config(cluster)
    return [
        "kube-apiserver",
        f"--etcd-servers={ETCD}",
        f"--etcd-prefix=/{cluster.folder or 'registry'}",
        # The same port as on the host, so that one kubeconfig works on both sides.
        f"--secure-port={api_port}",
        f"--advertise-address={cluster.address}",
        f"--service-cluster-ip-range={cluster.service_range}",
        f"--tls-cert-file={config}/server.crt",
        f"--tls-private-key-file={config}/server.key",
        "--anonymous-auth=false",
        "--authorization-mode=RBAC",
        f"--token-auth-file={config}/tokens.csv",
        f"--service-account-issuer=https://kubernetes.default.svc.{cluster.domains[0]}",
        f"--service-account-key-file={config}/service-accounts.key",
        f"--service-account-signing-key-file={config}/service-accounts.key",
        f"--kubelet-certificate-authority={config}/ca.crt",
        f"--kubelet-client-certificate={config}/kubelet-client.crt",
        f"--kubelet-client-key={config}/kubelet-client.key",
        "--kubelet-preferred-address-types=InternalIP",
        # The watch cache, and the estimate that relies on it, need a newer etcd than conda-forge has.
        "--watch-cache=false",
        "--feature-gates=SizeBasedListCostEstimate=false",
    ]


def api_clients(cluster: Cluster) -> list[list[str]]:
    """The programs that would back off for seconds if they started before the API server."""
    config = _config(cluster)
    client = f"--kubeconfig={config}/kubeconfig"
    alone = ["--leader-elect=false", "--secure-port=0"]
    controllers = [
        "kube-controller-manager",
        client,
        *alone,
        f"--root-ca-file={config}/ca.crt",
        f"--service-account-private-key-file={config}/service-accounts.key",
        f"--flex-volume-plugin-dir={PLUGINS}",
        "--kube-api-qps=200",
        "--kube-api-burst=400",
    ]
    return [controllers, ["kube-scheduler", client, *alone], ["coredns", "-conf", f"{config}/Corefile"]]


def containerd() -> list[str]:
    return ["containerd", f"--config={paths.NODE_CONFIG}/containerd.toml"]


def kubelet(cluster: Cluster, node: Node) -> list[str]:
    return [
        "kubelet",
        f"--kubeconfig={_config(cluster)}/kubeconfig",
        f"--config={_config(cluster)}/kubelet.json",
        f"--node-ip={node.address}",
        f"--node-labels=topology.kubernetes.io/zone={node.zone}",
    ]


def kube_proxy(cluster: Cluster, node: Node) -> list[str]:
    return [
        "kube-proxy",
        f"--kubeconfig={_config(cluster)}/kubeconfig",
        f"--hostname-override={node.name}",
        "--proxy-mode=nftables",
        # Without this, a pod's call to a Service works only where the kernel filters bridged traffic.
        "--masquerade-all",
        "--conntrack-max-per-core=0",  # Any other value is written to a machine-wide setting.
        "--oom-score-adj=0",
    ]
