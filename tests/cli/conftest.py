import pytest


@pytest.fixture(autouse=True)
def _shared_session(request):
    """A command that needs Spark finds the suite's session, and starts none of its own."""
    if request.node.get_closest_marker("spark"):
        request.getfixturevalue("spark")
