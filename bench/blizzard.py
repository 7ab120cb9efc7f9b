"""Bug reports to files: dendra beside BLIZZARD, on the Eclipse systems of BLIZZARD's replication package.

Usage: blizzard.py PACKAGE WORK SYSTEM...

PACKAGE is a clone of masud-technope/BLIZZARD-Replication-Package-ESEC-FSE2018, and a SYSTEM is such as `ecf`.
WORK gets each system's sources, index and judgements, which `dendra eval search --judgements` can use again.
"""

import io
import json
import os
import subprocess
import sys
import tarfile
from pathlib import Path

DENDRA = os.environ.get("DENDRA", "dendra")


def read_folder(package: Path, folder: str) -> dict[str, bytes]:
    """Each file by its name. The clone may be bare."""
    archive = subprocess.run(["git", "-C", package, "archive", f"HEAD:{folder}"], check=True, capture_output=True)
    files = {}
    with tarfile.open(fileobj=io.BytesIO(archive.stdout)) as tar:
        for member in tar:
            content = tar.extractfile(member)
            if content:
                files[member.name] = content.read()
    return files


def text(content: bytes) -> str:
    return content.decode("cp1252", "replace")


def write_sources(package: Path, system: str, root: Path) -> None:
    """The package has numbered the files, and lists their real paths apart."""
    corpus = read_folder(package, f"Corpus/{system}")
    for line in text(read_folder(package, "Lucene-Index2File-Mapping")[f"{system}.ckeys"]).splitlines():
        number, original = line.split(":", 1)
        path = root / original.strip().replace("\\", "/").split(f"/ssystems/{system}/", 1)[1]
        if f"{number}.java" in corpus:
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(corpus[f"{number}.java"])


def judgements(package: Path, system: str) -> list[dict[str, object]]:
    """Every report counts, also one whose fixed files are not in the corpus."""
    fixed = read_folder(package, f"Goldset/{system}")
    reports = sorted(read_folder(package, f"BR-Raw/{system}").items())
    return [{"query": text(report), "relevant": text(fixed[name]).split()} for name, report in reports]


def published_mrr(package: Path, system: str) -> float:
    """A line of the package's results is such as `217966: [2, 5]`: a report, and the ranks of its fixed files."""
    reciprocals = []
    for content in read_folder(package, f"BLIZZARD/Result-Matched-Indices/{system}").values():
        for line in text(content).splitlines():
            ranks = [rank for rank in json.loads(line.split(":")[1]) if rank <= 10]
            reciprocals.append(1 / min(ranks) if ranks else 0)
    return sum(reciprocals) / len(reciprocals)


def main() -> None:
    package, work = Path(sys.argv[1]), Path(sys.argv[2])
    for system in sys.argv[3:]:
        index, queries = work / f"{system}.index", work / f"{system}.json"
        if not queries.exists():
            write_sources(package, system, work / system)
            queries.write_text(json.dumps(judgements(package, system)))
        subprocess.run([DENDRA, "index", work / system, "--index", index], check=True, capture_output=True)
        command = [DENDRA, "eval", "search", "--files", "--judgements", str(queries), "--index", str(index), "--json"]
        scores = json.loads(subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout)
        ours, theirs = scores["mrr"], published_mrr(package, system)
        print(f"{system}: {len(scores['queries'])} reports, MRR@10 {ours:.3f}, plain BM25 {scores['bm25_mrr']:.3f},")
        print(f"  BLIZZARD {theirs:.3f}, {ours / theirs:.2f} times")


if __name__ == "__main__":
    main()
