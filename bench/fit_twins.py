#!/usr/bin/env python3
"""Fits the model of `missed-twin`, and prints it. It belongs in src/query/review/twins/model.json.

Each FILE is the output of `cargo bench -- twins` for one project. The confidence is shifted so that 0.5 gives the
wanted share of alarms on projects that were left out of the fit. Needs scikit-learn.
"""

import argparse
import json
import sys
from collections import Counter
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.ensemble import HistGradientBoostingClassifier

ALARMS = 0.085
REPORTED = 3
# The model may only rise with the first signals and fall with the second, which keeps it sane on odd inputs.
FOR = [
    "likeness", "shape_likeness", "share_of_edit", "weakest_place", "weaker_side", "name_likeness", "type_likeness",
    "size_likeness", "is_sibling", "edits_that_apply", "edited_share", "agreeing_votes", "hunk_votes", "lead",
    "has_main_word", "has_retired_word", "touched_in_file", "is_in_other_touched_file", "is_in_touched_folder",
    "removes_altered_name",
]
AGAINST = [
    "rivals_as_alike", "rivals_in_its_file", "holders", "only_one_is_test", "only_literals", "has_introduced_word",
    "lacks_variable", "lacks_parameter", "signature_changed", "is_called_by_edit",
]


@dataclass
class Review:
    """A commit as it was, or with one edit forgotten. The arrays have a row for each candidate."""

    has_forgotten: bool
    weight: float
    signals: NDArray[np.float64]
    is_forgotten: NDArray[np.bool_]
    is_near_copy: NDArray[np.bool_]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("files", metavar="FILE", type=Path, nargs="+")
    files = parser.parse_args().files
    lines = [[json.loads(line) for line in file.read_text().splitlines()] for file in files]
    names = next(list(row["signals"]) for line in lines[0] for row in line["candidates"])
    projects = [read(own, names) for own in lines]

    scored = []
    for project in projects:
        model = fit([review for other in projects if other is not project for review in other], names)
        scored += [(review, scores(model, review)) for review in project]
    highest = [values.max(initial=-99) for review, values in scored if not review.has_forgotten]
    threshold = float(np.quantile(highest, 1 - ALARMS))
    trials = [(review, values) for review, values in scored if review.has_forgotten]
    hits = [is_caught(review, values, threshold) for review, values in trials]
    caught = np.average(hits, weights=[review.weight for review, _ in trials])
    print(f"caught {caught:.3f} with alarms on {ALARMS} of {len(highest)} commits", file=sys.stderr)

    model = fit([review for project in projects for review in project], names)
    bias = round(model._baseline_prediction.item() - threshold, 3)
    trees = [subtree(tree.nodes, 0) for (tree,) in model._predictors]
    print(json.dumps({"signals": names, "bias": bias, "trees": trees}, separators=(",", ":")))


def read(lines: list[dict[str, Any]], names: list[str]) -> list[Review]:
    trials = Counter(line["commit"] for line in lines if line["has_forgotten"])
    reviews = []
    for line in lines:
        rows = line["candidates"]
        signals = np.array([list(row["signals"].values()) for row in rows]).reshape(-1, len(names))
        is_forgotten = np.array([row["is_forgotten"] for row in rows], bool)
        is_near_copy = np.array([row["is_near_copy"] for row in rows], bool)
        weight = 1 / trials[line["commit"]] if line["has_forgotten"] else 1
        reviews.append(Review(line["has_forgotten"], weight, signals, is_forgotten, is_near_copy))
    return reviews


def fit(reviews: list[Review], names: list[str]) -> HistGradientBoostingClassifier:
    rows, labels, weights = [], [], []
    for review in reviews:
        own = review.signals[review.is_forgotten] if review.has_forgotten else review.signals
        rows.append(own)
        labels += [review.has_forgotten] * len(own)
        # A commit with hundreds of candidates is still one alarm at most.
        weights += [review.weight * (20 / max(20, len(own))) ** 0.5] * len(own)
    directions = [(name in FOR) - (name in AGAINST) for name in names]
    model = HistGradientBoostingClassifier(
        max_iter=200, max_depth=4, learning_rate=0.07, l2_regularization=3, early_stopping=False,
        monotonic_cst=directions, random_state=0,
    )
    return model.fit(np.vstack(rows), labels, sample_weight=weights)


def scores(model: HistGradientBoostingClassifier, review: Review) -> NDArray[np.float64]:
    """A near-copy is reported whatever the model says."""
    if len(review.signals) == 0:
        return np.zeros(0)
    return np.where(review.is_near_copy, 99.0, model.decision_function(review.signals))


def is_caught(review: Review, values: NDArray[np.float64], threshold: float) -> bool:
    own = values[review.is_forgotten].max(initial=-99)
    return bool(own > threshold and (values > own).sum() < REPORTED)


def subtree(nodes: Any, position: int) -> Any:
    node = nodes[position]
    if node["is_leaf"]:
        return round(float(node["value"]), 3)
    below = [subtree(nodes, node[side]) for side in ("left", "right")]
    return [int(node["feature_idx"]), round(float(node["num_threshold"]), 4), *below]


if __name__ == "__main__":
    main()
