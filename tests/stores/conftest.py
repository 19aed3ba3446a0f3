import pytest


@pytest.fixture
def connect(request, monkeypatch, tmp_path):
    """Defines a connection to an empty store of a kind, and gives its URL."""

    def connect(kind, name="db"):
        url = f"sqlite:///{tmp_path}/{name}.db" if kind == "sqlite" else request.getfixturevalue(kind)()
        monkeypatch.setenv(f"CHAINWF_CONNECTION_{name.upper()}", url)
        return url

    return connect
