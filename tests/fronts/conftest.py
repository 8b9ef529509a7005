import pytest

from tests.fronts.fronts import Command, Estimator, Python


@pytest.fixture(scope="module", params=["command", "python", pytest.param("estimator", marks=pytest.mark.spark)])
def front(request, tmp_path_factory):
    folder = tmp_path_factory.mktemp(request.param)
    if request.param == "estimator":
        return Estimator(folder, spark=request.getfixturevalue("spark"))
    return {"command": Command, "python": Python}[request.param](folder)
