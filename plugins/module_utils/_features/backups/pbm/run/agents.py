"""Waits for PBM's agents, and says at once why one never will answer."""

from __future__ import annotations

import re
from collections.abc import Collection

from ....._base.errors import Failure
from ....._engine.cluster_run import ClusterRun
from ....._engine.diagnosis import container_log, last_words
from ....._model.kubernetes.pods import situation
from ...manifests.agent import AGENT_CONTAINER
from . import collections
from .settings import home_primary


def await_agents(run: ClusterRun, names: Collection[str]) -> None:
    backup = run.cluster.backup
    missing: list[str] = []

    def obstacle() -> str:
        agents = collections.state(home_primary(run), run.cluster).agents
        missing[:] = [pod for pod in names if agents.get(pod, "silent")]
        for pod in missing:
            if re.search("OutOfDiskSpace|available disk space", container_log(run.kube, pod, AGENT_CONTAINER)):
                raise Failure(
                    f"The agent of {pod} cannot start, because MongoDB builds PBM's indexes only with 500 MB free. "
                    f"Raise storage.size, and deploy.\n{explain(pod)}"
                )
        for pod in names if backup and (backup.hook.script or backup.hook.reference) else ():
            log = container_log(run.kube, pod, AGENT_CONTAINER)
            verdicts = re.findall(r"^(?:The hook|Every line of) .*", log, re.M)
            if len(verdicts) > 1 and verdicts[-1] != "The hook has finished.":
                raise Failure(f"The backup hook keeps failing in {pod}.\n{explain(pod)}")
        return "; ".join(f"the agent of {pod}: {agents.get(pod, 'not heard from')}" for pod in missing)

    def explain(pod: str) -> str:
        lines = last_words(container_log(run.kube, pod, AGENT_CONTAINER)) or [situation(run.kube.get("Pod", pod))]
        advice = "The members are not affected. Mend the cause and run again."
        return "\n".join([f"Output of container {AGENT_CONTAINER}:", *(f"  {line}" for line in lines), advice])

    run.wait(obstacle, "the backup agents", lambda: explain(missing[0]) if missing else "")
