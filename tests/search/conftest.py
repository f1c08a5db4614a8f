import pytest

from tests.searches import quick_search, simulated, written


@pytest.fixture(scope="session")
def showers(tmp_path_factory):
    return written(tmp_path_factory.mktemp("events") / "showers.h5", simulated("showers"))


@pytest.fixture(scope="session")
def expected(showers, tmp_path_factory):
    """The catalogue of an undisturbed search."""
    return quick_search(showers, tmp_path_factory.mktemp("undisturbed"))
