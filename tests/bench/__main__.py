"""Times every interface against a baseline in the same run. `make bench` runs it."""

import argparse
import os
import platform
import shutil
import sys
import tempfile
import time
import traceback
from pathlib import Path

from tests.bench import (
    backup,
    corpus,
    crowd,
    files,
    fleet,
    fork,
    history,
    listing,
    live,
    review,
    sdk,
    session,
    snapshots,
)
from tests.support import netns
from wrapper.scripted.model import ScriptedModel

PARTS = {
    "files": files.run,
    "live": live.run,
    "session": session.run,
    "history": history.run,
    "snapshots": snapshots.run,
    "review": review.run,
    "fork": fork.run,
    "backup": backup.run,
    "listing": listing.run,
    "sdk": sdk.run,
    "crowd": crowd.run,
    "fleet": fleet.run,
}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", nargs="?", type=Path, help="transcripts; without it, some are generated")
    parser.add_argument("--only", choices=PARTS, action="append")
    options = parser.parse_args()
    if not shutil.which("jq"):
        parser.error("the baseline needs jq")
    if options.folder and not any(options.folder.rglob("*.jsonl")):
        parser.error(f"{options.folder} holds no .jsonl file")
    netns.isolate()
    print(f"{platform.platform()}, Python {platform.python_version()}, {os.cpu_count()} cores")
    failed = []
    with tempfile.TemporaryDirectory(prefix="bench") as root, ScriptedModel() as model:
        inputs = corpus.Corpus(Path(root), options.folder)
        for name in options.only or PARTS:
            began = time.monotonic()
            try:
                PARTS[name](Path(root, name), inputs, model)
            except Exception:  # The other parts' figures are still wanted.
                traceback.print_exc()
                failed.append(name)
            print(f"({name} took {time.monotonic() - began:.0f} s)\n", flush=True)
    if failed:
        sys.exit(f"failed: {', '.join(failed)}")


main()
