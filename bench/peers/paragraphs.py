"""gensim's doc2vec on the sentences in the working folder. Takes the threads, and dendra's settings as JSON."""

import json
import sys
import time
from pathlib import Path

import numpy as np
from gensim.models.doc2vec import Doc2Vec, TaggedDocument

settings = json.loads(sys.argv[2])
is_sampled = settings["objective"] == "negative"
options = {
    "dm": int(settings["architecture"] == "dm"),
    "hs": int(not is_sampled),
    "negative": settings["negative"] if is_sampled else 0,
    "vector_size": settings["dimensions"],
    "window": settings["window"],
    "min_count": settings["min_count"],
    "epochs": settings["epochs"],
    "workers": int(sys.argv[1]),
}
training, test = ([line.split() for line in Path(name).read_text().splitlines()] for name in ("training.txt", "test.txt"))
documents = [TaggedDocument(words, [number]) for number, words in enumerate(training)]

# gensim has two ways to read a corpus, and gets the faster one's time.
started = time.perf_counter()
Doc2Vec(corpus_file="training.txt", **options)
halfway = time.perf_counter()
model = Doc2Vec(documents, **options)
trained = time.perf_counter()
unseen = np.array([model.infer_vector(words) for words in test])
inferred = time.perf_counter()

unseen.tofile("test.f32")
model.dv.vectors.tofile("learned.f32")
np.array([model.infer_vector(words) for words in training]).tofile("inferred.f32")
print(json.dumps({"train": min(halfway - started, trained - halfway), "infer": inferred - trained}))
