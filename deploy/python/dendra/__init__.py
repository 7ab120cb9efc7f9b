"""Opens a dendra index as a DuckDB connection."""

import os
import subprocess
from importlib.metadata import distribution

import duckdb

__all__ = ["DendraError", "connect"]


class DendraError(Exception):
    """dendra refused, and this is its message."""


def connect(index: str | os.PathLike[str] | None = None, head: str | None = None) -> duckdb.DuckDBPyConnection:
    """The tables of the current snapshot, as views. By default, the index is the one that the command would use."""
    options = {"--index": index, "--head": head}
    command = [_binary(), "views", *(f"{flag}={os.fspath(value)}" for flag, value in options.items() if value)]
    views = subprocess.run(command, capture_output=True, encoding="utf-8", check=False)
    if views.returncode != 0:
        raise DendraError(views.stderr.strip())
    return duckdb.connect().execute(views.stdout)


def _binary() -> str:
    """The one that was installed with this package, which need not be on the PATH."""
    files = distribution("dendra").files or []
    return next(str(file.locate()) for file in files if file.name == "dendra")
