"""What a CSI driver and its sidecars would do: make, grow and delete volumes."""

import math
import os
import shutil
import string
from datetime import UTC, datetime
from decimal import Decimal

from lab import paths
from lab.api import Api, Object
from lab.loops import LoopDevice
from lab.shell import run

PROVISIONER = "lab.invalid/loop"
SHARED = "shared"
RESIZE_ANNOTATION = "lab.invalid/resize"
NUDGE_ANNOTATION = "lab.invalid/resized"
CLASSES = "/apis/storage.k8s.io/v1/storageclasses"
VOLUMES = "/api/v1/persistentvolumes"
MIB, GIB = 1 << 20, 1 << 30
SMALLEST_XFS = 300 * MIB
UNITS = {
    "": Decimal(1),
    "m": Decimal("0.001"),
    **{prefix: Decimal(1000**power) for power, prefix in enumerate("kMGTPE", 1)},
    **{f"{prefix}i": Decimal(1024**power) for power, prefix in enumerate("KMGTPE", 1)},
}


class Storage:
    """Each `reconcile_` method reads afresh and can be repeated, though not twice at once for one object."""

    def __init__(self, api: Api) -> None:
        self._api = api
        self._devices: dict[str, LoopDevice] = {}
        # By volume: the pods that have to go before it grows offline.
        self._blocking_pods: dict[str, set[str]] = {}

    def create_classes(self) -> None:
        self._api.send("POST", CLASSES, {"metadata": {"name": SHARED}, "provisioner": PROVISIONER})
        # The default class comes last: the lab is ready once that one exists.
        for name, growth in (("fixed", "none"), ("offline", "offline"), ("standard", "online")):
            default = {"storageclass.kubernetes.io/is-default-class": "true"} if name == "standard" else {}
            storage_class = {
                "metadata": {"name": name, "annotations": default},
                "provisioner": PROVISIONER,
                "parameters": {"growth": growth},
                "allowVolumeExpansion": growth != "none",
                "volumeBindingMode": "WaitForFirstConsumer",
            }
            self._api.send("POST", CLASSES, storage_class)

    def reconcile_claim(self, namespace: str, name: str) -> None:
        claim = self._api.get(f"/api/v1/namespaces/{namespace}/persistentvolumeclaims/{name}")
        if not claim or "deletionTimestamp" in claim["metadata"]:
            return
        if "volumeName" not in claim["spec"]:
            if _annotation(claim, "volume.kubernetes.io/storage-provisioner") == PROVISIONER:
                self._provision(claim)
        elif (
            claim["spec"]["volumeName"] in self._devices
            and claim["status"]["phase"] == "Bound"
            and _size(claim["spec"]["resources"]["requests"]) > _size(claim["status"]["capacity"])
        ):
            self._resize(claim)

    def reconcile_volume(self, name: str) -> None:
        if name not in self._devices and not (paths.SHARES / name).exists():
            return
        volume = self._api.get(f"{VOLUMES}/{name}")
        if not volume and name in self._devices:
            self._blocking_pods.pop(name, None)
            self._devices.pop(name).discard()
        elif not volume:
            shutil.rmtree(paths.SHARES / name)
        elif (
            volume["status"]["phase"] == "Released"
            and volume["spec"]["persistentVolumeReclaimPolicy"] == "Delete"
            and "deletionTimestamp" not in volume["metadata"]
        ):
            self._api.send("DELETE", f"{VOLUMES}/{name}")

    def _provision(self, claim: Object) -> None:
        name, spec = f"pvc-{claim['metadata']['uid']}", claim["spec"]
        if self._api.get(f"{VOLUMES}/{name}"):
            return
        storage_class = self._api.send("GET", f"{CLASSES}/{spec['storageClassName']}")
        if spec["storageClassName"] == SHARED:
            source = _share(name)
        elif "ReadWriteMany" in spec["accessModes"]:
            cause = "rpc error: code = InvalidArgument desc = a disk is attached to one node at a time"
            message = f'failed to provision volume with StorageClass "{spec["storageClassName"]}": {cause}'
            self._event(claim, "Warning", "ProvisioningFailed", message)
            return
        elif node := _annotation(claim, "volume.kubernetes.io/selected-node"):
            source = self._disk(name, _size(spec["resources"]["requests"]), node)
        else:
            return
        volume = {
            "metadata": {"name": name, "annotations": {"pv.kubernetes.io/provisioned-by": PROVISIONER}},
            "spec": {
                "accessModes": spec["accessModes"],
                "capacity": {"storage": spec["resources"]["requests"]["storage"]},
                "claimRef": _reference(claim),
                "persistentVolumeReclaimPolicy": storage_class["reclaimPolicy"],
                "storageClassName": spec["storageClassName"],
                "volumeMode": spec["volumeMode"],
                **source,
            },
        }
        self._api.send("POST", VOLUMES, volume)

    def _disk(self, name: str, size: int, node: str) -> Object:
        if name not in self._devices:
            backing = paths.VOLUMES / name
            backing.touch()
            os.truncate(backing, max(_whole_mib(size), SMALLEST_XFS))
            run("mkfs.xfs", "-q", "-f", backing)
            self._devices[name] = LoopDevice(backing)
        this_node = {"key": "kubernetes.io/hostname", "operator": "In", "values": [node]}
        return {
            "local": {"path": str(self._devices[name].path), "fsType": "xfs"},
            "nodeAffinity": {"required": {"nodeSelectorTerms": [{"matchExpressions": [this_node]}]}},
        }

    def _resize(self, claim: Object) -> None:
        """Grow the device. The kubelet then grows the file system and sets the claim's capacity."""
        name = claim["spec"]["volumeName"]
        volume = self._api.send("GET", f"{VOLUMES}/{name}")
        if _size(volume["spec"]["capacity"]) > _size(claim["status"]["capacity"]):
            self._nudge_pods(claim, volume)  # The kubelet has yet to finish the last growth.
            return
        capacity = {"storage": claim["spec"]["resources"]["requests"]["storage"]}
        behaviour = _annotation(claim, RESIZE_ANNOTATION)
        if behaviour == "fail":
            self._refuse(claim, capacity)
            return
        if behaviour == "round-up":
            capacity = {"storage": f"{math.ceil(_size(capacity) / GIB)}Gi"}

        storage_class = self._api.get(f"{CLASSES}/{claim['spec']['storageClassName']}")
        offline = storage_class.get("parameters", {}).get("growth") == "offline"
        users = {pod["metadata"]["uid"] for pod in self._pods_using(claim)} if offline else set()
        blocking = self._blocking_pods.setdefault(name, users) & users
        message = "Waiting for user to (re-)start a pod to finish file system resize of volume on node."
        if self._report(claim, capacity, "NodeResizePending", {"FileSystemResizePending": message}):
            self._event(claim, "Normal", "FileSystemResizeRequired", "Require file system resize of volume on node")
        if blocking:
            return

        self._devices[name].grow(_whole_mib(_size(capacity)))
        volume = self._api.send("PATCH", f"{VOLUMES}/{name}", {"spec": {"capacity": capacity}})
        del self._blocking_pods[name]
        self._nudge_pods(claim, volume)

    def _refuse(self, claim: Object, capacity: Object) -> None:
        name = claim["spec"]["volumeName"]
        self._blocking_pods.pop(name, None)
        cause = f"rpc error: code = OutOfRange desc = the claim is annotated {RESIZE_ANNOTATION}: fail"
        conditions = {"Resizing": "", "ControllerResizeError": f"failed to expand pvc with {cause}"}
        if self._report(claim, capacity, "ControllerResizeInfeasible", conditions):
            message = f'resize volume "{name}" by resizer "{PROVISIONER}" failed: {cause}'
            self._event(claim, "Warning", "VolumeResizeFailed", message)

    def _report(self, claim: Object, capacity: Object, stage: str, conditions: dict[str, str]) -> bool:
        """Put the stage of a resize in the claim's status. False if it was there already."""
        metadata = claim["metadata"]
        status: Object = {
            "allocatedResources": capacity,  # The kubelet copies this into `capacity`.
            "allocatedResourceStatuses": {"storage": stage},
        }
        same_stage = claim["status"].get("allocatedResourceStatuses") == {"storage": stage}
        if same_stage and _size(claim["status"]["allocatedResources"]) == _size(capacity):
            return False
        # As external-resizer does, it keeps the error of an attempt that a later one has made good.
        kept = [item for item in claim["status"].get("conditions", []) if item["type"] not in conditions]
        status["conditions"] = kept + [
            {"type": kind, "status": "True", "message": message, "lastTransitionTime": _now()}
            for kind, message in conditions.items()
        ]
        self._api.send(
            "PATCH",
            f"/api/v1/namespaces/{metadata['namespace']}/persistentvolumeclaims/{metadata['name']}/status",
            {"metadata": {"resourceVersion": metadata["resourceVersion"]}, "status": status},
        )
        return True

    def _nudge_pods(self, claim: Object, volume: Object) -> None:
        # The kubelet looks at a volume's size when it syncs the pod: each minute, or on a change.
        mark = f"{volume['metadata']['name']}={volume['spec']['capacity']['storage']}"
        key = f"{NUDGE_ANNOTATION}-{volume['metadata']['uid'][:8]}"
        for pod in self._pods_using(claim):
            if _annotation(pod, key) != mark:
                path = f"/api/v1/namespaces/{pod['metadata']['namespace']}/pods/{pod['metadata']['name']}"
                self._api.send("PATCH", path, {"metadata": {"annotations": {key: mark}}})

    def _pods_using(self, claim: Object) -> list[Object]:
        pods = self._api.send("GET", f"/api/v1/namespaces/{claim['metadata']['namespace']}/pods")["items"]
        return [
            pod
            for pod in pods
            if claim["metadata"]["name"] in claims_of(pod)
            and "nodeName" in pod["spec"]
            and pod["status"]["phase"] not in ("Succeeded", "Failed")
        ]

    def _event(self, claim: Object, kind: str, reason: str, message: str) -> None:
        event = {
            "metadata": {"generateName": f"{claim['metadata']['name']}."},
            "involvedObject": _reference(claim),
            "type": kind,
            "reason": reason,
            "message": message,
            "source": {"component": PROVISIONER},
            "count": 1,
            "firstTimestamp": _now(),
            "lastTimestamp": _now(),
        }
        self._api.send("POST", f"/api/v1/namespaces/{claim['metadata']['namespace']}/events", event)


def _share(name: str) -> Object:
    """As on an NFS server: a folder that all may write to, with no limit and no change of its group."""
    (paths.SHARES / name).mkdir(exist_ok=True)
    (paths.SHARES / name).chmod(0o777)
    return {"hostPath": {"path": str(paths.NODE_SHARES / name), "type": "Directory"}}


def claims_of(pod: Object) -> list[str]:
    sources = (volume.get("persistentVolumeClaim") for volume in pod["spec"].get("volumes", []))
    return [source["claimName"] for source in sources if source]


def _reference(claim: Object) -> Object:
    identity = {field: claim["metadata"][field] for field in ("namespace", "name", "uid")}
    return {"apiVersion": "v1", "kind": "PersistentVolumeClaim", **identity}


def _annotation(owner: Object, key: str) -> str:
    return str(owner["metadata"].get("annotations", {}).get(key, ""))


def _size(resources: Object) -> int:
    number = resources["storage"].rstrip(string.ascii_letters)
    return math.ceil(Decimal(number) * UNITS[resources["storage"].removeprefix(number)])


def _whole_mib(size: int) -> int:
    return math.ceil(size / MIB) * MIB


def _now() -> str:
    return datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%SZ")
