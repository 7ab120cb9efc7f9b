"""Prints judgements for `dendra eval search`: a few words of a Javadoc's first sentence, which stays in the index.

Usage: summary_queries.py INDEX

The other queries from Javadoc hide it, so without these the ranker would learn to ignore a summary. It needs duckdb.
"""

import json
import random
import re
import sys
from pathlib import Path

import duckdb

QUERIES_OF_A_KIND = 170


def summary_words(doc: str) -> list[str]:
    sentence = re.split(r"\.\s|(?m:^\s*@)", doc)[0]
    return re.findall(r"\w+", re.sub(r"\{@\w+|<[^>]*>", " ", sentence).lower())


def main() -> None:
    db = duckdb.connect()
    db.execute((Path(sys.argv[1]) / "views.sql").read_text())
    rng = random.Random(0)
    judgements = []
    for table in ["methods", "fields", "types"]:
        query = f"""SELECT path, name, doc FROM {table} JOIN files USING (repo, path)
                    WHERE doc IS NOT NULL AND NOT is_test AND NOT contains(name, '$') ORDER BY hash(path, name, doc)"""
        rows = [(path, name, summary_words(doc)) for path, name, doc in db.execute(query).fetchall()]
        for path, name, words in [row for row in rows if len(row[2]) > 4][:QUERIES_OF_A_KIND]:
            start = rng.randint(0, 2)
            target = path if table == "types" else {"path": path, "name": name}
            judgements.append({"query": " ".join(words[start : start + rng.randint(4, 10)]), "relevant": [target]})
    print(json.dumps(judgements))


if __name__ == "__main__":
    main()
