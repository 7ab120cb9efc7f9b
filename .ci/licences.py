"""Fails if a crate that goes into the binary cannot be used under a permissive licence."""

import re
import subprocess
import sys

PERMISSIVE = {
    "0BSD", "Apache-2.0", "BSD-2-Clause", "BSD-3-Clause", "BSL-1.0", "CC0-1.0", "CDLA-Permissive-2.0", "ISC", "MIT",
    "MIT-0", "Unicode-3.0", "Unlicense", "Zlib",
}  # fmt: skip
# The tokenizer needs it. MPL-2.0 asks only that changes to its own files be shared, and there are none.
REVIEWED = {("colored", "MPL-2.0")}


def is_allowed(expression: str) -> bool:
    """Evaluates an SPDX expression, innermost brackets first. An exception only grants more."""
    expression = re.sub(r" WITH \S+?(?=[ )]|$)", "", expression.replace("/", " OR "))
    while group := re.search(r"\(([^()]*)\)", expression):
        expression = expression.replace(group[0], "MIT" if is_allowed(group[1]) else "refused")
    return any(all(it.strip() in PERMISSIVE for it in choice.split(" AND ")) for choice in expression.split(" OR "))


command = ["cargo", "tree", "--locked", "--edges", "normal,no-proc-macro", "--prefix", "none", "--format", "{p}|{l}"]
crates = {line.removesuffix(" (*)") for line in subprocess.check_output(command, text=True).splitlines()}
licences = {(crate.split()[0], crate.partition("|")[2]) for crate in crates} - REVIEWED
refused = sorted(f"{name}: {licence}" for name, licence in licences if not is_allowed(licence))
sys.exit("\n".join(["These licences need a look:", *refused]) if refused else 0)
