"""What the tests of adoption share: the way there, back and there again, and what must be the same after each."""

import json
import time

import yaml

from integration.harness import IMAGE, eventually
from integration.overtaking import overtaken

SECONDS = 1500
THEIR_KINDS = "statefulset,deployment,service,pdb,networkpolicy,serviceaccount,configmap,secret,pvc"


def discover(site, theirs):
    """As a new user would: with an inventory that has only the namespace."""
    path = site.folder / "host_vars" / "found.yml"
    site.variables = {"namespace": site.namespace}
    output = site.run("-vvv", "--diff", playbook="discover", adopt_from=theirs.source, discover_to=path).output
    found = {key.removeprefix("mongodb_"): value for key, value in yaml.safe_load(path.read_text()).items()}
    # Nothing can be pulled here.
    site.variables = found | {"timeout": 180} | ({"image": IMAGE} if found["image"].startswith("docker.io/") else {})
    return output + path.read_text()


def adopt(site, step="take", *arguments, **options):
    started = time.monotonic()
    outcome = site.finish(
        site.start(*arguments, playbook="adopt", adopt_step=step, confirm=site.name, **options), seconds=SECONDS
    )
    print(f"{step} took {time.monotonic() - started:.0f} s")
    return outcome


def overtaken_at(site, step):
    return overtaken(site, playbook="adopt", adopt_step=step, confirm=site.name)


def refused(site, step="take", **options):
    return site.refused(playbook="adopt", adopt_step=step, confirm=site.name, **options)


def objects(site):
    """All that the former owner has, without what Kubernetes and Helm keep to themselves."""
    found = {}
    for item in json.loads(site.kubectl("get", THEIR_KINDS, "-o", "json"))["items"]:
        metadata = item["metadata"]
        if not metadata["name"].startswith("sh.helm.release"):
            owners = [(one["kind"], one["name"]) for one in metadata.get("ownerReferences", [])]
            found[item["kind"], metadata["name"]] = (metadata.get("labels"), owners, item.get("spec"), item.get("data"))
    return found


def identity(site, theirs):
    """What no step may change."""
    sets = json.loads(site.client("set_ids", secret=theirs.secret).communicate(timeout=120)[0])
    claims = {name: claim["metadata"]["uid"] for name, claim in site.all("pvc").items() if "backups" not in name}
    services = {name: (one["metadata"]["uid"], one["spec"]["clusterIP"]) for name, one in site.all("service").items()}
    return sets, claims, services


def servers(site):
    """The pod of a Job outlasts it for a moment."""
    pods = {name: pod for name, pod in site.all("pod").items() if "job-name" not in pod["metadata"].get("labels", {})}
    return {name: pod for name, pod in pods.items() if "operator" not in name and "-adopt-" not in name}


def is_ours(pod):
    return "/etc/operatorless/files/start.sh" in pod["spec"]["containers"][0].get("command", [])


def assert_taken(site):
    assert all(map(is_ours, servers(site).values()))
    assert site.probe()["with_secret"] == "hello" and site.status()[1][site.name]["state"] == "ok"


def assert_back(site, before):
    uids = site.uids()
    eventually(lambda: servers(site).keys() <= site.ready())
    after = objects(site)
    differing = {key: (before.get(key), after.get(key)) for key in before | after if before.get(key) != after.get(key)}
    assert not differing, differing
    assert not any(is_ours(pod) or "operatorless" in str(pod["metadata"]["labels"]) for pod in servers(site).values())
    for name, live in site.all("statefulset").items():  # Or Kubernetes would restart them all once more.
        revisions = {
            pod["metadata"]["labels"]["controller-revision-hash"]
            for one, pod in servers(site).items()
            if one.rpartition("-")[0] == name
        }
        assert revisions == {live["status"]["updateRevision"]}
    assert site.replaced_since(uids) == set()


def stop_operator(site, name="operator"):
    site.kubectl("scale", "deployment", name, "--replicas=0")
    eventually(lambda: not [pod for pod in site.all("pod") if pod.startswith(name)])
