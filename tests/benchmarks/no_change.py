"""Runs that have nothing to change, or only a live setting."""

import itertools
import json
import os
import re
import sys
from collections import Counter
from pathlib import Path

from benchmarks.measuring import SMALL, interleaved, new_site, peak_megabytes, say, sharded, show, timed
from integration.api_proxy import proxied
from integration.harness import eventually, replset
from plugins.module_utils._cluster.spec.cluster import parse_cluster
from plugins.module_utils._features.members.manifests.disruption_budget import disruption_budget
from plugins.module_utils._model.kubernetes.objects import ensure
from unit.namespace import Namespace

ROUNDS = 7
PING = [{"ping": {}}]
PIPELINED = {"ANSIBLE_PIPELINING": "1"}


def unchanged(outcome):
    assert outcome.changed == 0


def stored_objects(site):
    """As a user of kubernetes.core would write them, without what the API server adds to the metadata."""
    kinds = "statefulset,service,serviceaccount,configmap,secret,pdb"
    items = json.loads(site.kubectl("get", kinds, "--selector=app.kubernetes.io/instance=db", "-o", "json"))["items"]
    for item in items:
        item.pop("status", None)
        item["metadata"] = {key: item["metadata"][key] for key in ("name", "namespace", "labels")}
    return items


def ten_shards():
    peers = {"ANSIBLE_COLLECTIONS_PATH": str(Path(sys.prefix, "peers")), **PIPELINED}
    with new_site(**sharded(10)) as site:
        site.run()
        objects = stored_objects(site)
        (source := site.folder / "objects.json").write_text(
            json.dumps({"apiVersion": "v1", "kind": "List", "items": objects})
        )
        for index, item in enumerate(objects):
            (site.folder / f"{index}.json").write_text(json.dumps(item))
        single = [{"kubernetes.core.k8s": {"src": os.fspath(source)}}]
        loop = [{"kubernetes.core.k8s": {"src": f"{site.folder}/{{{{ item }}}}.json"}, "loop": [*range(len(objects))]}]
        times = interleaved(
            {
                "ping": lambda: site.play(tasks=PING, env=PIPELINED),
                "ours": lambda: unchanged(site.run()),
                "single": lambda: unchanged(site.play(tasks=single, env=peers)),
            },
            ROUNDS,
        )
        times["loop"] = [timed(lambda: unchanged(site.play(tasks=loop, env=peers)))]  # It takes minutes.
    ping = ("ping", times["ping"])
    show("A playbook with one ping", times["ping"])
    show("No change, 10 shards: deploy, MongoDB checked too", times["ours"], beside=ping)
    show(f"No change, 10 shards: kubernetes.core, {len(objects)} objects in one task", times["single"], beside=ping)
    show("No change, 10 shards: kubernetes.core, in a loop", times["loop"], beside=ping)


def live_setting():
    with new_site(**sharded(10)) as site:
        numbers = itertools.count(1000)

        def change():
            site.variables["member_defaults"] = {
                "configuration": {"setParameter": {"cursorTimeoutMillis": next(numbers)}}
            }
            assert len(site.run().named("set")) == 1

        site.run()
        uids = site.uids()
        times = interleaved({"change": change, "none": lambda: unchanged(site.run())}, ROUNDS)
        assert site.replaced_since(uids) == set()
    show("No change, 10 shards", times["none"])
    show("A live setting, 10 shards", times["change"], beside=("no change", times["none"]))


def lay_out_without_pods(site):
    # A plan would refuse a quota of no pods, but does not judge one with a scope.
    quotas = {
        "claims": {"hard": {"persistentvolumeclaims": "0"}},
        "pods": {"hard": {"pods": "0"}, "scopes": ["NotTerminating"]},
    }
    site.create_namespace()
    for name, quota in quotas.items():
        site.create("ResourceQuota", name, spec=quota)
    eventually(lambda: all(quota["status"].get("used") for quota in site.all("resourcequota").values()))
    entries = "{{ ['config_server', 'replsets', 'mongos'] | map('extract', plan.inputs, 'statefulsets') | flatten }}"
    site.play(
        tasks=[
            {"operatorless.mongodb.cluster_plan": {}, "register": "plan"},
            {"operatorless.mongodb.credentials": {}},
            {"operatorless.mongodb.statefulset": {"namespace": site.namespace, "owner": "db", "statefulsets": entries}},
        ]
    )
    spec = parse_cluster({"name": "db", **site.variables})
    budgets = [
        step.wanted
        for component in spec.present
        for step in ensure(Namespace(), "db", disruption_budget(spec, component))
    ]
    site.kubectl("create", "-f", "-", stdin=json.dumps({"apiVersion": "v1", "kind": "List", "items": budgets}))


def shard_counts():
    """With no pods there are members to start, so this is `deploy --check`, with every object in place."""
    for count in (1, 10, 100):
        with new_site(**sharded(count)) as site:
            lay_out_without_pods(site)
            calls = Counter()

            def tally(method, path, calls=calls):
                calls["list" if method == "GET" and re.search(r"/[a-z]+s\?", path) else "other"] += 1
                return None, True

            with proxied(site.folder, tally) as (_proxy, env):
                assert set(site.run("--check", env=env).named("would create")) == {"user"}
            times = interleaved({"check": lambda site=site: site.run("--check")}, 3)["check"]
            show(f"Plan without pods, shards: {count}", times)
            memory = peak_megabytes(site, "--check")
            say(f"    {calls['list']} list calls, {calls['other']} others, {memory:.0f} MB")


def fleet():
    """Ten hosts name each cluster. The run does the same work, and two cores need not carry 100 idle servers."""
    hosts = {f"host{number}": {"mongodb_name": f"db{number % 10}"} for number in range(100)}
    sizes = {count: dict(list(hosts.items())[:count]) for count in (1, 10, 100)}
    with new_site(replsets=[replset(**SMALL)]) as site:
        site.create_namespace().run(hosts=sizes[10])
        times = interleaved(
            {count: lambda some=some: unchanged(site.run(hosts=some)) for count, some in sizes.items()}, 3
        )
        memory = peak_megabytes(site, hosts=hosts)
    for count, found in times.items():
        show(f"No change, clusters in the fleet: {count}", found)
    show("    each further cluster", [(many - one) / 99 for one, many in zip(times[1], times[100], strict=True)])
    say(f"    the largest process with 100: {memory:.0f} MB")
