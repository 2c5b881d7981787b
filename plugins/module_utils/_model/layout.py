"""How a cluster's objects are named and mounted. An adopted cluster's record holds another than the default."""

from __future__ import annotations

from dataclasses import dataclass, field

_STATEFULSETS = {"hidden": "{service}-hidden", "nonvoting": "{service}-nv", "arbiter": "{service}-arbiter"}


@dataclass(frozen=True)
class Layout:
    source: str = ""  # What it was adopted from.
    service: str = "{cluster}-{component}"
    # By kind of group. A kind that is not listed has its Service's name.
    statefulsets: dict[str, str] = field(default_factory=_STATEFULSETS.copy)
    services: dict[str, str] = field(default_factory=dict)  # For a StatefulSet that has one to itself.
    host_suffix: str = ".{namespace}.svc.{domain}"  # What follows POD.SERVICE in a member's address.
    headless_routers: bool = True  # Otherwise their Service has an address, and is the user's.
    pod_labels: dict[str, str] = field(default_factory=dict)  # Beside ours.
    group_labels: dict[str, dict[str, str]] = field(default_factory=dict)  # The same, by StatefulSet.
    claim_template: str = "mongod-data"
    claims: dict[str, str] = field(default_factory=dict)  # For a pod whose claim comes from no template.
    arbiter_claims: bool = True
    data_path: str = "/data/db"
    data_folder: str = ""  # Within the volume.
    # What members and runs log in with.
    keyfile_secret: str = "{cluster}-mongodb-keyfile"
    keyfile_key: str = "mongodb-key"
    user_prefix: str = ""  # For `admin` and `monitor`, where the database had such a user already.

    def service_name(self, cluster: str, component: str) -> str:
        return self.service.format(cluster=cluster, component=component)

    def statefulset_name(self, service: str, kind: str) -> str:
        return self.statefulsets.get(kind, "{service}").format(service=service)

    def domain(self, service: str, namespace: str, cluster_domain: str) -> str:
        return service + self.host_suffix.format(namespace=namespace, domain=cluster_domain)

    def claim_name(self, pod: str) -> str:
        return self.claims.get(pod, f"{self.claim_template}-{pod}")

    @property
    def data_mount(self) -> dict[str, str]:
        folder = {"subPath": self.data_folder} if self.data_folder else {}
        return {"name": self.claim_template, "mountPath": self.data_path, **folder}


DEFAULT_LAYOUT = Layout()
