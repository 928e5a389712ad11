import pytest

from support.serving import ordering


@pytest.fixture
def service(service):
    service.answer = ordering
    return service
