"""What the stages of a plan share."""

from __future__ import annotations

from functools import cached_property

from ..._features.backups.plan.restore import plan_restore_end
from ..._features.volumes.plan.recreation import after
from ..._model.cluster import Cluster
from ..._model.component import WORKLOAD_PARTS, Part
from ..._model.kubernetes.objects import Objects, foresee
from ..._model.plan import Plan
from ..._model.record import read_record
from ..._model.reports import Observed
from ..._model.steps import Step


class Draft:
    """A plan in the making."""

    def __init__(self, cluster: Cluster, observed: Observed, gentle: bool = False) -> None:
        """A `gentle` one leaves out what would disturb clients."""
        self.restore_end = plan_restore_end(observed.objects, read_record(observed.objects, cluster))
        self.objects = foresee(observed.objects, self.restore_end)
        self.cluster, self.observed, self.only, self.plan = cluster, observed, cluster.limits.only, Plan()
        self.record = read_record(self.objects, cluster)
        self.changing = [part for part in WORKLOAD_PARTS if part in self.only]
        self.reads_secrets, self.gentle = not observed.cannot_read_secrets, gentle
        # The components that it leaves short of their goal, and those among them that lack a StatefulSet.
        self.waiting, self.unbuilt = set[str](), set[str]()

    @property
    def rolled(self) -> frozenset[Part]:
        """The parts that will be as the inventory says."""
        return self.only - {self.cluster.component(name).part for name in self.waiting}

    @property
    def shards_wait(self) -> bool:
        return bool(self.unbuilt or (self.waiting and self.cluster.existing.converting))

    def steps_of(self, stage: str) -> list[Step]:
        return self.plan.stages.get(stage, [])

    @cached_property
    def grown(self) -> Objects:
        return after(self.objects, self.steps_of("storage"))
