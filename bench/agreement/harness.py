"""Running dendra, opening its views, and copying Java sources."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path
from typing import Any, NoReturn

import duckdb

DENDRA = os.environ.get("DENDRA", "dendra")


def run(*command: str | Path, stdin: str | None = None) -> str:
    """Returns the command's output, or ends the check with its last error line."""
    done = subprocess.run(command, input=stdin, capture_output=True, encoding="utf-8", check=False)
    if done.returncode != 0:
        reason = (done.stderr.strip().splitlines() or ["no message"])[-1]
        sys.exit(f"{Path(command[0]).name} {command[1]} exited with {done.returncode}: {reason}")
    return done.stdout


def json_lines(text: str) -> list[dict[str, Any]]:
    return [json.loads(line) for line in text.split("\n") if line.strip()]


def open_views(index: Path) -> duckdb.DuckDBPyConnection:
    db = duckdb.connect()
    db.execute((index / "views.sql").read_text(encoding="utf-8"))
    return db


def read_sources(root: Path) -> dict[str, str]:
    """The Java files under a folder, by relative path."""
    paths = (p for p in sorted(root.rglob("*.java")) if p.is_file() and not p.is_symlink())
    return {p.relative_to(root).as_posix(): p.read_text("utf-8-sig", "replace") for p in paths}


def commit_sources(sources: dict[str, str], repo: Path) -> Path:
    """Makes a repository whose only commit holds these files."""
    shutil.rmtree(repo, ignore_errors=True)
    for path, text in sources.items():
        (repo / path).parent.mkdir(parents=True, exist_ok=True)
        (repo / path).write_text(text, encoding="utf-8")
    run("git", "init", "-q", repo)
    run("git", "-C", repo, "add", "-A", "-f")
    run(
        "git", "-C", repo, "-c", "user.name=check", "-c", "user.email=check@example.invalid", "commit", "-qm", "Sources"
    )
    return repo


def javac_calls(root: Path, classpath: str) -> list[dict[str, Any]]:
    return json_lines(run("java", Path(__file__).with_name("CallOracle.java"), "--classpath", classpath, root))


def finish(holds: bool, figures: str) -> NoReturn:
    print(figures)
    sys.exit(0 if holds else 1)
