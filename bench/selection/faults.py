#!/usr/bin/env python3
"""Seeds faults in fields, constants and resources, and looks for failing tests that `dendra impact` leaves out.

WORK is a folder that record.py wrote. Each fault is applied to the work tree, dendra selects tests, and the test
classes that it did not select are run. One that passed before and now fails twice is a miss. A class is skipped
only if, in the recording, it opened no class or resource that the fault changes.

Outcomes do not depend on dendra, so they are kept in WORK, and a second run is much faster.
"""

import argparse
import json
import random
import re
import sys
from collections import Counter, defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import zip_longest
from pathlib import Path

from project import RESOURCE_ROOTS, Project, Recording, empty, index, run, selected_tests

# How many selected classes to run, at most, to learn whether any test notices a fault.
DETECTION_RUNS = 5
COLUMNS = ["faults", "detected", "missed"]


@dataclass(frozen=True)
class Field:
    """A line that Fields.java prints."""

    kind: str
    path: str
    line: int
    name: str
    start: int
    end: int
    replacement: str


@dataclass(frozen=True)
class Fault:
    kind: str
    path: str
    # None for a resource.
    field: Field | None = None

    def __str__(self) -> str:
        if self.field is None:
            return f"{self.kind} {self.path}"
        return f"{self.kind} {self.path}:{self.field.line} {self.field.name} = {self.field.replacement}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("work", type=Path)
    parser.add_argument("--faults", type=int, default=70)
    parser.add_argument("--seed", type=int, default=0)
    args = parser.parse_args()

    recording = Recording.load(args.work.resolve())
    project = recording.project
    # A run that was killed may have left its fault behind.
    run("git", "-C", project.tree, "restore", ".")
    # dendra gets a clone of its own, since the tests leave files in theirs.
    repo = empty(project.work / "repo")
    run("git", "clone", "-q", "--shared", project.tree, repo)
    index_folder = empty(project.work / "index")
    index(repo, index_folder, "HEAD")

    fields = list_fields(recording)
    trials = Trials(recording, fields)
    counts = {column: Counter[str]() for column in COLUMNS}
    shares = []
    for fault in shuffled_faults(project, fields, random.Random(args.seed)):
        if counts["faults"].total() == args.faults:
            break
        exposed = trials.exposed_tests(fault)
        if not exposed:
            continue
        with applied(fault, repo, project.encoding):
            selected = [test for test in selected_tests(repo, index_folder) if test in recording.runs]
        missed = [test for test in exposed if test not in selected and trials.fails(fault, test)]
        likeliest = [test for test in selected if test in exposed][:DETECTION_RUNS]
        detected = bool(missed) or any(trials.fails(fault, test) for test in likeliest)

        counts["faults"][fault.kind] += 1
        counts["detected"][fault.kind] += detected
        counts["missed"][fault.kind] += bool(missed)
        shares.append(len(selected) / len(recording.runs))
        verdict = "detected" if detected else "not detected"
        print(f"{fault}: {len(selected)} selected, {len(exposed)} exposed, {verdict}", flush=True)
        for test in missed:
            print(f"  MISS {test}", flush=True)

    print_table(counts)
    print(f"{sum(shares) / len(shares):.1%} of {len(recording.runs)} test classes selected on average")
    sys.exit(1 if counts["missed"].total() else 0)


def print_table(counts: dict[str, Counter[str]]) -> None:
    print(f"\n{'':18}", *(f"{column:>9}" for column in COLUMNS))
    for kind in sorted(counts["faults"]):
        print(f"{kind:18}", *(f"{counts[column][kind]:9}" for column in COLUMNS))
    print(f"{'all':18}", *(f"{counts[column].total():9}" for column in COLUMNS))


def list_fields(recording: Recording) -> list[Field]:
    project = recording.project
    arguments = [project.encoding, project.class_path(), *recording.sources]
    fields = []
    for row in run("java", "-cp", project.tools, "Fields", *arguments, folder=project.tree).splitlines():
        kind, path, line, name, start, end, replacement = row.split("\t")
        fields.append(Field(kind, path, int(line), name, int(start), int(end), replacement))
    return fields


def shuffled_faults(project: Project, fields: list[Field], chance: random.Random) -> list[Fault]:
    """Every possible fault, in a random order in which the kinds take turns."""
    by_kind = defaultdict[str, list[Fault]](list)
    for field in fields:
        # There are many version numbers, and a round trip in one JVM cannot notice them.
        if "src/test/" not in field.path and field.name != "serialVersionUID":
            by_kind[field.kind].append(Fault(field.kind, field.path, field))
    for path in run("git", "ls-files", "-z", "--full-name", *RESOURCE_ROOTS, folder=project.folder).split("\0")[:-1]:
        subject = "service" if "META-INF/services/" in path else "resource"
        for kind in [f"{subject} edit", f"{subject} deletion"]:
            by_kind[kind].append(Fault(kind, path))
    for faults in by_kind.values():
        chance.shuffle(faults)
    return [fault for turn in zip_longest(*by_kind.values()) for fault in turn if fault]


