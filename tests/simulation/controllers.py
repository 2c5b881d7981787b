"""The StatefulSet controller, the garbage collector and the volumes' controllers. Each is late by chance."""

import hashlib
import json

from simulation.api_server import is_terminating, patched, stamp

CLAIMS = "persistentvolumeclaims"


def claim_of(pod):
    volumes = pod["spec"].get("volumes", [])
    return next((one["persistentVolumeClaim"]["claimName"] for one in volumes if "persistentVolumeClaim" in one), None)


def has_lost_owner(api, pod):
    owners = pod["metadata"].get("ownerReferences", [])
    return any((api.get("statefulsets", one["name"]) or pod)["metadata"]["uid"] != one["uid"] for one in owners)


def reconcile(api, chance):
    for statefulset in list(api.all("statefulsets").values()):
        if chance.random() < 0.7:
            (_orphan if is_terminating(statefulset) else _keep_pods)(api, statefulset)
    for name, pod in api.all("pods").items():
        if has_lost_owner(api, pod):
            api.terminate("pods", name)
    for name, claim in list(api.all(CLAIMS).items()):
        if chance.random() < 0.4:
            _keep_claim(api, name, claim)


def _pods_of(api, statefulset):
    stem = statefulset["metadata"]["name"]
    return {name: pod for name, pod in api.all("pods").items() if name.rpartition("-")[0] == stem}


def _orphan(api, statefulset):
    for name in _pods_of(api, statefulset):
        api.patch("pods", name, {"metadata": {"ownerReferences": None}})
    api.remove("statefulsets", statefulset["metadata"]["name"])


def _keep_pods(api, statefulset):
    metadata, spec = statefulset["metadata"], statefulset["spec"]
    stem, owners = metadata["name"], [{"kind": "StatefulSet", "name": metadata["name"], "uid": metadata["uid"]}]
    if statefulset.get("status", {}).get("observedGeneration") != metadata["generation"]:
        revision = f"{stem}-{hashlib.sha256(json.dumps(spec['template'], sort_keys=True).encode()).hexdigest()[:8]}"
        data = {"spec": {"template": spec["template"]}}
        api.put("controllerrevisions", {"metadata": {"name": revision}, "data": data})
        status = {"observedGeneration": metadata["generation"], "updateRevision": revision}
        statefulset = api.patch("statefulsets", stem, {"status": status})
    pods, wanted = _pods_of(api, statefulset), [f"{stem}-{ordinal}" for ordinal in range(spec["replicas"])]
    for name, pod in pods.items():
        if "ownerReferences" not in pod["metadata"]:
            api.patch("pods", name, {"metadata": {"ownerReferences": owners}})
        if name not in wanted:
            api.terminate("pods", name)
    for name in wanted:
        if name not in pods or "nodeName" not in pods[name]["spec"]:
            volumes = [_claim_for(api, spec, template, name) for template in spec.get("volumeClaimTemplates", [])]
        if name not in pods:
            labels = {"controller-revision-hash": statefulset["status"]["updateRevision"]}
            own = {"kind": "Pod", "metadata": {"name": name, "labels": labels, "ownerReferences": owners}}
            own |= {"spec": {"volumes": spec["template"]["spec"]["volumes"] + volumes}, "status": {"phase": "Pending"}}
            api.put("pods", patched(spec["template"], own))


def _claim_for(api, spec, template, pod):
    name = f"{template['metadata']['name']}-{pod}"
    if not api.get(CLAIMS, name):
        own = {"kind": "PersistentVolumeClaim", "status": {"phase": "Pending"}}
        own |= {"metadata": {"name": name, "labels": spec["selector"]["matchLabels"]}}
        api.put(CLAIMS, patched(patched({"spec": {"storageClassName": "standard"}}, template), own))
    return {"name": template["metadata"]["name"], "persistentVolumeClaim": {"claimName": name}}


def _keep_claim(api, name, claim):
    if is_terminating(claim):
        if not any(claim_of(pod) == name and "nodeName" in pod["spec"] for pod in api.all("pods").values()):
            api.remove(CLAIMS, name)
    elif claim["status"].get("capacity") != claim["spec"]["resources"]["requests"]:
        if api.grows_offline and claim["status"]["phase"] == "Bound":
            if "conditions" not in claim["status"]:
                pending = {"type": "FileSystemResizePending", "status": "True", "lastTransitionTime": stamp(api.now)}
                api.patch(CLAIMS, name, {"status": {"conditions": [pending]}})
        else:
            _bind(api, claim)


def _bind(api, claim):
    name, asked = claim["metadata"]["name"], claim["spec"]["resources"]["requests"]
    api.patch(CLAIMS, name, {"spec": {"volumeName": name}, "status": {"phase": "Bound", "capacity": asked}})


def mount(api, claim):
    if claim["status"]["phase"] == "Pending":  # No pod runs on one that is not bound.
        _bind(api, claim)
    if "conditions" in claim["status"]:
        grown = {"capacity": claim["spec"]["resources"]["requests"], "conditions": None}
        api.patch(CLAIMS, claim["metadata"]["name"], {"status": grown})
