"""The completion paper's ranker on gensim, for the sequences and sites in the working folder. Takes the threads."""

import json
import sys
import time
from pathlib import Path

from gensim.models.doc2vec import Doc2Vec, TaggedDocument

sequences, sites = (json.loads(Path(name).read_text()) for name in ("sequences.json", "sites.json"))
documents = [TaggedDocument(words, [number]) for number, words in enumerate(sequences)]
model = Doc2Vec(documents, dm=0, hs=1, negative=0, vector_size=300, window=15, min_count=20, workers=int(sys.argv[1]))
model.dv.fill_norms()

total, started = 0.0, time.perf_counter()
for context, candidates, answer in sites:
    neighbours = model.dv.most_similar([model.infer_vector(context)], topn=100)
    allowed = set(candidates)
    calls = (call for number, cosine in neighbours if cosine >= 0.1 for call in sequences[number][1:] if call in allowed)
    ranked = list(dict.fromkeys([*calls, *sorted(candidates)]))[:10]
    total += 1 / (1 + ranked.index(answer)) if answer in ranked else 0
print(json.dumps({"mrr": total / len(sites), "seconds": time.perf_counter() - started}))
