"""A replica set goes from MongoDB 7.0 to 8.0."""

from integration.harness import IMAGE, OLD_IMAGE, lab_only, long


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
