"""Runs the examples that each rule carries."""

import re
import string

import msgspec
import pytest

from tests.redact.support import ALNUM, HEX, b64, masked_as_a_result, noise, numbered, redactor
from tests.support.paths import PROJECT
from wrapper.redact.find.recogniser import Recogniser, default_recogniser
from wrapper.redact.rules import Rules, load_rules

RULES = load_rules()
EVERY_RULE = [*RULES.token, *RULES.option, *RULES.layout]
ALPHABETS = {"alnum": ALNUM, "hex": HEX, "upper": string.ascii_uppercase + string.digits}


def each(rules):
    return pytest.mark.parametrize("rule", rules, ids=lambda rule: rule.id)


def filled(example):
    example = example.replace("{login}", b64("anna:otter42x"))
    return re.sub(
        r"\{(alnum|hex|upper):(\d+)\}", lambda slot: noise(int(slot[2]), ALPHABETS[slot[1]]), example
    )


def unmarked(example):
    return filled(example).replace("«", "").replace("»", "")


def test_each_rule_has_an_id_of_its_own_and_examples_of_both_kinds():
    assert len({rule.id for rule in EVERY_RULE}) == len(EVERY_RULE)
    assert [rule.id for rule in EVERY_RULE if not rule.masks or not rule.keeps] == []


@each(EVERY_RULE)
@pytest.mark.parametrize("view", [str, numbered, lambda text: f"\x1b[1m{text}\x1b[0m\r\n"], ids=range(3))
def test_a_rule_masks_just_the_marked_text(rule, view):
    for example in rule.masks:
        masked = masked_as_a_result(view(unmarked(example)))
        assert re.sub(r"\[REDACTED:[\w-]+\]", "«»", masked) == view(re.sub("«.*?»", "«»", filled(example)))


@each(EVERY_RULE)
def test_a_rule_keeps_its_counterexamples(rule):
    for example in map(filled, rule.keeps):
        assert redactor().mask(example) == example


@each(RULES.token)
def test_a_token_gets_its_label_under_each_prefix(rule):
    body = unmarked(rule.masks[0]).removeprefix(rule.prefixes[0])
    for prefix in rule.prefixes:
        assert redactor().mask(prefix + body) == f"[REDACTED:{rule.label or rule.id}]"


@each([*RULES.option, *RULES.layout])
def test_a_rule_decides_something(rule):
    others = {
        kind: [x for x in rules if x is not rule] for kind, rules in msgspec.structs.asdict(RULES).items()
    }
    without = Recogniser(Rules(**others | {"token": []}))

    def found(recogniser, example):
        spans = recogniser.spans(f"\n{unmarked(example)}\n".encode())
        return {span[:3] for span in spans}

    assert any(found(without, example) != found(default_recogniser(), example) for example in rule.masks)


def test_the_manual_lists_every_label():
    manual = (PROJECT / "docs/security.md").read_text()
    assert [label for label in default_recogniser().labels if f"`{label}`" not in manual] == []
