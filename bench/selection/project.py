"""Compiling and testing a project with the Maven layout without Maven, and asking dendra about it."""

import json
import os
import shutil
import signal
import subprocess
import sys
from dataclasses import asdict, dataclass
from pathlib import Path

DENDRA = os.environ.get("DENDRA", "dendra")

# Where Debian's junit5 and libasm-java put their jars.
JARS = Path("/usr/share/java")
ASM = [JARS / "asm.jar", JARS / "asm-tree.jar"]
JUNIT = [
    JARS / f"{name}.jar"
    for name in [
        "apiguardian-api",
        "hamcrest",
        "junit-jupiter-api",
        "junit-jupiter-engine",
        "junit-jupiter-params",
        "junit-platform-commons",
        "junit-platform-engine",
        "junit-platform-launcher",
        "junit-vintage-engine",
        "junit4",
        "opentest4j",
        "univocity-parsers",
    ]
]

# These JVMs live for seconds, so the optimising compiler mostly costs time.
QUICK_START = ["-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC"]
RESOURCE_ROOTS = ["src/test/resources", "src/main/resources"]


@dataclass
class Project:
    """One module of a repository, copied to `work/tree` so that its tests cannot dirty the original."""

    work: Path
    module: str
    libraries: list[str]
    encoding: str
    java_options: list[str]

    @property
    def tree(self) -> Path:
        return self.work / "tree"

    @property
    def folder(self) -> Path:
        return self.tree / self.module

    @property
    def classes(self) -> Path:
        return self.work / "classes"

    @property
    def tools(self) -> Path:
        return self.work / "tools"

    def class_path(self, *first: Path) -> str:
        resources = [self.folder / root for root in RESOURCE_ROOTS]
        return join_paths(*first, self.classes, *resources, *self.libraries, *JUNIT, self.tools)

    def compile(self, sources: list[Path], output: Path) -> subprocess.CompletedProcess[str]:
        output.mkdir(parents=True, exist_ok=True)
        command: list[str | Path] = ["javac", *(f"-J{option}" for option in QUICK_START)]
        command += ["-proc:none", "-nowarn", "-Xmaxerrs", "10000", "-encoding", self.encoding]
        command += ["-cp", self.class_path(), "-d", output, *sources]
        return subprocess.run(command, capture_output=True, text=True, errors="replace", check=False)

    def java(self, *first: Path) -> list[str]:
        """The start of a command that runs the project's classes, with those under `first` taking their place."""
        temporary = f"-Djava.io.tmpdir={self.work / 'temporary'}"
        return ["java", *QUICK_START, temporary, *self.java_options, "-cp", self.class_path(*first)]

    def exit_code(self, command: list[str], timeout: float) -> int | None:
        """Runs a test's command, with its output in `work/test.log`. Returns None if it takes too long."""
        empty(self.work / "temporary")
        with (self.work / "test.log").open("wb") as log:
            process = subprocess.Popen(
                command, cwd=self.folder, stdin=subprocess.DEVNULL, stdout=log, stderr=log, start_new_session=True
            )
        try:
            return process.wait(timeout)
        except subprocess.TimeoutExpired:
            return None
        finally:
            if process.poll() is None:
                os.killpg(process.pid, signal.SIGKILL)
                process.wait()


@dataclass
class Run:
    """What a test class did before any fault."""

    passed: bool
    seconds: float
    # The classes and resources that it opened or looked for, and the folders that it listed, relative to `work`.
    files: list[str]


@dataclass
class Recording:
    project: Project
    # The files that compiled, relative to the repository's root.
    sources: list[str]
    runs: dict[str, Run]

    def save(self) -> None:
        (self.project.work / "recording.json").write_text(json.dumps(asdict(self), default=str), encoding="utf-8")

    @staticmethod
    def load(work: Path) -> "Recording":
        saved = json.loads((work / "recording.json").read_text(encoding="utf-8"))
        project = Project(**(saved["project"] | {"work": work}))
        return Recording(project, saved["sources"], {name: Run(**fields) for name, fields in saved["runs"].items()})


def index(repo: Path, folder: Path, revision: str) -> None:
    """Indexes a commit without models, which test selection does not use."""
    pipeline = folder.with_suffix(".toml")
    pipeline.write_text("[embeddings]\n[networks]\n", encoding="utf-8")
    run(DENDRA, "index", repo, "--index", folder, "--pipeline", pipeline, "--rev", revision)


def selected_tests(repo: Path, folder: Path, *revisions: str) -> list[str]:
    """The test classes that `dendra impact` selects, the likeliest to fail first."""
    answer = json.loads(run(DENDRA, "impact", *revisions, "--index", folder, "--json", folder=repo))
    return [test["name"] for test in answer["tests"]]


def run(*command: str | Path, folder: Path | None = None) -> str:
    """Returns the command's output, or ends the benchmark with its errors."""
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True, errors="replace", check=False)
    if done.returncode != 0:
        sys.exit(f"{done.stderr}{Path(command[0]).name} exited with {done.returncode}")
    return done.stdout


def join_paths(*paths: str | Path) -> str:
    return os.pathsep.join(map(str, paths))


def empty(folder: Path) -> Path:
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(parents=True)
    return folder
