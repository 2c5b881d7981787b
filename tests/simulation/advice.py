"""What the last deploy may ask of its owner, who then does as it says and deploys again."""

import re

from simulation.controllers import CLAIMS
from simulation.operations import resync
from simulation.rules import require


def _first(story):
    return story.inventory["replsets"][0]


def _put_storage_back(story, said):
    (template,) = story.world.api.get("statefulsets", "db-rs0")["spec"]["volumeClaimTemplates"]
    spec = template["spec"]
    _first(story)["storage"] = {"size": spec["resources"]["requests"]["storage"], "class": spec["storageClassName"]}


def _keep_the_class(story, said):
    require("destroy" in story.happened, "only a destroy leaves volumes of another class")
    claim = story.world.api.get(CLAIMS, re.search(r"but the volumes of ([\w-]+)", said).expand(r"mongod-data-\1"))
    _first(story)["storage"]["class"] = claim["spec"]["storageClassName"]


def _lower_the_size_first(story, said):
    wanted = _first(story)["storage"]
    _put_storage_back(story, said)
    require(story.deploy().succeeded, "advice works: the lower size is deployed")
    for name in re.search("delete pvc (.*)", said)[1].split():
        story.world.api.terminate(CLAIMS, name)
    story.scheduler.run_for(30)
    _first(story)["storage"] = wanted


def _raise_the_size(story, said):
    _first(story)["size"] += 2


def _cover_the_claims_first(story, said):
    size, ordinals = _first(story)["size"], re.findall(r"mongod-data-db-rs0-(\d+)", said)
    _first(story)["size"] = max(map(int, ordinals)) + 1
    require(story.deploy().succeeded, "advice works: the size that covers the claims is deployed")
    _first(story)["size"] = size


def _resync(story, said):
    story.begin(resync, members=re.search(r"mongodb_members=([\w,-]*\w)", said)[1])
    story.await_runs()


def _resync_before_shrinking(story, said):
    size, _first(story)["size"] = (
        _first(story)["size"],
        story.world.api.get("statefulsets", "db-rs0")["spec"]["replicas"],
    )
    _resync(story, said)
    _first(story)["size"] = size


def _resync_before_growing(story, said):
    wanted = _first(story)["storage"]
    _put_storage_back(story, said)
    _resync(story, said)
    _first(story)["storage"] = wanted


def _shard(story, said):
    (shard,) = (one for one in story.inventory["replsets"] if f"shard {one['name']} is" in said)
    return shard


def _start_the_shard_first(story, said):
    _shard(story, said)["state"] = "present"
    require(story.deploy().succeeded, "advice works: the shard is started")
    _finish_the_drain(story, said)


def _finish_the_drain(story, said):
    _shard(story, said)["state"] = "absent"


ADVICE = {
    "only once it has a primary. Deploy again then": lambda story, said: None,
    "Deploy without state: absent": _start_the_shard_first,
    "Set state: absent to finish": _finish_the_drain,
    "Put the storage back": _put_storage_back,
    "Deploy the lower size first": _lower_the_size_first,
    "Raise the size to cover it": _cover_the_claims_first,
    "Raise the size until the move has ended": _raise_the_size,
    "would lose its data. If the other members are whole, run the resync playbook": _resync,
    "so it cannot grow. If the other members are whole, put": _resync_before_growing,
    "Put the size back, and first run the resync playbook": _resync_before_shrinking,
    "Only new volumes get that class": _keep_the_class,
}
