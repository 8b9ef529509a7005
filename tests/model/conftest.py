import pytest

from tests.model.themes import fitted


@pytest.fixture(scope="session")
def model():
    """Four clusters, one for each of the themes 1 to 4."""
    return fitted([1, 2, 3, 4])
