import pytest

from tests.report.runs import news_tables


@pytest.fixture(scope="session")
def tables():
    return news_tables()
