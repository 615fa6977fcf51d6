"""Runs ccw, CredSweeper and detect-secrets over the corpus. `make bench-secrets` runs it.

ccw must hide all of every secret in a case. A peer need only report something, anywhere in the case.
"""

import argparse
import json
import subprocess
import sys
import tempfile
from pathlib import Path

from tests.redact.corpus import cases
from tests.redact.support import is_hidden
from tests.support import netns


def ccw(corpus):
    """What `ccw tail` prints of each case, in a transcript that has them all."""
    records = []
    for number, case in enumerate(corpus):
        role, block = cases.WAYS[case.way](case.text)
        message = {"role": role, "content": [{**block, "id": f"t{number}", "tool_use_id": f"t{number}"}]}
        records.append(json.dumps({"type": role, "uuid": str(number), "message": message}) + "\n")
    with tempfile.TemporaryDirectory() as root:
        Path(root, "all.jsonl").write_text("".join(records))
        command = [Path(sys.executable).with_name("ccw"), "tail", "all.jsonl"]
        lines = subprocess.check_output(command, cwd=root, env={"HOME": root}).splitlines()
    printed = [""] * len(corpus)
    for event in map(json.loads, lines):
        said = [event.get(field) for field in ("text", "content", "input", "summary")]
        printed[int(event["transcript_uuid"])] += "".join(_strings(said))
    assert all(printed)
    return printed


def _strings(value):
    if isinstance(value, str):
        yield value + "\n"
    elif value:
        for item in value.values() if isinstance(value, dict) else value:
            yield from _strings(item)


def is_hit(case, printed):
    return is_hidden(case.text, case.secrets, printed) if case.secrets else case.text not in printed


def peers(corpus, programs):
    with tempfile.TemporaryDirectory() as root:
        files = Path(root, "files")
        files.mkdir()
        for case in corpus:
            (files / case.name).write_text(case.text + "\n")

        def run(program, *arguments):
            command = [programs.absolute() / program, *arguments]
            return subprocess.run(
                command, cwd=files, env={"HOME": root}, capture_output=True, check=True
            ).stdout

        for name, options in {"CredSweeper": [], "CredSweeper --depth 3": ["--depth", "3"]}.items():
            run("credsweeper", "--path", ".", "--no-stdout", "--save-json", "../found.json", *options)
            found = json.loads(Path(root, "found.json").read_text())
            yield name, {Path(line["path"]).name for hit in found for line in hit["line_data_list"]}
        found = json.loads(run("detect-secrets", "scan", "--all-files", "--no-verify"))
        yield "detect-secrets", set(found["results"])


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--peers", type=Path, help="the folder that holds the peers' programs")
    parser.add_argument("--show", action="store_true", help="print the cases that ccw gets wrong")
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    if options.peers and not netns.isolate():
        sys.exit("the peers run only without a network, and no network namespace could be made")
    for title, whole in {
        "everyday.txt": cases.everyday(options.seed),
        "recorded.txt, written.txt and ordinary.txt": (
            *cases.with_secrets(options.seed),
            *cases.ordinary(options.seed),
        ),
    }.items():
        print(title)
        compare(list(whole), options)


def compare(corpus, options):
    secret = {case.name for case in corpus if case.secrets}
    printed = list(zip(corpus, ccw(corpus), strict=True))
    results = {"ccw": {case.name for case, text in printed if is_hit(case, text)}}
    results.update(peers(corpus, options.peers) if options.peers else ())
    print(f"{len(secret)} cases with secrets, {len(corpus) - len(secret)} ordinary lines")
    for name, hits in results.items():
        found = len(hits & secret)
        figures = f"found {found} ({found / len(secret):.1%}), missed {len(secret) - found}"
        print(f"{name:<24} {figures}, false hits {len(hits - secret)}")
    for case, text in printed if options.show else ():
        if (case.name in results["ccw"]) != bool(case.secrets):
            print(case.name, repr(text[:300]))


if __name__ == "__main__":
    main()
