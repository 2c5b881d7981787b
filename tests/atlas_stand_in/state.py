"""What Atlas keeps, and the rules by which it changes. It shares no code with the collection."""

from __future__ import annotations

import copy
import secrets
from dataclasses import dataclass, field
from typing import Any

Json = dict[str, Any]

KINDS = ("electableSpecs", "readOnlySpecs", "analyticsSpecs")


class Refused(Exception):
    def __init__(self, status: int, code: str, detail: str = "") -> None:
        self.status, self.body = status, {"error": status, "errorCode": code, "detail": detail or None}


def require(holds: object, detail: str) -> None:
    if not holds:
        raise Refused(400, "INVALID_ATTRIBUTE", detail)


def new_id() -> str:
    return secrets.token_hex(12)


def _number(size: str) -> int:
    return int(size[1:].partition("_")[0])


@dataclass
class Cluster:
    described: Json
    flex: bool
    # Time passes as the cluster is looked at, so that no test depends on the machine's speed.
    looks_left: int = 0
    recently_resumed: bool = False
    process_args: Json = field(default_factory=lambda: {"javascriptEnabled": True, "oplogSizeMB": None})
    schedule: Json = field(default_factory=dict)
    global_writes: Json = field(default_factory=lambda: {"customZoneMapping": {}, "managedNamespaces": []})

    @classmethod
    def create(cls, body: Json, flex: bool) -> Cluster:
        described = {"id": new_id(), "name": body["name"], "stateName": "CREATING", "mongoDBVersion": "8.0.4"}
        described |= {"terminationProtectionEnabled": False, "tags": [], "connectionStrings": {}}
        if flex:
            settings = body["providerSettings"] | {"providerName": "FLEX", "diskSizeGB": 5.0}
            return cls(described | body | {"providerSettings": settings, "clusterType": "REPLICASET"}, flex)
        require("clusterType" in body and body.get("replicationSpecs"), "A cluster needs a type and a layout.")
        require(not body.get("paused"), "A cluster cannot start paused.")
        described |= {"paused": False, "backupEnabled": False, "pitEnabled": False, "mongoDBMajorVersion": "8.0"}
        cluster = cls(described | {"biConnector": {"enabled": False, "readPreference": "secondary"}}, flex)
        daily = {"frequencyType": "daily", "frequencyInterval": 1, "retentionUnit": "days", "retentionValue": 7}
        cluster.schedule = {"referenceHourOfDay": 17, "restoreWindowDays": 7, "copySettings": []}
        cluster.schedule["policies"] = [{"id": new_id(), "policyItems": [daily | {"id": new_id()}]}]
        cluster.store(body)
        return cluster

    @property
    def regions(self) -> list[Json]:
        return [region for shard in self.described.get("replicationSpecs", []) for region in shard["regionConfigs"]]

    @property
    def dedicated(self) -> bool:
        return any(region["providerName"] != "TENANT" for region in self.regions)

    @property
    def zones(self) -> Json:
        return {shard["zoneName"]: shard["zoneId"] for shard in self.described.get("replicationSpecs", [])}

    def settle(self) -> None:
        host = f"{self.described['name'].lower()}.stand-in.invalid"
        self.described["stateName"] = "IDLE"
        self.described["connectionStrings"] |= {
            "standard": f"mongodb://00.{host}:27017,01.{host}:27017/?ssl=true&authSource=admin",
            "standardSrv": f"mongodb+srv://{host}",
        }

    def autoscale(self, size: str, disk: float) -> None:
        for region in self.regions:
            for kind in KINDS:
                region[kind] |= {"instanceSize": size, "diskSizeGB": disk, "diskIOPS": 3000 + int(disk)}

    def require_editable(self) -> None:
        if self.described.get("paused"):
            raise Refused(409, "CANNOT_UPDATE_PAUSED_CLUSTER")
        # Atlas would queue the edit. The collection promises to wait, so here that is an error.
        require(self.described["stateName"] == "IDLE", "The cluster is busy.")

    def update(self, body: Json) -> None:
        require(self.dedicated or body.keys() <= {"tags", "terminationProtectionEnabled"}, "Not on this tier.")
        if "paused" not in body:
            self.require_editable()
        elif len(body) > 1:
            raise Refused(409, "CANNOT_UPDATE_AND_PAUSE_CLUSTER")
        elif body["paused"] and self.recently_resumed:
            raise Refused(400, "CANNOT_PAUSE_RECENTLY_RESUMED_CLUSTER")
        else:
            require(self.described["stateName"] == "IDLE", "The cluster is busy.")
        self.store(body)

    def store(self, body: Json) -> None:
        body = copy.deepcopy(body)
        keys = [tag["key"] for tag in body.get("tags", [])]
        require(len(set(keys)) == len(keys) <= 50, "Tags are unique, and 50 at most.")
        if "replicationSpecs" in body:
            known, zones = {shard["id"] for shard in self.described.get("replicationSpecs", [])}, self.zones
            named = [shard["id"] for shard in body["replicationSpecs"] if "id" in shard]
            require(set(named) <= known and len(set(named)) == len(named), "A shard's ID is unknown or repeated.")
            for shard in body["replicationSpecs"]:
                _complete_shard(shard)
                shard["zoneId"] = zones.setdefault(shard.setdefault("zoneName", "Zone 1"), new_id())
        if "biConnector" in body:
            connector = body["biConnector"] = self.described["biConnector"] | body["biConnector"]
            connector["readPreference"] = connector["readPreference"].lower()
        if "mongoDBMajorVersion" in body:
            body["mongoDBVersion"] = f"{body['mongoDBMajorVersion']}.4"
        after = self.described | body
        require(after["clusterType"] != "REPLICASET" or len(after.get("replicationSpecs", [])) <= 1, "Not sharded.")
        self.described = after

    def update_schedule(self, body: Json) -> None:
        (policy,) = body["policies"]
        require(policy.get("id") == self.schedule["policies"][0]["id"], "The policy's ID is wrong.")
        require(all(item["zoneId"] in self.zones.values() for item in body.get("copySettings", [])), "No such zone.")
        items = [{"id": new_id()} | item for item in reversed(policy["policyItems"])]
        self.schedule |= {key: value for key, value in body.items() if key != "updateSnapshots"}
        self.schedule["policies"] = [policy | {"policyItems": items}]


