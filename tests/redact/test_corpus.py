"""Every layout of the corpus is masked rightly, except those that are listed by name."""

import random

import pytest

from tests.redact.corpus import cases
from tests.redact.support import is_hidden, masked_as_a_result


def is_masked(layout, view):
    text, secrets = cases.fill(layout, random.Random(layout))
    return is_hidden(view(text), secrets, masked_as_a_result(view(text)))


def is_kept(layout):
    text, _ = cases.fill(layout, random.Random(layout))
    return masked_as_a_result(text) == text


def missed():
    views = [str, *cases.VIEWS.values()]
    layouts = cases.layouts_with_secrets()
    return [x for x in layouts if not (is_masked(x, str) and is_masked(x, random.Random(x).choice(views)))]


def damaged():
    return [layout for layout in cases.ordinary_layouts() if not is_kept(layout)]


@pytest.mark.parametrize(("section", "wrong"), [("missed", missed), ("damaged", damaged)])
def test_the_known_faults_are_all_that_there_are(section, wrong):
    assert set(wrong()) == set(cases.varied(section, "known_faults.txt"))


def test_masking_again_changes_nothing_once_the_secrets_are_hidden():
    missed_ones = set(cases.varied("missed", "known_faults.txt"))
    layouts = [layout for layout in cases.layouts_with_secrets() if layout not in missed_ones]
    masked = [masked_as_a_result(cases.fill(layout, random.Random(layout))[0]) for layout in layouts[::3]]
    assert [text for text in masked if masked_as_a_result(text) != text] == []
