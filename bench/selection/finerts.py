#!/usr/bin/env python3
"""Compares the share of test classes that `dendra impact` selects with the shares of STARTS and Ekstazi.

FINERTS is a checkout of github.com/EngineeringSoftware/FineRTS, whose cmp_tools/OWNER_NAME.json records what each
tool selected on 50 commits of a project. Each REPO is a clone of such a project, in a folder called NAME.
Commits that change a build file are left out: dendra selects every test for those, and the others may not.
"""

import argparse
import json
import re
import tempfile
from itertools import pairwise
from pathlib import Path
from statistics import mean
from typing import Any

from project import index, run, selected_tests

TOOLS = ["dendra", "STARTS", "Ekstazi"]
BUILD_FILE = re.compile(r"(^|/)(pom\.xml$|\.mvn/|[^/]*\.gradle(\.kts)?$)")

# For one commit, the share of its test classes that each tool selects.
Shares = dict[str, float]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("finerts", type=Path)
    parser.add_argument("repos", type=Path, nargs="+")
    parser.add_argument("--commits", action="store_true", help="also print a line for each commit")
    args = parser.parse_args()

    print(f"{'':22} {'commits':>8}", *(f"{tool:>8}" for tool in TOOLS))
    overall: list[Shares] = []
    for repo in args.repos:
        [file] = args.finerts.glob(f"cmp_tools/*_{repo.name}.json")
        by_commit = compare(repo.resolve(), json.loads(file.read_text(encoding="utf-8")))
        if args.commits:
            for commit, shares in by_commit.items():
                print_row(f"  {commit}", [shares])
        print_row(repo.name, list(by_commit.values()))
        overall += by_commit.values()
    print_row("all", overall)


def compare(repo: Path, records: list[dict[str, Any]]) -> dict[str, Shares]:
    """Each tool chose by the changes since the previous record, which is not always the commit's parent."""
    by_commit = {}
    with tempfile.TemporaryDirectory() as scratch:
        index_folder = Path(scratch, "index")
        for previous, record in pairwise(records):
            revisions = [previous["sha"], record["sha"]]
            changed = run("git", "-C", repo, "diff", "--name-only", "--no-renames", *revisions).splitlines()
            every_test = top_level(record["retestall_test_classes"])
            if not every_test or any(BUILD_FILE.search(path) for path in changed):
                continue
            index(repo, index_folder, record["sha"])
            choices = {
                "dendra": selected_tests(repo, index_folder, *revisions),
                "STARTS": record["starts_test_classes"],
                "Ekstazi": record["ekstazi_test_classes"],
            }
            # Only the classes that the project's build ran count, for every tool.
            chosen = {tool: top_level(choices[tool]) & every_test for tool in TOOLS}
            by_commit[record["sha"]] = {tool: len(chosen[tool]) / len(every_test) for tool in TOOLS}
    return by_commit


def top_level(classes: list[str]) -> set[str]:
    return {name.partition("$")[0] for name in classes}


def print_row(title: str, commits: list[Shares]) -> None:
    means = (mean(shares[tool] for shares in commits) for tool in TOOLS)
    print(f"{title:22} {len(commits):8}", *(f"{share:8.1%}" for share in means), flush=True)


if __name__ == "__main__":
    main()
