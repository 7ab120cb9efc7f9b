"""Asks dendra and CodeGraph the same questions through the official MCP client, and scores their answers.

Usage: ask.py CLASSPATH REPOSITORY...

It needs the package `mcp`, a JDK, and `dendra` and `codegraph` on the PATH. Each tool gets a clone of each repository.
The calls are fixed for each kind of question. A second call is made only when the first says that its list goes on.
"""

import asyncio
import os
import re
import statistics
import subprocess
import sys
import tempfile
from collections import defaultdict
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from mcp import Client, StdioServerParameters
from questions import Project, Question

# CodeGraph lists only `explore` by default. Its other tools answer these questions in far fewer bytes.
ENVIRONMENT = os.environ | {
    "DO_NOT_TRACK": "1",
    "CODEGRAPH_TELEMETRY": "0",
    "CODEGRAPH_NO_DAEMON": "1",
    "CODEGRAPH_MCP_TOOLS": "explore,node,callers",
}
LISTS = {"uses", "implementations", "breakage"}


@dataclass
class Score:
    kind: str
    # It has all that is expected, and if it is a list, names no other file.
    is_right: bool
    calls: int
    size: int


async def call(client: Client, tool: str, arguments: dict[str, Any]) -> str:
    return "".join(part.text for part in (await client.call_tool(tool, arguments)).content)


def run(root: Path, *command: str) -> str:
    return subprocess.check_output(command, cwd=root, env=ENVIRONMENT, stdin=subprocess.DEVNULL, text=True)


async def ask_dendra(client: Client, _: Path, question: Question) -> list[str]:
    first = question.symbols[0]
    requests: dict[str, tuple[str, dict[str, Any]]] = {
        "definition": ("show", {"symbol": first}),
        "uses": ("uses", {"symbol": first}),
        "implementations": ("implementations", {"symbol": first}),
        "route": ("path", {"from": first, "to": question.symbols[-1]}),
        "breakage": ("callers", {"method": first}),
        "tests": ("impact", {}),
    }
    tool, arguments = requests[question.kind]
    answers = [await call(client, tool, arguments)]
    if "set `max_tests`" in answers[0]:
        answers.append(await call(client, tool, {"max_tests": 500}))
    elif more := re.search(r"go on from offset (\d+)", answers[0]):
        answers.append(await call(client, tool, arguments | {"offset": int(more[1]), "limit": 500}))
    return answers


async def ask_codegraph(client: Client, root: Path, question: Question) -> list[str]:
    """Two kinds have a command but no tool. For a breakage, it is asked for the callers before it sees the edit."""
    first = question.symbols[0]
    match question.kind:
        case "definition":
            return [await call(client, "codegraph_node", {"symbol": first, "includeCode": True})]
        case "implementations":
            return [run(root, "codegraph", "implementations", first)]
        case "route":
            return [await call(client, "codegraph_explore", {"query": " ".join(question.symbols)})]
        case "tests":
            return [run(root, "codegraph", "affected", question.path)]
        case _:
            return [await call(client, "codegraph_callers", {"symbol": first, "limit": 500})]


def score(question: Question, answers: list[str]) -> Score:
    text = "\n".join(answers)
    has_all = all(re.search(rf"\b{re.escape(word)}\b", text) for word in question.expected)
    others = set(re.findall(r"\w+\.java", text)) - question.expected - {Path(question.path).name}
    return Score(question.kind, has_all and not (question.kind in LISTS and others), len(answers), len(text.encode()))


def edited(text: str, offset: int, inserted: str) -> str:
    """javac's offsets count UTF-16 units."""
    at = len(text.encode("utf-16-le")[: 2 * offset].decode("utf-16-le"))
    return text[:at] + inserted + text[at:]


Ask = Callable[[Client, Path, Question], Awaitable[list[str]]]


async def examine(root: Path, server: list[str], ask: Ask, questions: list[Question]) -> list[Score]:
    scores = []
    parameters = StdioServerParameters(command=server[0], args=server[1:], cwd=root, env=ENVIRONMENT)
    async with Client(parameters) as client:
        for question in questions:
            file = root / question.path
            before = file.read_bytes()
            if question.edit and ask is ask_dendra:
                file.write_bytes(edited(before.decode(), *question.edit).encode())
            answers = await ask(client, root, question)
            if question.edit and ask is ask_dendra:
                file.write_bytes(before)
            scores.append(score(question, answers))
            if not scores[-1].is_right:
                print(f"{server[0]} is wrong on {question}", file=sys.stderr)
    return scores


def main() -> None:
    classpath, *repositories = sys.argv[1:]
    scores: dict[str, list[Score]] = defaultdict(list)
    for repository in repositories:
        with tempfile.TemporaryDirectory() as scratch:
            ours, theirs = Path(scratch, "dendra"), Path(scratch, "codegraph")
            for clone in [ours, theirs]:
                subprocess.run(["git", "clone", "-q", repository, clone], check=True)
            questions = Project(ours, classpath).questions()
            run(theirs, "codegraph", "init", ".")
            scores["dendra"] += asyncio.run(examine(ours, ["dendra", "mcp"], ask_dendra, questions))
            scores["CodeGraph"] += asyncio.run(examine(theirs, ["codegraph", "serve", "--mcp"], ask_codegraph, questions))
    for tool, own in scores.items():
        for kind in [*dict.fromkeys(it.kind for it in own), "all"]:
            chosen = [it for it in own if kind in (it.kind, "all")]
            right = sum(it.is_right for it in chosen)
            size = statistics.median(it.size for it in chosen)
            calls = max(it.calls for it in chosen)
            print(f"{tool:10}{kind:16}{right:3} of {len(chosen):<3} median {size:6.0f} bytes, at most {calls} calls")


if __name__ == "__main__":
    main()
