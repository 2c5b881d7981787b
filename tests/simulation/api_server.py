"""One namespace of a Kubernetes API server: versions, preconditions, patches, apply and finalizers."""

import json
from dataclasses import dataclass
from datetime import UTC, datetime

from simulation.scheduler import EPOCH

_FROZEN_IN_STATEFULSETS = ("selector", "serviceName", "podManagementPolicy", "volumeClaimTemplates")


class Refused(Exception):
    def __init__(self, status, message):
        super().__init__(message)
        self.status = status


@dataclass
class Request:
    method: str
    plural: str
    name: str
    query: dict
    body: object
    media: str

    @property
    def stores(self):
        rehearsed = "dryRun" in self.query or (self.method == "DELETE" and self.body["dryRun"])
        return self.method != "GET" and not rehearsed and not self.plural.startswith("selfsubject")

    def __str__(self):
        return f"{self.method} {self.plural}/{self.name or self.body['metadata']['name']}"


def stamp(now):
    return f"{datetime.fromtimestamp(EPOCH + now, UTC):%Y-%m-%dT%H:%M:%SZ}"


def patched(live, patch):
    """RFC 7386. Neither is changed, so stored objects may share their parts."""
    if not isinstance(patch, dict):
        return patch
    result = dict(live) if isinstance(live, dict) else {}
    for key, value in patch.items():
        if value is None:
            result.pop(key, None)
        else:
            result[key] = patched(result.get(key), value)
    return result


def _dropped(owned, applied):
    """The patch that removes what a manager had set, and no longer does."""
    patch = {}
    for key, value in owned.items():
        if isinstance(value, dict) and (key in ("labels", "annotations") or isinstance(applied.get(key), dict)):
            patch[key] = _dropped(value, applied.get(key, {}))
        elif key not in applied:
            patch[key] = None
    return patch


def is_terminating(item):
    return "deletionTimestamp" in item["metadata"]


def sources_of(pod_spec):
    """The ConfigMaps and Secrets without which such a pod cannot start."""
    for volume in pod_spec.get("volumes", []):
        for key, plural, name in (("configMap", "configmaps", "name"), ("secret", "secrets", "secretName")):
            if key in volume and not volume[key].get("optional"):
                yield plural, volume[key][name]


class ApiServer:
    def __init__(self):
        self.now, self._version, self._kinds, self._owned, self._texts = 0, 0, {}, {}, {}
        self.grows_offline = False  # A file system then grows only when a pod mounts it.
        self.put("namespaces", {"kind": "Namespace", "metadata": {"name": "shop"}, "status": {"phase": "Active"}})
        for name in ("standard", "fast"):
            default = {"storageclass.kubernetes.io/is-default-class": str(name == "standard").lower()}
            metadata = {"name": name, "annotations": default}
            self.put(
                "storageclasses",
                {"kind": "StorageClass", "metadata": metadata, "allowVolumeExpansion": name == "standard"},
            )

    def all(self, plural):
        return self._kinds.setdefault(plural, {})

    def get(self, plural, name):
        return self.all(plural).get(name)

    def put(self, plural, item):
        name = item["metadata"]["name"]
        live = self.get(plural, name)
        if item == live:
            return live
        self._version += 1
        metadata = {"uid": f"uid-{self._version}", "creationTimestamp": stamp(self.now), "namespace": "shop"}
        metadata |= item["metadata"] | {"resourceVersion": str(self._version)}
        if live is None or live.get("spec") != item.get("spec"):
            metadata["generation"] = metadata.get("generation", 0) + 1
        stored = self.all(plural)[name] = item | {"metadata": metadata}
        self._texts.pop((plural, name), None)
        return stored

    def patch(self, plural, name, patch):
        return self.put(plural, patched(self.get(plural, name), patch))

    def terminate(self, plural, name):
        if not is_terminating(self.get(plural, name)):
            self.patch(plural, name, {"metadata": {"deletionTimestamp": stamp(self.now)}})

    def remove(self, plural, name):
        del self.all(plural)[name]
        self._owned.pop((plural, name), None)

    def serve(self, request, before_write):
        """`before_write` is called once it is certain that the request will be carried out."""
        plural, name = request.plural, request.name
        if plural.startswith("selfsubject"):
            return '{"status": {"allowed": true}}'
        if plural == "nodes":
            raise Refused(403, 'User "deploy" cannot get nodes')
        if request.method == "GET" and not name:
            return '{"items": []}' if plural == "events" else self._list(plural, request.query.get("labelSelector", ""))
        live = self.get(plural, name or request.body["metadata"]["name"])
        if request.method == "POST" and live:
            raise Refused(409, "it already exists")
        if request.method != "POST" and not live:
            raise Refused(404, f"{plural} {name} not found")
        if request.method == "GET":
            return self._text(plural, name)
        stated = (
            {}
            if "json-patch" in request.media
            else request.body.get("preconditions") or request.body.get("metadata", {})
        )
        if live and any(stated[key] != live["metadata"][key] for key in stated.keys() & {"uid", "resourceVersion"}):
            raise Refused(409, "the object has been modified")
        item = None if request.method == "DELETE" else self._written(request, live)
        if not request.stores:
            return json.dumps(item or {})
        before_write(request, live, item)
        if item is None:
            self._delete(request)
            return "{}"
        key = (plural, item["metadata"]["name"])
        if "json-patch" not in request.media:
            self._owned[key] = patched({} if "apply" in request.media else self._owned.get(key), request.body)
            for precondition in ("resourceVersion", "uid"):
                self._owned[key].get("metadata", {}).pop(precondition, None)
        self.put(plural, item)
        return self._text(*key)

    def _list(self, plural, selector):
        wanted = {tuple(pair.split("=")) for pair in selector.split(",") if pair}
        names = [
            name for name, item in self.all(plural).items() if wanted <= item["metadata"].get("labels", {}).items()
        ]
        return '{"items": [' + ",".join(self._text(plural, name) for name in sorted(names)) + "]}"

    def _text(self, plural, name):
        if (plural, name) not in self._texts:
            self._texts[plural, name] = json.dumps(self.get(plural, name))
        return self._texts[plural, name]

    def _written(self, request, live):
        if request.method == "POST":
            return patched({}, request.body)
        if "json-patch" in request.media:
            return live | {"spec": live["spec"] | {"template": request.body[0]["value"]}}
        dropped = _dropped(self._owned.get((request.plural, request.name), {}), request.body)
        item = patched(patched(live, dropped) if "apply" in request.media else live, request.body)
        if live.get("immutable") and item.get("data") != live.get("data"):
            raise Refused(422, "data is immutable")
        if request.plural == "persistentvolumeclaims" and item["spec"] != live["spec"]:
            before, after = (int(one["spec"]["resources"]["requests"]["storage"][:-2]) for one in (live, item))
            if after < before or live["spec"]["storageClassName"] != "standard":
                raise Refused(422, "this claim cannot be given that size")
        if request.plural == "statefulsets" and any(
            item["spec"].get(key) != live["spec"].get(key) for key in _FROZEN_IN_STATEFULSETS
        ):
            raise Refused(422, "updates to these fields of a statefulset's spec are forbidden")
        return item

    def _delete(self, request):
        plural, name = request.plural, request.name
        if plural in ("pods", "persistentvolumeclaims") or request.body["propagationPolicy"] == "Orphan":
            self.terminate(plural, name)
        elif not is_terminating(self.get(plural, name)):
            self.remove(plural, name)
