"""`mongodb_balancer`."""

import pytest
import yaml

from plugins.module_utils._base.errors import InputError, Refusal
from plugins.module_utils._features.sharding.plan import PAUSE, plan_shards
from plugins.module_utils._model.record import Record
from plugins.module_utils._model.reports import Sharding
from unit.namespace import cluster, texts

NIGHT = {"start": "23:00", "stop": "06:00"}


def planned(balancer, paused=False, **found):
    record = Record("record", unfinished=(PAUSE,) * paused)
    return texts(plan_shards(cluster(mongos={}, balancer=balancer), record, Sharding({"rs0": False}, **found)))


def test_only_what_is_declared_and_differs_is_changed():
    assert planned({}, balancing=False, window=NIGHT) == planned({"window": NIGHT}, window=NIGHT) == []
    assert planned({"enabled": "yes"}, balancing=False, window=NIGHT) == ["start the balancer"]
    assert planned({"window": False}, balancing=False, window=NIGHT) == ["let the balancer work at any time"]


def test_a_pause_is_left_to_end_by_itself():
    assert planned({"enabled": True}, paused=True, balancing=False) == []


def test_a_shard_drains_only_with_the_balancer_on():
    def drain(enabled, balancing):
        spec = cluster(replsets=[{"name": "rs0"}, {"name": "rs1", "state": "absent"}], balancer={"enabled": enabled})
        return texts(plan_shards(spec, Record("record"), Sharding({"rs0": False, "rs1": False}, balancing)))

    assert drain(True, balancing=False) == ["start the balancer", "drain shard rs1 and remove it"]
    with pytest.raises(Refusal, match="cannot drain"):
        drain(False, balancing=True)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("{mongos: {}, balancer: {window: {start: 23:00, stop: '06:00'}}}", "in quotes"),
        ("{mongos: {}, balancer: {window: {start: '24:00', stop: '06:00'}}}", "a time of day"),
        ("{mongos: {}, balancer: {window: {start: '6:00', stop: '06:00'}}}", "starts when it stops"),
        ("{balancer: {enabled: false}}", "is not sharded"),
    ],
)
def test_what_could_not_take_effect_is_refused(text, message):
    with pytest.raises(InputError, match=message):
        cluster(**yaml.safe_load(text))
