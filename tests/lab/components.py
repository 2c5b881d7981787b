"""The configuration files and command lines of the node's programs."""

import json

from lab import images, network, paths

CONFIG = paths.NODE_CONFIG
KUBECONFIG = CONFIG / "kubeconfig"
ETCD = "http://127.0.0.1:2379"
PLUGINS = paths.NODE_RUN / "volume-plugins"

CONTAINERD = f"""\
version = 2

[plugins."io.containerd.internal.v1.opt"]
path = "{paths.NODE_RUN}/opt"

[plugins."io.containerd.grpc.v1.cri"]
sandbox_image = "{images.PAUSE}"
disable_apparmor = true
# Lowering the score takes CAP_SYS_RESOURCE, which some machines withhold even from root.
restrict_oom_score_adj = true
cni = {{ bin_dir = "{paths.NODE_TOOLS}/node/lib/cni", conf_dir = "{CONFIG}/cni" }}
"""

# No cache, and a TTL of 0: a name resolves as soon as its pod has an address.
COREFILE = f"""\
{" ".join(network.DOMAINS)} in-addr.arpa {{
    bind {network.NODE_IP}
    kubernetes {{
        kubeconfig {KUBECONFIG} lab
        pods insecure
        ttl 0
    }}
}}
. {{
    bind {network.NODE_IP}
    template ANY ANY {{
        rcode NXDOMAIN
    }}
}}
"""

POD_NETWORK = {
    "cniVersion": "1.0.0",
    "name": "lab",
    "plugins": [
        {
            "type": "bridge",
            "bridge": network.BRIDGE,
            "isDefaultGateway": True,
            "hairpinMode": True,
            "ipam": {"type": "host-local", "ranges": [[{"subnet": network.POD_RANGE}]]},
        }
    ],
}

KUBELET = {
    "apiVersion": "kubelet.config.k8s.io/v1beta1",
    "kind": "KubeletConfiguration",
    "address": network.NODE_IP,
    "tlsCertFile": f"{CONFIG}/server.crt",
    "tlsPrivateKeyFile": f"{CONFIG}/server.key",
    "authentication": {"anonymous": {"enabled": False}, "x509": {"clientCAFile": f"{CONFIG}/ca.crt"}},
    "authorization": {"mode": "Webhook"},
    "containerRuntimeEndpoint": "unix:///run/containerd/containerd.sock",
    "clusterDNS": [network.NODE_IP],
    "clusterDomain": network.DOMAINS[0],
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


def write_configuration() -> None:
    (paths.CONFIG / "cni").mkdir()
    (paths.CONFIG / "cni/lab.conflist").write_text(json.dumps(POD_NETWORK))
    (paths.CONFIG / "containerd.toml").write_text(CONTAINERD)
    (paths.CONFIG / "Corefile").write_text(COREFILE)
    (paths.CONFIG / "kubelet.json").write_text(json.dumps(KUBELET))


def foundation(api_port: int) -> list[list[str]]:
    """The programs that can start at once."""
    etcd = [
        "etcd",
        "--data-dir=/var/lib/etcd",
        f"--listen-client-urls={ETCD}",
        f"--advertise-client-urls={ETCD}",
        "--unsafe-no-fsync",  # Its data never outlives the lab.
    ]
    api_server = [
        "kube-apiserver",
        f"--etcd-servers={ETCD}",
        # The same port as on the host, so that one kubeconfig works on both sides.
        f"--secure-port={api_port}",
        f"--advertise-address={network.NODE_IP}",
        f"--service-cluster-ip-range={network.SERVICE_RANGE}",
        f"--tls-cert-file={CONFIG}/server.crt",
        f"--tls-private-key-file={CONFIG}/server.key",
        "--anonymous-auth=false",
        "--authorization-mode=RBAC",
        f"--token-auth-file={CONFIG}/tokens.csv",
        f"--service-account-issuer=https://kubernetes.default.svc.{network.DOMAINS[0]}",
        f"--service-account-key-file={CONFIG}/service-accounts.key",
        f"--service-account-signing-key-file={CONFIG}/service-accounts.key",
        f"--kubelet-certificate-authority={CONFIG}/ca.crt",
        f"--kubelet-client-certificate={CONFIG}/kubelet-client.crt",
        f"--kubelet-client-key={CONFIG}/kubelet-client.key",
        "--kubelet-preferred-address-types=InternalIP",
        # The watch cache, and the estimate that relies on it, need a newer etcd than conda-forge has.
        "--watch-cache=false",
        "--feature-gates=SizeBasedListCostEstimate=false",
    ]
    return [etcd, api_server, ["containerd", f"--config={CONFIG}/containerd.toml"]]


def api_clients() -> list[list[str]]:
    """The programs that would back off for seconds if they started before the API server."""
    client = f"--kubeconfig={KUBECONFIG}"
    alone = ["--leader-elect=false", "--secure-port=0"]
    controllers = [
        "kube-controller-manager",
        client,
        *alone,
        f"--root-ca-file={CONFIG}/ca.crt",
        f"--service-account-private-key-file={CONFIG}/service-accounts.key",
        f"--flex-volume-plugin-dir={PLUGINS}",
        "--kube-api-qps=200",
        "--kube-api-burst=400",
    ]
    proxy = [
        "kube-proxy",
        client,
        "--proxy-mode=nftables",
        # Without this, a pod's call to a Service works only where the kernel filters bridged traffic.
        "--masquerade-all",
        "--conntrack-max-per-core=0",  # Any other value is written to a machine-wide setting.
        "--oom-score-adj=0",
    ]
    return [
        controllers,
        ["kube-scheduler", client, *alone],
        ["kubelet", client, f"--config={CONFIG}/kubelet.json", f"--node-ip={network.NODE_IP}"],
        proxy,
        ["coredns", "-conf", f"{CONFIG}/Corefile"],
    ]
