"""How a cluster's objects are named and mounted. A cluster's record may hold another than the default."""

from __future__ import annotations

from dataclasses import dataclass, field

_STATEFULSETS = {"hidden": "{service}-hidden", "nonvoting": "{service}-nv", "arbiter": "{service}-arbiter"}


@dataclass(frozen=True)
class Layout:
    service: str = "{cluster}-{component}"
    # By kind of group. A kind that is not listed has its Service's name.
    statefulsets: dict[str, str] = field(default_factory=_STATEFULSETS.copy)
    pod_labels: dict[str, str] = field(default_factory=dict)  # Beside ours.
    claim_template: str = "mongod-data"
    data_path: str = "/data/db"
    # What members and runs log in with.
    keyfile_secret: str = "{cluster}-mongodb-keyfile"
    keyfile_key: str = "mongodb-key"

    def service_name(self, cluster: str, component: str) -> str:
        return self.service.format(cluster=cluster, component=component)

    def statefulset_name(self, service: str, kind: str) -> str:
        return self.statefulsets.get(kind, "{service}").format(service=service)

    def claim_name(self, pod: str) -> str:
        return f"{self.claim_template}-{pod}"


DEFAULT_LAYOUT = Layout()
