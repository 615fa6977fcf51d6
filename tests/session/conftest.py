import pytest

from tests.session.support import feed_in


@pytest.fixture
def feed(tmp_path):
    with feed_in(tmp_path) as opened:
        yield opened
