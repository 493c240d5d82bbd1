import asyncio
import os
import signal
import subprocess
import sys
from contextlib import suppress

import httpx2
import psutil
import pytest

from armlab.engine.core.errors import FatalError
from armlab.engine.core.messages import Request, UserMessage
from armlab.engine.models.connect import open_model
from armlab.engine.models.embedded.catalog import describe
from armlab.engine.models.embedded.model import serve
from armlab.engine.models.providers import resolve
from tests.support.lab import armlab_json, wait_for

LETTERS = {"grammar": "root ::= [a-y]+", "ignore_eos": True}  # Random weights would not write UTF-8.
QUESTION = UserMessage("Which port does it listen on?")
HOLDER = """
import asyncio, signal, sys
from armlab.engine.models.embedded.catalog import describe
from armlab.engine.models.embedded.model import serve

async def main():
    signal.signal(signal.SIGINT, lambda *_: None)
    async with serve(describe(sys.argv[1])) as server:
        while True:
            await server.inspect()
            print("answers", flush=True)
            input()

asyncio.run(main())
"""


def opened(path):
    return open_model(resolve(f"local/{path}", None, {}))


async def reply(model, *messages, on_delta=lambda delta: None, **settings):
    settings = {"temperature": 1.0, "max_tokens": 24, "extra": LETTERS, **settings}
    return await model.reply(Request(system="Be brief.", messages=messages, **settings), on_delta)


def is_gone(process):
    with suppress(psutil.NoSuchProcess):
        return process.status() == psutil.STATUS_ZOMBIE
    return True


async def test_it_listens_on_loopback_wants_its_key_and_stops(gguf_file):
    async with serve(describe(str(gguf_file))) as server, httpx2.AsyncClient(trust_env=False) as client:
        assert server.url.startswith("http://127.0.0.1:")
        body = {"messages": [{"role": "user", "content": "Hi"}], "max_tokens": 1}
        assert (await client.post(f"{server.url}/chat/completions", json=body)).status_code == 401
        children = psutil.Process().children(recursive=True)
        assert not any(server.key in " ".join(child.cmdline()) for child in children)
    assert children and all(map(is_gone, children))


async def test_sessions_start_cold_follow_their_seed_and_cost_nothing(gguf_file):
    async with opened(gguf_file) as model:
        first = await reply(model, QUESTION, seed=2**40)
        later = await reply(model, QUESTION, first.message, UserMessage("Why?"), seed=2**40)
        retried = await reply(model, QUESTION, first.message, UserMessage("Why?"), seed=2**40)
        again = await reply(model, QUESTION, seed=2**40)
        other = await reply(model, QUESTION, seed=2)
    assert later.tokens.cache_read > 0 and retried.tokens.cache_read > 0
    assert again.tokens.cache_read == other.tokens.cache_read == 0
    assert first.message.text == again.message.text != other.message.text
    assert (first.cost_usd, first.model) == (0, "")  # The name of its file would pass for another model.


async def test_an_abandoned_request_has_stopped_before_the_next_starts(gguf_file):
    async with opened(gguf_file) as model:
        writing = asyncio.Event()
        task = asyncio.create_task(reply(model, QUESTION, max_tokens=8000, on_delta=lambda _: writing.set()))
        await writing.wait()
        task.cancel()
        await asyncio.wait([task])
        assert task.cancelled()
        assert not await model.server.is_busy()


async def test_a_server_that_dies_stops_the_run_with_the_reason(gguf_file):
    async with opened(gguf_file) as model:
        psutil.Process().children(recursive=True)[-1].kill()
        with pytest.raises(FatalError, match="stopped: it was ended by signal 9"):
            await reply(model, QUESTION)


async def test_a_file_that_was_cut_short_is_explained(gguf_file, tmp_path):
    (tmp_path / "cut.gguf").write_bytes(gguf_file.read_bytes()[:9000])
    with pytest.raises(FatalError, match=r"could not load .*cut\.gguf"):
        async with opened("cut.gguf"):
            pass


def test_the_server_outlives_a_ctrl_c_and_not_a_killed_armlab(gguf_file):
    command = [sys.executable, "-c", HOLDER, str(gguf_file)]
    pipe = subprocess.PIPE
    with subprocess.Popen(command, stdin=pipe, stdout=pipe, bufsize=0, start_new_session=True) as holder:
        try:
            assert holder.stdout.readline() == b"answers\n"
            children = psutil.Process(holder.pid).children(recursive=True)
            os.killpg(holder.pid, signal.SIGINT)
            holder.stdin.write(b"\n")
            assert holder.stdout.readline() == b"answers\n"
        finally:
            holder.kill()
    assert children and wait_for(lambda: all(map(is_gone, children)))


@pytest.mark.model
def test_the_smallest_model_makes_a_real_tool_call_and_answers():
    flags = ["--tasks", "1.4", "--reps", "1", "--seed", "1", "--deadline", "280"]
    report = armlab_json("run", "pilot", "--model", "local/tiny", *flags)
    assert [session["arm"] for session in report["sessions"]] == ["baseline", "ranked"]
    for session in report["sessions"]:
        metrics = session["metrics"]
        assert session["status"] == "done" and session["answer"] and not session["estimated"]
        assert metrics["tool_calls"] > metrics["validation_failures"]
        assert metrics["cost_usd"] == 0
    assert not psutil.Process().children()
