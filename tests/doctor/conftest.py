import pytest

from tests.doctor.person import Person


@pytest.fixture
def person(tmp_path):
    person = Person(tmp_path)
    yield person
    if person.process and person.process.poll() is None:
        person.process.terminate()
        person.process.communicate()
