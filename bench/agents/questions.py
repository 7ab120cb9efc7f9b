"""Draws ten questions about a repository, whose answers come from javac."""

import random
import re
import subprocess
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

# How many files a list's right answer has.
FILES = range(2, 13)


@dataclass
class Question:
    kind: str
    # As `Type.member`. A route has two.
    symbols: list[str]
    # The file that declares the first.
    path: str
    # A right answer has each of these words.
    expected: set[str]
    # Made before the question is asked, as an offset in that file and a text to insert.
    edit: tuple[int, str] | None = None


@dataclass
class Declaration:
    symbol: str
    path: str
    more: list[str]
    users: set[tuple[str, str]] = field(default_factory=set)

    @property
    def name(self) -> str:
        return re.sub(r".*[.$](?=\w+(#|$))", "", self.symbol.split("(")[0]).replace("#", ".")

    @property
    def using_files(self) -> set[str]:
        """Without its own, which an answer may name for other reasons."""
        return {Path(path).name for _, path in self.users if path != self.path}


class Project:
    def __init__(self, root: Path, classpath: str) -> None:
        facts = subprocess.check_output(["java", Path(__file__).with_name("Facts.java"), root, classpath], text=True)
        rows = [line.split("\t") for line in facts.splitlines()]
        self.declared: dict[str, dict[str, Declaration]] = defaultdict(dict)
        for kind, symbol, path, _, more in rows:
            if kind != "use":
                self.declared[kind][symbol] = Declaration(symbol, path, more.split())
        self.callees: dict[str, set[str]] = defaultdict(set)
        for kind, symbol, path, _, user in rows:
            used = self.declared["method"].get(symbol) or self.declared["field"].get(symbol)
            if kind == "use" and used:
                used.users.add((user, path))
                if symbol in self.declared["method"]:
                    self.callees[user].add(symbol)
        self.namesakes = Counter(it.name for kind in self.declared.values() for it in kind.values())
        self.overridden = {it.name.split(".")[-1] for it in self.declared["method"].values() if it.more[3] == "true"}
        self.rng = random.Random(0)

    def draw(self, kind: str) -> list[Declaration]:
        """Those in main code that `Type.member` alone identifies, since not every tool can name an overload."""
        found = [it for it in self.declared[kind].values() if self.is_nameable(it)]
        self.rng.shuffle(found)
        return found

    def is_nameable(self, declared: Declaration) -> bool:
        is_local = re.search(r"\$\d", declared.symbol)
        return self.namesakes[declared.name] == 1 and "/test/" not in declared.path and not is_local

    def plain_methods(self) -> list[Declaration]:
        """With overrides, what counts as a use is a matter of taste."""
        return [it for it in self.draw("method") if it.name.split(".")[-1] not in self.overridden]

    def definitions(self) -> Iterator[Question]:
        for method in self.draw("method"):
            yield Question("definition", [method.name], method.path, {Path(method.path).name, method.name.split(".")[1]})

    def uses(self, members: list[Declaration]) -> Iterator[Question]:
        for member in members:
            if len(member.using_files) in FILES:
                yield Question("uses", [member.name], member.path, member.using_files)

    def implementations(self) -> Iterator[Question]:
        for ty in self.draw("type"):
            files = {Path(it.path).name for it in self.declared["type"].values() if ty.symbol in it.more}
            files.discard(Path(ty.path).name)
            if len(files) in FILES:
                yield Question("implementations", [ty.name], ty.path, files)

    def routes(self) -> Iterator[Question]:
        """Three calls long, where there is only one such chain and no shorter one."""
        methods = self.declared["method"]
        for start in self.draw("method"):
            chains = [[start.symbol]]
            seen = {start.symbol}
            for _ in range(3):
                chains = [[*it, to] for it in chains for to in sorted(self.callees[it[-1]]) if to not in seen]
                seen.update(it[-1] for it in chains)
            ends = Counter(it[-1] for it in chains)
            for chain in chains:
                if ends[chain[-1]] == 1 and self.is_nameable(methods[chain[-1]]):
                    between = {methods[it].name.split(".")[-1] for it in chain[1:-1]}
                    yield Question("route", [start.name, methods[chain[-1]].name], start.path, between)
                    break

    def breakages(self) -> Iterator[Question]:
        for method in self.plain_methods():
            if len(method.using_files) in FILES and "..." not in method.symbol:
                parameter = "long added" if method.symbol.endswith("()") else "long added, "
                edit = (int(method.more[0]) + 1, parameter)
                yield Question("breakage", [method.name], method.path, method.using_files, edit)

    def tests(self) -> Iterator[Question]:
        """A right answer has at least the classes with a test from which a chain of calls leads to the method."""
        methods = self.declared["method"]
        for method in self.plain_methods():
            reached = {method.symbol}
            waiting = [method]
            while waiting:
                for user, _ in waiting.pop().users:
                    if user in methods and user not in reached:
                        reached.add(user)
                        waiting.append(methods[user])
            classes = {Path(methods[it].path).stem for it in reached if methods[it].more[2] == "true"}
            if len(classes) in FILES:
                edit = (int(method.more[1]) + 1, " System.nanoTime(); ")
                yield Question("tests", [method.name], method.path, classes, edit)

    def questions(self) -> list[Question]:
        plan = [
            (self.definitions(), 1),
            (self.uses(self.plain_methods()), 1),
            (self.uses(self.draw("field")), 1),
            (self.implementations(), 2),
            (self.routes(), 2),
            (self.breakages(), 2),
            (self.tests(), 1),
        ]
        return [next(source) for source, count in plan for _ in range(count)]