def _complete_shard(shard: Json) -> None:
    shard.setdefault("id", new_id())
    regions = shard["regionConfigs"]
    if regions[0]["providerName"] == "TENANT":
        require(regions[0]["electableSpecs"] == {"instanceSize": "M0"}, "Only M0 is left of the shared tiers.")
        regions[0]["electableSpecs"] |= {"effectiveInstanceSize": "M0", "diskSizeGB": 0.5}
        return
    voting = [region for region in regions if region.get("electableSpecs", {}).get("nodeCount")]
    require([region["priority"] for region in voting] == list(range(7, 7 - len(voting), -1)), "Priorities fall from 7.")
    require(sum(region["electableSpecs"]["nodeCount"] for region in voting) in (3, 5, 7), "3, 5 or 7 nodes vote.")
    base = voting[0]["electableSpecs"]
    size, disk = base["instanceSize"], float(base.get("diskSizeGB", 10))
    for region in regions:
        scaling = region["autoScaling"] = {"diskGB": {"enabled": False}} | region.get("autoScaling", {})
        compute = scaling["compute"] = {"enabled": False, "scaleDownEnabled": False} | scaling.get("compute", {})
        require(compute["enabled"] == ("maxInstanceSize" in compute), "A maximum goes with compute autoscaling.")
        low, high = (_number(compute.get(end, size)) for end in ("minInstanceSize", "maxInstanceSize"))
        require(low <= _number(size) <= high, "The size is outside autoscaling's range.")
        require(scaling == regions[0]["autoScaling"], "Autoscaling differs between regions.")
        for kind in KINDS:
            nodes = region.setdefault(kind, {"nodeCount": 0, "instanceSize": size})
            require(kind == "analyticsSpecs" or nodes["instanceSize"] == size, "Sizes differ within a shard.")
            require(nodes.setdefault("diskSizeGB", disk) == disk, "Disk sizes differ within a shard.")
            if region["providerName"] == "AWS" and nodes.setdefault("ebsVolumeType", "STANDARD") == "STANDARD":
                require(nodes.setdefault("diskIOPS", 3000 + int(disk)) == 3000 + int(disk), "IOPS follow the disk.")
            require(region["providerName"] == "AWS" or "ebsVolumeType" not in nodes, "EBS is AWS's.")