@contextmanager
def applied(fault: Fault, repo: Path, encoding: str) -> Iterator[None]:
    file = repo / fault.path
    original = file.read_bytes()
    try:
        if fault.field:
            before, expression, after = split_at(fault.field, original.decode(encoding))
            file.write_bytes((before + fault.field.replacement.replace("%s", expression) + after).encode(encoding))
        elif fault.kind.endswith("edit"):
            file.write_bytes(original[: len(original) // 2])
        else:
            file.unlink()
        yield
    finally:
        file.write_bytes(original)


def split_at(field: Field, source: str) -> list[str]:
    """The text before the field's expression, the expression, and the text after it."""
    units = source.encode("utf-16-le")
    parts = [units[: 2 * field.start], units[2 * field.start : 2 * field.end], units[2 * field.end :]]
    return [part.decode("utf-16-le") for part in parts]


class Trials:
    """Compiles faults and runs tests on them, and remembers the results in `work/trials.json`."""

    def __init__(self, recording: Recording, fields: list[Field]) -> None:
        self.recording = recording
        self.project = recording.project
        self.file = self.project.work / "trials.json"
        saved = json.loads(self.file.read_text(encoding="utf-8")) if self.file.exists() else {}
        # For each fault: the files that it changes, and which tests it fails.
        self.changes: dict[str, list[str]] = saved.get("changes", {})
        self.failures: dict[str, dict[str, bool]] = saved.get("failures", {})

        self.faulty_classes = self.project.work / "faulty-classes"
        self.compiled: Fault | None = None
        self.texts = {path: (self.project.tree / path).read_bytes() for path in recording.sources}
        self.constants = [(field.name, self.words_of(field)) for field in fields if field.kind == "constant"]

    def exposed_tests(self, fault: Fault) -> list[str]:
        """The passing test classes that opened something which the fault changes."""
        if str(fault) not in self.changes:
            self.changes[str(fault)] = self.changed_files(fault)
            self.save()
        changed = set(self.changes[str(fault)])
        runs = self.recording.runs
        return [test for test in runs if runs[test].passed and not changed.isdisjoint(runs[test].files)]

    def fails(self, fault: Fault, test: str) -> bool:
        known = self.failures.setdefault(str(fault), {})
        if test not in known:
            # The second run keeps a flaky test from counting.
            known[test] = self.fails_once(fault, test) and self.fails_once(fault, test)
            self.save()
        return known[test]

    def fails_once(self, fault: Fault, test: str) -> bool:
        self.compile(fault)
        command = [*self.project.java(self.faulty_classes), "Runner", "run", test]
        # A fault can make a test loop for ever.
        timeout = 5 + 3 * self.recording.runs[test].seconds
        with applied(fault, self.project.tree, self.project.encoding):
            return self.project.exit_code(command, timeout) != 0

    def changed_files(self, fault: Fault) -> list[str]:
        """Relative to `work`. There are none if the fault does not compile."""
        work = self.project.work
        if fault.field is None:
            # A test may also find a resource by listing its folder.
            resource = (self.project.tree / fault.path).relative_to(work)
            return [resource.as_posix(), resource.parent.as_posix()]
        self.compile(fault)
        changed = []
        for faulty in self.faulty_classes.rglob("*.class"):
            original = self.project.classes / faulty.relative_to(self.faulty_classes)
            if original.exists() and original.read_bytes() != faulty.read_bytes():
                changed.append(original.relative_to(work).as_posix())
        return changed

    def compile(self, fault: Fault) -> None:
        """Fills `faulty_classes` with the classes that the fault may change."""
        if self.compiled == fault:
            return
        self.compiled = fault
        empty(self.faulty_classes)
        if fault.field is None:
            return
        sources = [self.project.tree / path for path in self.sources_to_compile(fault.field)]
        with applied(fault, self.project.tree, self.project.encoding):
            if self.project.compile(sources, self.faulty_classes).returncode != 0:
                empty(self.faulty_classes)

    def sources_to_compile(self, field: Field) -> list[str]:
        """javac copies a constant into each file that names it, or names a constant computed from it."""
        if field.kind != "constant":
            return [field.path]
        names = {field.name}
        while computed := {name for name, words in self.constants if words & names} - names:
            names |= computed
        return [path for path, text in self.texts.items() if any(name.encode() in text for name in names)]

    def words_of(self, constant: Field) -> set[str]:
        _, expression, _ = split_at(constant, self.texts[constant.path].decode(self.project.encoding))
        return set(re.findall(r"[\w$]+", expression))

    def save(self) -> None:
        self.file.write_text(json.dumps({"changes": self.changes, "failures": self.failures}), encoding="utf-8")


if __name__ == "__main__":
    main()
