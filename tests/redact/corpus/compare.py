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
from tests.redact.support import redactor
from tests.support import netns


def ccw(corpus):
    for case in corpus:
        masked = redactor().mask(case.text)  # A new one, so that no case is helped by an earlier one.
        if cases.is_hidden(case, masked) if case.secrets else masked != case.text:
            yield case.name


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
    parser.add_argument("--aside", action="store_true", help="the third kept aside, not the tuning part")
    parser.add_argument("--show", action="store_true", help="print the cases that ccw gets wrong")
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    if options.peers and not netns.isolate():
        sys.exit("the peers run only without a network, and no network namespace could be made")
    corpus = [*cases.with_secrets(options.seed), *cases.ordinary(options.seed)]
    corpus = [case for case in corpus if case.aside == options.aside]
    secret = {case.name for case in corpus if case.secrets}
    results = {"ccw": set(ccw(corpus)), **dict(peers(corpus, options.peers) if options.peers else ())}
    print(f"{len(secret)} cases with secrets, {len(corpus) - len(secret)} ordinary lines")
    for name, hits in results.items():
        found = len(hits & secret)
        figures = f"found {found} ({found / len(secret):.1%}), missed {len(secret) - found}"
        print(f"{name:<24} {figures}, false hits {len(hits - secret)}")
    for case in corpus if options.show else ():
        if (case.name in results["ccw"]) != bool(case.secrets):
            print(f"--- {case.name}\n{redactor().mask(case.text)[:700]}")


if __name__ == "__main__":
    main()
