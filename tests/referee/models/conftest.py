import pytest

from support.providers import serving


@pytest.fixture
def mock(request, monkeypatch):
    with serving(monkeypatch, request.param) as (served,):
        yield served
