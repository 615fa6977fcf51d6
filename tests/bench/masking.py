"""Scores masking on cases that it has not seen.

    python -m tests.bench.masking --cases CASES.jsonl --ordinary FOLDER

Each line of CASES.jsonl is `{"name", "text", "secret"}`, with a null secret for text that must stay whole.
A case is masked as a tool's result, by a redactor that knows nothing. Every hit in the files under FOLDER is
listed, for a person to tell real secrets from damage.
"""

import json
import time
from collections import Counter
from pathlib import Path

import click

from tests.redact.support import is_hidden, masked_as_a_result, redactor


def score(cases_file):
    cases = [json.loads(line) for line in cases_file.read_text().split("\n") if line.strip()]
    right, total = Counter(), Counter()
    for case in cases:
        masked = masked_as_a_result(case["text"])
        if case["secret"]:
            kind, is_right = "secrets hidden", is_hidden(case["text"], [case["secret"]], masked)
        else:
            kind, is_right = "ordinary texts kept", masked == case["text"]
        total[kind] += 1
        right[kind] += is_right
        if not is_right:
            click.echo(f"{'MISSED' if case['secret'] else 'DAMAGED'} {case['name']}: {masked[:600]!r}")
    for kind, count in total.items():
        click.echo(f"{right[kind]} of {count} {kind} ({right[kind] / count:.1%})")


def list_hits(folder):
    fence, size, values = redactor(), 0, {}
    began = time.process_time()
    for path in sorted(folder.rglob("*")):
        data = path.read_bytes() if path.is_file() else b"\0"
        if b"\0" in data:
            continue
        size += len(data)
        text = data.decode(errors="replace")
        for start, end, label in fence.secrets_in(text):
            if text[start:end] not in values:
                values[text[start:end]] = label
                line = text.count("\n", 0, start) + 1
                shown = f"{text[max(0, start - 40) : start]}«{text[start:end][:60]}»{text[end : end + 20]}"
                click.echo(f"{path.relative_to(folder)}:{line} {label} {shown!r}")
    seconds = time.process_time() - began
    labels = dict(Counter(values.values()))
    click.echo(f"{len(values)} distinct values in {size / 1e6:.1f} MB, in {seconds:.1f} s of CPU: {labels}")


@click.command(help=__doc__)
@click.option("--cases", type=click.Path(exists=True, dir_okay=False, path_type=Path))
@click.option("--ordinary", type=click.Path(exists=True, file_okay=False, path_type=Path))
def main(cases, ordinary):
    if cases:
        score(cases)
    if ordinary:
        list_hits(ordinary)


if __name__ == "__main__":
    main()
