from contextlib import closing

import pytest

from integration.harness import TALLIES, Site
from integration.package import build, copy_source, install
from integration.reader import Reader


@pytest.fixture(scope="module")
def new_site(tmp_path_factory):
    """Makes sites that the tests of one file share."""
    sites = []

    def make(**variables):
        sites.append(Site(tmp_path_factory.mktemp("site"), **variables))
        return sites[-1]

    yield make
    for site in sites:
        site.remove()


@pytest.fixture
def fresh(tmp_path):
    """A site for one test, whose namespace does not exist yet."""
    site = Site(tmp_path)
    yield site
    site.remove()


@pytest.fixture(scope="session")
def installed(tmp_path_factory):
    """A folder with the collection, from its tarball."""
    folder = tmp_path_factory.mktemp("package")
    return install(tmp_path_factory.mktemp("installed"), build(copy_source(folder / "clone"), folder))


@pytest.fixture
def reader(fresh, installed):
    with closing(Reader(fresh, installed)) as made:
        yield made


@pytest.fixture(autouse=True)
def report_resends(request):
    """As a property of the test, because those also arrive from xdist's workers."""
    yield
    if TALLIES:
        request.node.user_properties.append(("resent", sum(tally["resent"] for tally in TALLIES)))
        TALLIES.clear()


def pytest_terminal_summary(terminalreporter):
    reports = [report for reports in terminalreporter.stats.values() for report in reports]
    properties = [(report, item) for report in reports for item in getattr(report, "user_properties", [])]
    if resent := {report.nodeid: count for report, (name, count) in properties if name == "resent"}:
        terminalreporter.line(f"Writes sent again after 'not primary': {sum(resent.values())}")
        for test in filter(resent.get, resent):
            terminalreporter.line(f"  {resent[test]} in {test}")
