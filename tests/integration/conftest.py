import pytest

from integration.harness import Site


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
