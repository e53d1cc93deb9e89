"""Time every feature beside the fastest peer or a stated baseline, and print a Markdown table.

    python benchmarks/run.py PEERS WORK [--only sage,http] [--sizes small]

PEERS is the folder of peer scripts, with the real tasks beside it in ../data. WORK keeps the peers' environments,
generated inputs and trained models, which are made on first use. Delete WORK/models to train those again.
Each side runs alone, in its own process. A percentage is hopsage's share of what the machine allows.
"""

import argparse
import sys
import traceback
from pathlib import Path

from groups import commands, headlines, ingestion, library, limits, requests, steps, tasks
from groups.bench import Bench
from groups.inputs import SIZES

GROUPS = {
    "machine": limits.machine,
    "steps": steps.steps,
    "ingest": ingestion.ingestion,
    "python": library.calls,
    "cli": commands.commands,
    "start": commands.start,
    "http": requests.requests,
    "pinsage": headlines.pinsage,
    "sage": headlines.sage,
    "inference": headlines.inference,
    "pages": tasks.pages,
    "gowalla": tasks.gowalla,
    "top": tasks.top,
}


def add_some_of(parser, flag, known):
    def chosen(text):
        if not set(names := text.split(",")) <= set(known):
            raise argparse.ArgumentTypeError(f"choose from {', '.join(known)}")
        return names

    parser.add_argument(flag, type=chosen, default=list(known), help=f"some of {', '.join(known)}")


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("peers", type=Path)
    parser.add_argument("work", type=Path)
    add_some_of(parser, "--only", GROUPS)
    add_some_of(parser, "--sizes", SIZES)
    options, failed = parser.parse_args(), []
    bench = Bench(options.peers.resolve(), options.work.resolve(), options.sizes)
    print("| work | interface | size | hopsage | peer | which | times better |\n" + "|---" * 7 + "|", flush=True)
    for name in options.only:
        try:
            GROUPS[name](bench)
        except Exception:  # a long run is worth finishing
            traceback.print_exc()
            failed.append(name)
    sys.exit(f"These groups failed: {', '.join(failed)}" if failed else 0)


if __name__ == "__main__":
    main()
