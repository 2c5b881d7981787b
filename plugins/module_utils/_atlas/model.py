"""What is asked of an Atlas deployment, and what was seen of it. Mappings are spelt as Atlas spells them."""

from __future__ import annotations

from dataclasses import dataclass, field
from enum import StrEnum

from .._base.data import Json, dig

DEPLOYMENT_PATH = "mongodb_atlas_deployment"
# Where a cluster's description lists its nodes.
NODE_KINDS = ("electableSpecs", "readOnlySpecs", "analyticsSpecs")


class Tier(StrEnum):
    FREE = "free"
    FLEX = "Flex"
    DEDICATED = "dedicated"


@dataclass(frozen=True)
class SecretRef:
    name: str
    namespace: str
    path: str


@dataclass(frozen=True)
class Connection:
    """A database user who gets a connection Secret."""

    username: str
    secret: str
    password: str = field(repr=False)
    password_ref: tuple[str, str] | None
    path: str


@dataclass(frozen=True)
class Deployment:
    """None, or a key that a mapping lacks, means that the user left it to Atlas."""

    name: str
    project: str | None
    project_id: str | None
    absent: bool
    tier: Tier | None
    cluster: Json
    uncounted_zones: frozenset[str | None]
    tags: dict[str, str] | None
    paused: bool | None
    process_args: Json
    backup: Json
    zone_mapping: dict[str, str] | None
    managed_namespaces: tuple[Json, ...] | None
    skip: bool
    keep: bool
    protected: bool
    adopt: bool
    wait: bool
    timeout: int
    plan_id: str
    allow_disruption: str
    namespace: str
    connections: tuple[Connection, ...] | None
    own_credentials: SecretRef | None
    global_credentials: SecretRef | None
    warnings: tuple[str, ...]


@dataclass(frozen=True)
class Observed:
    """`cluster` is None only if Atlas said that there is none. The other parts are read only if the spec has them."""

    cluster: Json | None = None
    applying: bool = False
    process_args: Json = field(default_factory=dict)
    backup: Json = field(default_factory=dict)
    global_writes: Json = field(default_factory=dict)

    @property
    def tier(self) -> Tier | None:
        return tier_of(self.cluster or {})

    @property
    def state(self) -> str:
        return str(self.cluster["stateName"]) if self.cluster else "ABSENT"

    @property
    def paused(self) -> bool:
        return bool(dig(self.cluster, "paused"))

    @property
    def busy(self) -> str:
        """What Atlas is still doing, or nothing."""
        if self.state not in ("IDLE", "ABSENT"):
            return f"it is {self.state}"
        return "changes are still being applied" if self.applying else ""


def regions_of(cluster: Json) -> list[Json]:
    return [region for shard in cluster.get("replicationSpecs", []) for region in shard["regionConfigs"]]


def tier_of(cluster: Json) -> Tier | None:
    if "providerSettings" in cluster:
        return Tier.FLEX
    providers = {region["providerName"] for region in regions_of(cluster)}
    return None if not providers else Tier.FREE if "TENANT" in providers else Tier.DEDICATED
