import pytest


@pytest.fixture(params=["duckdb", "spark"])
def engine(request):
    return request.param
