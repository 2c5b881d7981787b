"""Every inventory that we show is one that a run accepts."""

import re

import pytest

from plugins.module_utils._base.data import without_nulls
from plugins.module_utils._cluster.spec.cluster import parse_cluster
from plugins.plugin_utils._inventory import Inventory
from unit.examples import FRAGMENTS, INVENTORIES, clusters


def among(hosts):
    everyone = {host["inventory_hostname"]: host for host in hosts}
    return [host | {"hostvars": everyone} for host in everyone.values()]


def hosts_of(fragment):
    sites = [one["host"] if isinstance(one, dict) else one for one in fragment.get("mongodb_sites", [])]
    own = [{"inventory_hostname": site, "mongodb_namespace": site} for site in sites]
    return [host | fragment for host in own or [{"inventory_hostname": "db"}]]


HOSTS = [
    *((name, host) for name, inventory in INVENTORIES for host in among(clusters(inventory))),
    *((name, host) for name, fragment in FRAGMENTS for host in among(hosts_of(fragment))),
]
OURS = [
    pytest.param(host, id=name)
    for name, host in HOSTS
    if not any(key.startswith(("mongodb_atlas", "mongodb_percona_cr")) for key in host)
]


def unrendered(value):
    """What only the reader's own variables, files or vault could supply is left unset."""
    if isinstance(value, dict):
        return without_nulls({key: unrendered(item) for key, item in value.items()})
    if isinstance(value, list):
        return [unrendered(item) for item in value]
    return None if isinstance(value, str) and re.search(r"\{\{|^\$ANSIBLE_VAULT", value) else value


@pytest.mark.parametrize("host", OURS)
def test_an_example_is_valid(host):
    assert parse_cluster(Inventory(host, unrendered).spec()).replsets


def test_examples_are_found_in_every_kind_of_place():
    names = " ".join(name for name, _host in HOSTS)
    pages = ["reference/inventory.md", "guides/users.md", "guides/storage.md", "runbooks/"]
    places = [*pages, "examples/", "/inventory/", "side_effect.yml"]
    assert [place for place in places if place not in names] == []
