import pytest

from tests.support.browser import serve_run


@pytest.fixture(scope="module")
def url(run):
    with serve_run(run) as server_url:
        yield server_url
