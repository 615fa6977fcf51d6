import os
import random
from pathlib import Path

import pytest

from tests.trials.fuzz_fence import check
from wrapper.rationale import formats, parse_jsonl, prose


def test_the_fuzz_target_on_seeded_bytes():
    generator = random.Random(1)
    for _ in range(2000):
        check(generator.randbytes(generator.randrange(30)))


@pytest.mark.skipif(not os.environ.get("CCW_TEST_TRANSCRIPTS"), reason="CCW_TEST_TRANSCRIPTS is not set")
def test_real_answers_without_fences_are_left_alone():
    answers = set()
    for path in Path(os.environ["CCW_TEST_TRANSCRIPTS"]).rglob("*.jsonl"):
        for role, blocks in map(formats.spoken, parse_jsonl(path.read_bytes())):
            answers.update(block.strip() for block in blocks if role == "assistant" and "```" not in block)
    changed = [answer for answer in answers if prose("assistant", answer) != answer]
    assert len(changed) < len(answers) / 200
