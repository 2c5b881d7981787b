"""The init container that keeps members which a recovery gave up from coming back with their old config."""

from __future__ import annotations

from ...._base.data import Json, without_nulls
from ...._model.spec import CLAIM_TEMPLATE
from . import scripts

_NAME = "fence"


# An init container, given a token and the names of pods. Each of them starts once more with no data.
FENCE = r"""set -eu
shopt -s nullglob
# The mark lies apart from the old data, which people will delete.
aside=/data/db/.fenced-$1 mark=/data/db/.recovered-$1
[[ " ${*:2} " == *" $POD_NAME "* && ! -e $mark ]] || exit 0
mkdir -p "$aside"
for file in /data/db/*; do
  [[ $file == */lost+found ]] || mv "$file" "$aside"
done
sync /data/db "$aside"
touch "$mark"
sync /data/db
"""


def fenced_pods(fence: str) -> list[str]:
    return fence.split()[1:]  # After the token.


def fenced(spec: Json, fence: str, statefulset: str) -> Json:
    """A pod spec in which members that a recovery left behind cannot come back with their old config."""
    others = [item for item in spec.get("initContainers") or [] if (item.get("command") or [])[3:4] != [_NAME]]
    if any(pod.rpartition("-")[0] == statefulset for pod in fenced_pods(fence)):
        return spec | {"initContainers": [_fence_container(fence, spec["containers"][0]), *others]}
    return spec | {"initContainers": others} if spec.get("initContainers") else spec


def _fence_container(fence: str, server: Json) -> Json:
    shared = {key: server.get(key) for key in ("image", "imagePullPolicy", "resources", "securityContext")}
    return {
        "name": _NAME,
        "command": ["bash", "-c", FENCE, _NAME, *fence.split()],
        "env": [{"name": "POD_NAME", "valueFrom": {"fieldRef": {"fieldPath": "metadata.name"}}}],
        "volumeMounts": [{"name": CLAIM_TEMPLATE, "mountPath": scripts.DATA_DIR}],
        **without_nulls(shared),
    }
