"""What Atlas would refuse, as far as can be told before asking."""

from __future__ import annotations

from .._base.data import Json
from .._base.errors import InputError
from .fields import snake_case
from .model import DEPLOYMENT_PATH, Deployment, Tier, regions_of

_SHARED_FIELDS = ("replicationSpecs", "providerSettings", "terminationProtectionEnabled")
_GOVERNMENT_REGIONS = ("US_GOV_EAST_1", "US_GOV_WEST_1")
_STANDARD_REGIONS = ("US_EAST_1", "US_EAST_2", "US_WEST_1", "US_WEST_2")


def check_tier(spec: Deployment, tier: Tier) -> None:
    if tier is Tier.DEDICATED:
        return
    asked = {
        "mongodb_paused": spec.paused,
        "mongodb_atlas_process_args": spec.process_args,
        "mongodb_atlas_backup": spec.backup,
        f"{DEPLOYMENT_PATH}.custom_zone_mapping": spec.zone_mapping,
        f"{DEPLOYMENT_PATH}.managed_namespaces": spec.managed_namespaces,
    } | {
        f"{DEPLOYMENT_PATH}.{snake_case(key)}": value
        for key, value in spec.cluster.items()
        if key not in _SHARED_FIELDS
    }
    for path, value in asked.items():
        if value:
            raise InputError(path, f"a {tier} deployment does not have this. It needs M10 or larger.")


def shared_fields(cluster: Json) -> Json:
    """The rest are switched off, as `check_tier` has seen, and Atlas does not take them even so."""
    return {key: value for key, value in cluster.items() if key in _SHARED_FIELDS}


def check_government(spec: Deployment, restriction: str | None) -> None:
    """`restriction` is the project's, which only a lookup by name reveals."""
    if spec.tier in (Tier.FREE, Tier.FLEX):
        raise InputError(DEPLOYMENT_PATH, "Atlas for Government has no free, Flex or serverless deployments.")
    regions = [region["regionName"] for region in regions_of(spec.cluster)]
    regions += [copy["regionName"] for copy in spec.backup.get("copySettings", [])]
    restricted = restriction == "GOV_REGIONS_ONLY" if restriction else any("_GOV_" in name for name in regions)
    allowed = _GOVERNMENT_REGIONS if restricted else _STANDARD_REGIONS
    for name in regions:
        if name not in allowed:
            problem = f"this project of Atlas for Government cannot use {name}. Choose from: {', '.join(allowed)}."
            raise InputError(DEPLOYMENT_PATH, problem)
