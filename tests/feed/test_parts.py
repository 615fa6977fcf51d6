import json
import random

import msgspec

from wrapper.feed.parts import split_line


def test_parts_fit_the_cap_and_join_back_exactly():
    pick = random.Random(1)
    for _ in range(300):
        cap = pick.choice([512, 513, 700, 4096])
        alphabet = pick.choice(['"', "\\", "\x01", "😀", 'ab é"\\\n😀\u2028'])
        text = "".join(pick.choices(alphabet, k=pick.randrange(3000)))
        event = {"time": "t", "level": "info", "msg": "m", "action": "a", "seq": 7, "text": text}
        line = msgspec.json.encode(event | {"session_id": text[: pick.choice([5, 900])]}) + b"\n"
        lines = split_line(line, cap).splitlines(keepends=True)
        assert all(len(part) <= cap for part in lines)
        if len(line) <= cap:
            assert lines == [line]
        else:
            parts = [json.loads(part) for part in lines]
            assert {part["seq"] for part in parts} == {7}
            assert "".join(part["chunk"] for part in parts).encode() + b"\n" == line
