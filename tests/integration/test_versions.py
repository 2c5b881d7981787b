"""Clusters go from MongoDB 7.0 to 8.0."""

from integration.harness import IMAGE, OLD_IMAGE, lab_only, long, replset


def versions(site):
    state = site.info()
    binaries = {member["version"][:3] for member in state["replsets"]["rs0"]["members"]}
    return binaries, state["feature_compatibility_version"]


@lab_only
@long
def test_an_upgrade_under_load_raises_compatibility_only_when_asked(fresh):
    fresh.variables["image"] = OLD_IMAGE
    fresh.run()
    assert "cannot run data whose feature compatibility version is 7.0" in fresh.refused(image="lab.invalid/mongo:8.3")
    fresh.variables["image"] = IMAGE
    with fresh.writer():
        fresh.run()
        assert versions(fresh) == ({"8.0"}, "7.0")
        fresh.variables["feature_compatibility_version"] = 8.0
        assert "1 irreversible" in fresh.run().output
    assert versions(fresh) == ({"8.0"}, "8.0")
    del fresh.variables["feature_compatibility_version"]
    assert "cannot run data whose feature compatibility version is 8.0" in fresh.refused(image=OLD_IMAGE)


@lab_only
@long
def test_a_sharded_upgrade_goes_in_order_and_leaves_the_balancer_on_though_killed(fresh):
    fresh.variables |= {"image": OLD_IMAGE, "replsets": [replset(), replset(name="rs1")]}
    fresh.run()
    fresh.variables |= {"image": IMAGE, "feature_compatibility_version": "8.0"}
    terms = {name: fresh.term(name) for name in ("cfg", "rs0", "rs1")}
    with fresh.writer():
        fresh.kill_at("restart db-cfg")
        fresh.expire_lock()
        assert not fresh.balancing()
        restarted = [pod.split("-")[1] for pod in fresh.run().named("restart")]
    stages = [name.rstrip("01") for name in restarted]
    assert stages == sorted(stages, key=["cfg", "rs", "mongos"].index)
    assert restarted.index("rs1") < len(restarted) - 1 - restarted[::-1].index("rs0"), "shards go side by side"
    assert {name: fresh.term(name) - 1 for name in terms} == terms
    assert fresh.balancing()
    assert fresh.info()["feature_compatibility_version"] == "8.0"
