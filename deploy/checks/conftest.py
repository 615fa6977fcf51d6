"""The slow checks share the tests' fixtures, and their loopback-only network."""

import os
from pathlib import Path

import pytest

from tests.conftest import ISOLATED, agent, model, pytest_report_header  # noqa: F401


@pytest.fixture(scope="session")
def cache():
    return Path(os.environ["DEPLOY_CACHE"])


@pytest.fixture(scope="session")
def own_network():
    assert ISOLATED, "this check listens on fixed ports, and needs a network namespace of its own"
