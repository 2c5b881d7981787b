"""The phase of an adoption, as the record holds it."""

from __future__ import annotations

from dataclasses import replace

from ...._engine.cluster_run import ClusterRun
from ...._model.kubernetes.objects import Objects
from ...._model.steps import Step
from ...._model.unfinished import Adoption, AdoptionPhase


def phase_of(run: ClusterRun, objects: Objects | None = None) -> AdoptionPhase | None:
    return found.phase if (found := run.record(objects).find(Adoption)) else None


def entering(run: ClusterRun, objects: Objects, phase: AdoptionPhase, text: str) -> list[Step]:
    record = run.record(objects)
    return record.enter(text, replace(found, phase=phase)) if (found := record.find(Adoption)) else []
