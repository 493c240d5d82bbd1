"""The child process itself. It reads one job, answers in JSON lines, and stays until its input closes."""

import os
import sys
from pathlib import Path
from typing import Any

import msgspec

from armlab.engine.core.errors import ArmlabError, FatalError
from armlab.engine.core.protocols import Progress
from armlab.engine.models.embedded.catalog import Embedded
from armlab.engine.models.embedded.child import Fetch, Said, Serve

CONTEXT_TOKENS = 8192
_BATCH_TOKENS = 64  # llama.cpp notices that a request was abandoned only between batches.


def _model_file(model: Embedded, progress: Progress) -> Path:
    path = Path(model.path)
    if path.is_file() or not model.files:
        return path
    from armlab.engine.models.embedded.download import fetch, locked, require_space

    if not model.quantization:
        return fetch(model.files, model.title, progress)[model.files[0].name]
    from armlab.engine.models.embedded.convert import convert

    with locked(path, model.title, progress):
        if not path.is_file():
            files = fetch(model.files, model.title, progress)
            require_space(path.parent, files["model.safetensors"].stat().st_size * 6 // 10, model.title)
            convert(
                files,
                path,
                model.quantization,
                lambda done: progress(f"Converting {model.title}, once: {done:.0%}"),
            )
            for file in model.files:  # armlab's own copies only: the hub's shared cache is not ours to clear
                file.target.unlink(missing_ok=True)
    return path


def _serve(job: Serve, progress: Progress) -> Any:
    try:
        import xllamacpp
    except ImportError as error:
        fix = "On Linux it needs libgomp (Debian and Ubuntu: apt install libgomp1)."
        raise FatalError(f"llama.cpp cannot be loaded: {error}.", fix) from None

    path = _model_file(job.model, progress)
    progress(f"Loading {job.model.title}")
    params = xllamacpp.CommonParams()
    params.model.path = str(path)
    params.hostnames, params.port, params.api_keys = ["127.0.0.1"], 0, [job.key]
    params.ui, params.offline, params.endpoint_slots = False, True, True
    params.n_ctx, params.n_batch, params.n_ubatch = CONTEXT_TOKENS, _BATCH_TOKENS, _BATCH_TOKENS
    params.n_parallel, params.cache_ram_mib = 1, 0  # one conversation, and no memory of earlier ones
    params.chat_template = job.template
    if hasattr(os, "sched_getaffinity"):  # llama.cpp counts the machine's cores, not those it may use.
        cores = len(os.sched_getaffinity(0))
        threads = cores if cores <= 4 else min(cores // 2, 16)
        params.cpuparams.n_threads = params.cpuparams_batch.n_threads = threads
    try:
        return xllamacpp.Server(params)
    except RuntimeError:
        remedy = (
            "Delete it, and armlab makes it again."
            if job.model.files
            else "Check that it is a whole chat model."
        )
        raise FatalError(f"llama.cpp could not load {path}.", remedy) from None


def main() -> None:
    channel = os.fdopen(os.dup(1), "wb", buffering=0)
    os.dup2(2, 1)  # Whatever a library prints goes to the log.
    job = msgspec.json.decode(sys.stdin.buffer.readline(), type=Fetch | Serve)
    last = None

    def say(said: Said) -> None:
        nonlocal last
        if said != last:
            last = said
            channel.write(msgspec.json.encode(said) + b"\n")

    def progress(text: str) -> None:
        say(Said(progress=text))

    try:
        if isinstance(job, Fetch):
            from armlab.engine.models.embedded.download import fetch

            say(Said(result=[str(path) for path in fetch(job.files, job.title, progress).values()]))
        else:
            server = _serve(job, progress)
            say(Said(result=[server.listening_address]))
    except ArmlabError as error:
        say(Said(error=(error.cause, error.fix)))
    sys.stdin.buffer.read()
    os._exit(0)  # llama.cpp's threads would hold up an orderly exit.


if __name__ == "__main__":
    main()
