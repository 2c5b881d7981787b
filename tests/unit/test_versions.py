import pytest

from plugins.module_utils._base.errors import InputError
from plugins.module_utils._features.versions.plan.compatibility import check_image, plan_compatibility
from plugins.module_utils._model.reports import Report, State
from plugins.module_utils._model.versions import image_series
from unit.namespace import cluster


def members(compatibility, *versions):
    reports = [Report(State.SECONDARY, version=item, compatibility={"version": compatibility}) for item in versions]
    arbiter = Report(State.ARBITER, compatibility={"version": "6.0"})
    return {f"db-rs0-{n}": report for n, report in enumerate(reports)} | {"db-rs0-arbiter-0": arbiter}


@pytest.mark.parametrize(
    ("image", "series"),
    [
        ("mongo:8.0.23", (8, 0)),
        ("registry.example:5000/mongo:7.0-jammy@sha256:abc", (7, 0)),
        ("percona/percona-server-mongodb:8.0.4-2", (8, 0)),
        ("mongo:latest", None),
        ("mongo:8", None),
        ("mongo@sha256:8.0", None),
        ("example/our-mongo:5.1", None),
    ],
)
def test_a_tag_is_trusted_only_where_it_is_mongodbs_version(image, series):
    assert image_series(image) == series


@pytest.mark.parametrize(
    ("variables", "reports"),
    [
        ({"image": "mongo:8.0"}, members("7.0", "7.0.34")),
        ({"image": "mongo:8.2"}, members("8.0", "8.0.23")),
        ({"image": "mongo:8.0.4"}, members("8.0", "8.0.23")),
        ({"image": "mongo:7.0"}, members("7.0", "7.0.34", "8.0.23")),
        ({"image": "mongo:7.0", "allow_unsafe": True}, members("7.0", "8.0.23")),
        ({"image": "example/own:1.0"}, members("8.0", "8.0.23")),
    ],
)
def test_an_image_that_can_open_the_data_is_accepted(variables, reports):
    assert check_image(cluster(**variables), reports, reports) is None


@pytest.mark.parametrize(
    ("image", "reports", "says"),
    [
        ("mongo:6.0", {}, "the oldest supported"),
        ("mongo:8.2", members("7.0", "8.0.23"), "one release at a time"),
        ("mongo:9.0", members("7.0", "7.0.34"), "one release at a time"),
        ("mongo:7.0", members("8.0", "8.0.23"), "compatibility version is 8.0"),
        ("mongo:7.0", members("7.0", "8.0.23"), "mongodb_allow_unsafe"),
    ],
)
def test_a_skipped_release_or_a_downgrade_is_refused(image, reports, says):
    with pytest.raises(InputError, match=f"^mongodb_image: .*{says}"):
        check_image(cluster(image=image), reports, reports)


@pytest.mark.parametrize(
    ("wanted", "reports", "raised"),
    [
        (None, members("7.0", "8.0.23"), []),
        ("8.0", members("7.0", "8.0.23"), [("8.0", True)]),
        ("8.0", members("8.0", "8.0.23"), []),
        ("8.0", {}, []),
    ],
)
def test_compatibility_is_raised_only_when_asked(wanted, reports, raised):
    steps = plan_compatibility(cluster(feature_compatibility_version=wanted), reports)
    assert [(step.version, step.irreversible) for step in steps] == raised


@pytest.mark.parametrize(("wanted", "says"), [("7.0", "never lowered"), ("8.2", "beyond the image")])
def test_compatibility_is_never_lowered_or_raised_beyond_the_image(wanted, says):
    with pytest.raises(InputError, match=f"^mongodb_feature_compatibility_version: .*{says}"):
        plan_compatibility(cluster(feature_compatibility_version=wanted), members("8.0", "8.0.23"))
