"""One deployment in one Atlas project: where its parts are, and how to read and write them."""

from __future__ import annotations

from dataclasses import replace
from urllib.parse import quote

from .._base.data import Json, dig
from .._base.errors import Failure, InputError, Refusal, Transient
from .calls import Call, Part
from .client import Atlas, AtlasError
from .model import Deployment, Observed, Tier, regions_of

_CURRENT, _FLEX = "2024-08-05", "2024-11-13"
_PARTS = {
    Part.CLUSTER: ("clusters/{}", _CURRENT),
    Part.FLEX: ("flexClusters/{}", _FLEX),
    Part.STATUS: ("clusters/{}/status", "2023-01-01"),
    Part.PROCESS_ARGS: ("clusters/{}/processArgs", _CURRENT),
    Part.BACKUP: ("clusters/{}/backup/schedule", _CURRENT),
    Part.GLOBAL_WRITES: ("clusters/{}/globalWrites", _CURRENT),
    Part.ZONE_MAPPING: ("clusters/{}/globalWrites/customZoneMapping", _CURRENT),
    Part.MANAGED_NAMESPACES: ("clusters/{}/globalWrites/managedNamespaces", _CURRENT),
}
_CLUSTER_VERSIONS = {"POST": "2024-10-23", "PATCH": "2024-10-23", "DELETE": "2023-02-01"}
_NOT_FOUND = "CLUSTER_NOT_FOUND"
_OTHER_API = ("CANNOT_USE_FLEX_CLUSTER_IN_CLUSTER_API", "CANNOT_USE_NON_FLEX_CLUSTER_IN_FLEX_API")
# Somebody else, or an earlier try of ours, got there first.
_RACES = ("DUPLICATE_CLUSTER_NAME", "CLUSTER_ALREADY_REQUESTED_DELETION", _NOT_FOUND)


class Project:
    def __init__(self, atlas: Atlas, spec: Deployment, has_flex: bool) -> None:
        self._atlas, self._spec = atlas, spec
        self._apis = [Part.CLUSTER, Part.FLEX] if has_flex else [Part.CLUSTER]
        group = {"id": spec.project_id} if spec.project is None else self._by_name(spec.project)
        self.id: str = str(group["id"])
        self.region_restriction: str | None = group.get("regionUsageRestrictions")

    def _by_name(self, name: str) -> Json:
        try:
            return self._atlas.call("GET", f"groups/byName/{quote(name, safe='')}", "2023-01-01")
        except AtlasError as error:
            if error.code in ("GROUP_NAME_NOT_FOUND", "GROUP_NOT_FOUND"):
                raise InputError("mongodb_atlas_project", f"these credentials see no project '{name}'.") from error
            raise

    def _path(self, part: Part, name: str) -> str:
        return f"groups/{self.id}/{_PARTS[part][0].format(name)}".rstrip("/")

    def _get(self, part: Part) -> Json:
        return self._atlas.call("GET", self._path(part, self._spec.name), _PARTS[part][1])

    def _cluster(self) -> Json | None:
        """None only where Atlas says, in so many words, that this cluster is not there."""
        for part in self._apis:
            try:
                found = self._get(part)
            except AtlasError as error:
                if error.code == _NOT_FOUND:
                    return None
                if error.code not in _OTHER_API:
                    raise
                continue
            if "stateName" not in found:
                raise Failure(f"What came back for {self._spec.name} is no cluster. Check mongodb_atlas_base_url.")
            # An M2 or M5 that Atlas has migrated may still be described in the old way.
            if all(dig(region, "electableSpecs", "effectiveInstanceSize") != "FLEX" for region in regions_of(found)):
                self._apis.sort(key=lambda api: api is not part)
                return found
        raise Transient(f"Atlas's cluster and Flex APIs each refer {self._spec.name} to the other.")

    def glance(self) -> Observed:
        """Enough to tell whether Atlas is still at work."""
        seen = Observed(self._cluster())
        if seen.tier is Tier.DEDICATED and not seen.busy and not seen.paused:
            return replace(seen, applying=self._get(Part.STATUS).get("changeStatus") == "PENDING")
        return seen

    def observe(self) -> Observed:
        seen, spec = self.glance(), self._spec
        if seen.cluster is None or seen.tier is not Tier.DEDICATED or seen.state in ("CREATING", "DELETING"):
            return seen
        geo = seen.cluster["clusterType"] == "GEOSHARDED" and (spec.zone_mapping, spec.managed_namespaces) != (
            None,
            None,
        )
        return replace(
            seen,
            process_args=self._get(Part.PROCESS_ARGS) if spec.process_args else {},
            backup=self._get(Part.BACKUP) if spec.backup and seen.cluster.get("backupEnabled") else {},
            global_writes=self._get(Part.GLOBAL_WRITES) if geo else {},
        )

    def confirm_absence(self) -> None:
        """A slip in the capitals would otherwise buy a second cluster, or pass for a deletion."""
        name = self._spec.name
        for part in self._apis:
            for item in self._atlas.pages(self._path(part, ""), _PARTS[part][1]):
                other = item["name"]
                if other == name and item.get("stateName") != "DELETING":
                    raise Failure(f"Atlas lists {name}, but did not find it by name. It is safe to run again.")
                if other != name and other.lower() == name.lower():
                    raise Refusal(f"The project has no deployment {name}, but has {other}. Set mongodb_name to that.")

    def write(self, step: Call) -> None:
        creates = step.method == "POST" and step.part in (Part.CLUSTER, Part.FLEX)
        version = _CLUSTER_VERSIONS[step.method] if step.part is Part.CLUSTER else _PARTS[step.part][1]
        path = self._path(step.part, "" if creates else self._spec.name)
        try:
            self._atlas.call(step.method, path, version, step.body, step.query)
        except AtlasError as error:
            raise (Transient if error.code in _RACES else Failure)(f"Cannot {step.text}. {error}") from error
