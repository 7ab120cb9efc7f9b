#!/usr/bin/env python3
"""Records which of a project's methods each of its test classes really executes.

Compiles one module of the repository's HEAD with javac, and runs each top-level test class in a JVM of its own.
Prints one line for each test class and method, with tabs between: the test class, the method's source file, its
class, its name, and the lowest and highest line of its code. WORK keeps what faults.py needs.

Needs Debian's junit5, libasm-java and strace.
"""

import argparse
import os
import re
import sys
import time
from pathlib import Path

from project import ASM, JUNIT, Project, Recording, Run, join_paths, run

TEST_ROOT = "src/test/java"
# A system call and its first path, as in `openat(AT_FDCWD, "\x2f\x61", O_RDONLY)`.
TRACED_CALL = re.compile(r'(\w+)\([^"\n]*"((?:\\x\w\w)+)"')


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("repo", type=Path)
    parser.add_argument("work", type=Path, help="a folder that does not exist yet")
    parser.add_argument("--module", default=".", help="the module's folder in the repository")
    parser.add_argument("--classpath", default="", help="the libraries, apart from JUnit")
    parser.add_argument("--sources", action="append", default=[], help="a source root besides src/main/java")
    parser.add_argument("--encoding", default="UTF-8")
    parser.add_argument("--java-option", action="append", default=[], help="an option for the tests' JVMs")
    parser.add_argument("--exclude", type=re.compile, help="a regular expression for test classes not to run")
    parser.add_argument("--timeout", type=float, default=30, help="seconds after which a test class is left out")
    args = parser.parse_args()

    libraries = [str(Path(jar).absolute()) for jar in args.classpath.split(os.pathsep) if jar]
    project = Project(args.work.resolve(), args.module, libraries, args.encoding, args.java_option)
    project.work.mkdir(parents=True)
    run("git", "clone", "-q", "--shared", args.repo, project.tree)
    build_tools(project)

    roots = [project.folder / root for root in ["src/main/java", *args.sources]]
    main_sources = java_files(roots)
    compiled = project.compile(main_sources, project.classes)
    if compiled.returncode != 0:
        sys.exit(compiled.stderr)
    test_sources = java_files([project.folder / TEST_ROOT])
    usable = compile_tests(project, test_sources)
    roots.append(project.folder / TEST_ROOT)

    tests = find_tests(project, usable)
    wanted = [test for test in tests if not (args.exclude and args.exclude.search(test))]
    runs = {}
    for test in wanted:
        if outcome := record(project, test, args.timeout):
            runs[test] = outcome
            print_methods(project, test, roots)

    sources = [source.relative_to(project.tree).as_posix() for source in main_sources + usable]
    Recording(project, sources, runs).save()
    passed = sum(outcome.passed for outcome in runs.values())
    print(
        f"{len(runs)} test classes recorded, of which {passed} pass. Left out: {len(tests) - len(wanted)} excluded, "
        f"{len(wanted) - len(runs)} unfinished, and {len(test_sources) - len(usable)} files that do not compile.",
        file=sys.stderr,
    )


def build_tools(project: Project) -> None:
    sources = Path(__file__).parent.glob("*.java")
    run("javac", "-cp", join_paths(*ASM, *JUNIT), "-d", project.tools, *sources)
    # On the boot class path, the agent is seen by every class loader that a test makes.
    boot_path = " ".join(["recorder.jar", *map(str, ASM)])
    manifest = project.work / "manifest.txt"
    manifest.write_text(f"Premain-Class: Recorder\nBoot-Class-Path: {boot_path}\n", encoding="utf-8")
    run("jar", "cfm", project.work / "recorder.jar", manifest, "-C", project.tools, "Recorder.class")


def java_files(roots: list[Path]) -> list[Path]:
    files = (file for root in roots for file in sorted(root.rglob("*.java")))
    return [file for file in files if file.name != "module-info.java"]


def compile_tests(project: Project, sources: list[Path]) -> list[Path]:
    """Drops the files with errors, such as a library that is missing, until the rest compile. Returns the rest."""
    while (compiled := project.compile(sources, project.classes)).returncode != 0:
        broken = {Path(path) for path in re.findall(r"^(.+\.java):\d+: error", compiled.stderr, re.MULTILINE)}
        if not broken:
            sys.exit(compiled.stderr)
        for source in sorted(broken):
            print(f"does not compile: {source.relative_to(project.tree)}", file=sys.stderr)
        sources = [source for source in sources if source not in broken]
    return sources


def find_tests(project: Project, sources: list[Path]) -> list[str]:
    """The top-level classes in which JUnit finds tests."""
    paths = (source.relative_to(project.folder / TEST_ROOT).with_suffix("") for source in sources)
    names = [".".join(path.parts) for path in paths if (project.classes / f"{path}.class").exists()]
    listing = project.work / "tests.txt"
    run(*project.java(), "Runner", "list", listing, *names, folder=project.folder)
    return listing.read_text(encoding="utf-8").split()


def record(project: Project, test: str, timeout: float) -> Run | None:
    """Runs a test class, and leaves its methods in `work/methods.tsv`. Returns None if it does not finish."""
    trace = project.work / "trace.txt"
    methods = project.work / "methods.tsv"
    methods.unlink(missing_ok=True)
    command = ["strace", "--follow-forks", "--seccomp-bpf", "--trace=%file", "--strings-in-hex=all", "-o", str(trace)]
    command += [*project.java(), f"-javaagent:{project.work / 'recorder.jar'}"]
    command += [f"-Drecorder.classes={project.classes}", f"-Drecorder.output={methods}", "Runner", "run", test]

    started = time.monotonic()
    exit_code = project.exit_code(command, timeout)
    seconds = time.monotonic() - started
    if exit_code is None or not methods.exists():
        print(f"unfinished: {test}", file=sys.stderr)
        return None
    if exit_code != 0:
        print(f"fails: {test}", file=sys.stderr)
    return Run(exit_code == 0, seconds, traced_files(project, trace))


def traced_files(project: Project, trace: Path) -> list[str]:
    """The project's files that any system call named, which covers every way to load a class or a resource."""
    files = set()
    for call, escaped in set(TRACED_CALL.findall(trace.read_text(encoding="utf-8"))):
        name = os.fsdecode(bytes.fromhex(escaped.replace("\\x", "")))
        path = Path(os.path.normpath(project.folder / name))
        # A folder must be opened to be listed. Every JVM looks at those on its class path.
        is_used = os.path.isfile(path) or (os.path.isdir(path) and call.startswith("open"))
        if is_used and path.is_relative_to(project.work):
            files.add(path.relative_to(project.work).as_posix())
    return sorted(files)


def print_methods(project: Project, test: str, roots: list[Path]) -> None:
    for line in (project.work / "methods.tsv").read_text(encoding="utf-8").splitlines():
        source, method = line.split("\t", 1)
        path = next(root / source for root in roots if (root / source).exists())
        print(test, path.relative_to(project.tree).as_posix(), method, sep="\t")


if __name__ == "__main__":
    main()
