"""Keeps a cluster's own users and roles through a restore."""

from __future__ import annotations

import secrets
from collections.abc import Callable
from functools import partial

from ...._engine.cluster_run import ClusterRun
from ...._model.kubernetes.objects import Objects
from ...._model.steps import Step
from ...._mongodb import contents, logins
from ...._mongodb.server import Server
from ..plan.restore import DropCollection, KeepLogins


def set_logins_aside(run: ClusterRun) -> str:
    """The stem of their copies. It is new, so that no backup holds collections of those names."""
    stem = logins.STEM + secrets.token_hex(4)
    _on_every_primary(run, "set aside the users and roles of", partial(logins.set_aside, stem=stem))
    return stem


def put_logins_back(run: ClusterRun, stem: str) -> None:
    _on_every_primary(run, "put back the users and roles of", partial(logins.put_back, stem=stem))


def drop_copies(run: ClusterRun) -> None:
    def primary(name: str) -> Server:
        return run.servers.primary(run.look(), run.cluster.component(name))

    def plan(_objects: Objects) -> list[Step]:
        return [
            DropCollection(f"drop the copy admin.{name} in {one.service}", "admin", name, component=one.name)
            for one in run.cluster.replsets
            for name in logins.copies(primary(one.name))
        ]

    def perform(step: Step) -> None:
        if isinstance(step, DropCollection):
            contents.drop_collection(primary(step.component), step.database, step.collection, run.timeout)

    run.converge(plan, perform)


def _on_every_primary(run: ClusterRun, text: str, action: Callable[[Server], None]) -> None:
    def perform(step: Step) -> None:
        action(run.servers.primary(run.look(), run.cluster.component(step.component)))

    for component in run.cluster.replsets:
        step = KeepLogins(f"{text} {component.service}", component=component.name)
        run.do(step, partial(perform, step))
