"""A CocoIndex pipeline that lists each method of the working folder, with the names that it calls."""

import json
from pathlib import Path

import cocoindex
import tree_sitter
import tree_sitter_java
from cocoindex.connectors import localfs
from cocoindex.resources.file import PatternFilePathMatcher

JAVA = tree_sitter.Language(tree_sitter_java.language())
METHODS = tree_sitter.Query(JAVA, "(method_declaration) @found")
CALLS = tree_sitter.Query(JAVA, "(method_invocation name: (_) @found)")


def find(query: tree_sitter.Query, node: tree_sitter.Node) -> list[tree_sitter.Node]:
    return list(tree_sitter.QueryCursor(query).captures(node).get("found", []))


async def extract(file: localfs.File) -> None:
    tree = tree_sitter.Parser(JAVA).parse(await file.read())
    rows = [
        [node.text.decode(errors="replace") for node in [method, *find(CALLS, method)]]
        for method in find(METHODS, tree.root_node)
    ]
    localfs.declare_file(Path("../methods", f"{file.file_path.path}.json"), json.dumps(rows), create_parent_dirs=True)


remembered = cocoindex.fn(memo=True)(extract)


async def main() -> None:
    files = localfs.walk_dir(Path("."), recursive=True, path_matcher=PatternFilePathMatcher(["**/*.java"]))
    await cocoindex.mount_each(remembered, files.items())


app = cocoindex.App(cocoindex.AppConfig(name="methods"), cocoindex.fn(main))
