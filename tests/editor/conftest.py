from contextlib import closing

import pytest
from browsing import AXE, CHROMIUM, Tab, chromium
from sites import Site


@pytest.fixture(scope="module")
def browser():
    if not (CHROMIUM and AXE.exists()):
        pytest.skip("these need Chromium, and the editor's tools, which 'make test' installs")
    with chromium() as browser:
        yield browser


@pytest.fixture(scope="session")
def server(tmp_path_factory):
    with closing(Site(tmp_path_factory.mktemp("editor") / "home", "")) as site:
        site.serve()
        yield site


@pytest.fixture
def user(server):
    return server.user()


@pytest.fixture
def tab(browser, server, user):
    """Signed in. A test that expects errors in the console clears them."""
    tab = Tab(browser, server.url).sign_in(user)
    yield tab
    tab.page.close()
    assert tab.errors == []
