"""Atlas's routes, over the clusters of one project."""

from __future__ import annotations

import re

from .state import Cluster, Json, Refused, new_id, require

PREFIX = "/api/atlas/v2/groups"


class Api:
    def __init__(self, looks: int) -> None:
        self.project = {"id": new_id(), "name": "Shop", "orgId": new_id(), "created": "2030-01-01T00:00:00Z"}
        self.clusters: dict[str, Cluster] = {}
        # For how many looks a change lasts, and for how many of its status a cluster then seems IDLE too early.
        self.looks, self.pending = looks, 0
        self.page_size = 500
        # The deleted clusters whose backups were kept.
        self.retained: list[str] = []

    def handle(self, method: str, path: str, query: Json, body: Json) -> tuple[int, Json | None]:
        if path.startswith(f"{PREFIX}/byName/"):
            if path.rpartition("/")[2] != self.project["name"]:
                raise Refused(404, "GROUP_NAME_NOT_FOUND")
            return 200, self.project | {"clusterCount": len(self.clusters)}
        match = re.fullmatch(rf"{PREFIX}/(\w+)/(clusters|flexClusters)(?:/([^/]+)/?(.*))?", path)
        if match is None:
            raise Refused(404, "RESOURCE_NOT_FOUND")
        group, flex, name, part = match[1], match[2] == "flexClusters", match[3], match[4]
        if group != self.project["id"]:
            raise Refused(404, "GROUP_NOT_FOUND", f"No group {group}.")
        if name is None:
            return (200, self._page(flex, query)) if method == "GET" else (201, self._create(body, flex))
        cluster = self.clusters.get(name)
        if cluster and method == "GET" and not part and cluster.flex == flex:
            cluster = self._look_at(cluster)
        if cluster is None:
            raise Refused(404, "CLUSTER_NOT_FOUND", f"No cluster {name}.")
        if cluster.flex != flex:
            code = "CANNOT_USE_NON_FLEX_CLUSTER_IN_FLEX_API" if flex else "CANNOT_USE_FLEX_CLUSTER_IN_CLUSTER_API"
            raise Refused(400, code)
        if part:
            return 200, self._part(cluster, method, part, query, body)
        if method == "DELETE":
            if cluster.described["terminationProtectionEnabled"]:
                raise Refused(400, "CANNOT_TERMINATE_CLUSTER_WHEN_TERMINATION_PROTECTION_ENABLED")
            if cluster.described["stateName"] == "DELETING":
                raise Refused(400, "CLUSTER_ALREADY_REQUESTED_DELETION")
            if query.get("retainBackups") == "true":
                self.retained.append(name)
            self._begin(cluster, "DELETING")
            return 204 if flex else 202, None
        if method == "PATCH":
            cluster.update(body)
            self._begin(cluster, "UPDATING")
        return 200, cluster.described

    def _begin(self, cluster: Cluster, state: str) -> None:
        cluster.described["stateName"], cluster.looks_left = state, self.looks

    def _look_at(self, cluster: Cluster) -> Cluster | None:
        if cluster.looks_left:
            cluster.looks_left -= 1
        elif cluster.described["stateName"] == "DELETING":
            del self.clusters[cluster.described["name"]]
            return None
        else:
            cluster.settle()
        return cluster

    def _page(self, flex: bool, query: Json) -> Json:
        found = [cluster.described for cluster in self.clusters.values() if cluster.flex == flex]
        size, number = min(int(query.get("itemsPerPage", 100)), self.page_size), int(query.get("pageNum", 1))
        links = [{"rel": "next", "href": f"?pageNum={number + 1}"}] if number * size < len(found) else []
        return {"results": found[(number - 1) * size : number * size], "links": links, "totalCount": len(found)}

    def _create(self, body: Json, flex: bool) -> Json:
        if body["name"] in self.clusters:
            raise Refused(400, "DUPLICATE_CLUSTER_NAME")
        cluster = self.clusters[body["name"]] = Cluster.create(body, flex)
        self._begin(cluster, "CREATING")
        return cluster.described

    def _part(self, cluster: Cluster, method: str, part: str, query: Json, body: Json) -> Json:
        require(cluster.dedicated, "Not on this tier.")
        if method != "GET":
            cluster.require_editable()
        if part == "status":
            pending, self.pending = self.pending, max(self.pending - 1, 0)
            return {"changeStatus": "PENDING" if pending else "APPLIED"}
        if part == "processArgs":
            if method == "PATCH":
                cluster.process_args |= body
                self._begin(cluster, "UPDATING")
            return cluster.process_args
        if part == "backup/schedule":
            require(cluster.described["backupEnabled"], "Backups are off.")
            if method == "PATCH":
                cluster.update_schedule(body)
            return cluster.schedule
        require(cluster.described["clusterType"] == "GEOSHARDED", "Not a global cluster.")
        mapping, managed = cluster.global_writes["customZoneMapping"], cluster.global_writes["managedNamespaces"]
        match method, part.rpartition("/")[2]:
            case "POST", "customZoneMapping":
                mapping |= {item["location"]: cluster.zones[item["zone"]] for item in body["customZoneMappings"]}
            case "DELETE", "customZoneMapping":
                mapping.clear()
            case "POST", "managedNamespaces":
                managed.append({"isCustomShardKeyHashed": False, "isShardKeyUnique": False} | body)
            case "DELETE", "managedNamespaces":
                managed[:] = [item for item in managed if not query.items() <= item.items()]
        return cluster.global_writes
