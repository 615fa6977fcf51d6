import pytest

from tests.backup.machines import World


@pytest.fixture
def world(tmp_path):
    return World(tmp_path)


@pytest.fixture
def first(world):
    return world.machine("first").start()
