"""Reads another site's namespace, with that host's own credentials."""

from __future__ import annotations

from ...._base.errors import Failure, InputError
from ...._kubernetes.access import resolve
from ...._kubernetes.client import Kube
from ...._kubernetes.snapshot import Snapshot
from ...._model.cluster import Cluster
from ...._model.kubernetes.objects import Objects
from ...._model.sites import Holdings, Site
from ..plan.sharing import holdings_of, sources


def look_at(site: Site) -> Objects:
    return Snapshot(Kube(resolve(site.connection), site.namespace), site.name)


def read_holdings(objects: Objects, cluster: Cluster) -> Holdings | None:
    """Those of the site that was last the first, or else of one that cannot be read. An absent one comes last."""
    present = [site.host for site in cluster.other_sites]

    def weight(held: Holdings) -> tuple[int, ...]:
        usable = bool(held.set_ids) and held.site in present
        return usable, held.term, usable and not held.follows, len(held.set_ids), bool(held.problem)

    return max((_read(cluster, site) for site in sources(objects, cluster)), key=weight, default=None)


def _read(cluster: Cluster, site: Site) -> Holdings:
    try:
        return holdings_of(look_at(site), cluster, site)
    except InputError:
        raise
    except Failure as failure:
        return Holdings(site.host, problem=str(failure))
