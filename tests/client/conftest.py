import pytest

from tests.client.support import Canned
from wrapper.client.api import Client


@pytest.fixture
def session():
    return Canned()


@pytest.fixture
def client(session):
    return Client(session)
