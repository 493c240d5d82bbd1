"""semble's lexical search, for the retrieval benchmarks. It runs under semble's own Python.

The embedding model is replaced by one that costs nothing and is given no weight, so the index time is
that of the lexical half alone. Reads a JSON request on standard input and writes a JSON reply.
"""

import json
import subprocess
import sys
import time
from pathlib import Path


def ask_semble(python: str, corpus: Path, queries: list[str], top_k: int) -> dict:
    request = json.dumps({"corpus": str(corpus), "queries": queries, "top_k": top_k})
    done = subprocess.run(
        [python, "-P", __file__], input=request, stdout=subprocess.PIPE, text=True, check=True
    )
    return json.loads(done.stdout)


def serve(corpus: str, queries: list[str], top_k: int) -> dict:
    import resource

    import numpy as np
    from semble.index.create import create_index_from_path
    from semble.search import search

    class NoModel:
        dim = 1

        def encode(self, texts, **_):
            return np.ones((len(texts), 1), np.float32)

    model, root = NoModel(), Path(corpus)
    started, cpu = time.perf_counter(), time.process_time()
    lexical, dense, chunks, _ = create_index_from_path(root, model, display_root=root)
    reply = {"index_s": time.perf_counter() - started, "index_cpu_s": time.process_time() - cpu}
    reply |= {"hits": {}, "query_s": []}
    for query in queries:
        started = time.perf_counter()
        found = [result.chunk for result in search(query, model, dense, lexical, chunks, top_k, alpha=0.0)]
        reply["query_s"].append(time.perf_counter() - started)
        reply["hits"][query] = [
            {"path": each.file_path, "start": each.start_line, "end": each.end_line, "text": each.content}
            for each in found
        ]
    return reply | {"memory_mb": resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024}


if __name__ == "__main__":
    json.dump(serve(**json.load(sys.stdin)), sys.stdout)
