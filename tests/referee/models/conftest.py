import pytest

from support.providers import MOCKS, serving


@pytest.fixture(params=MOCKS)
def mock(request, monkeypatch):
    """Each provider in turn, unless the test names some with `only`."""
    with serving(monkeypatch, request.param) as (served,):
        yield served
