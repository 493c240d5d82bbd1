import gzip
import hashlib
import socket

import pytest

from armlab.engine.core import events as ev
from armlab.engine.core.transcript import Transcript
from armlab.engine.text import tokens
from armlab.engine.text.strings import one_line, printable, split_lines, storable


def test_control_characters_show_as_pictures():
    assert printable("a\x1b[2J\x00\r\nb\t\ud800\x9b\u202e") == "a␛[2J␀\nb\t���"


def test_only_lone_surrogates_change_in_storage():
    assert storable("é\ud800\x1b[/INST]😀") == "é�\x1b[/INST]😀"


def test_one_line_folds_and_cuts():
    assert one_line("a\n  b " + "c" * 50, 10) == "a b ccccc…"


def test_lines_are_numbered_as_editors_number_them():
    assert split_lines("a\x0cb\r\n\nc\u2028d\n") == ["a\x0cb", "", "c\u2028d"]


@pytest.mark.parametrize(
    ("name", "published"), [("cl100k_base", "223921b76ee99bde"), ("o200k_base", "446a9538cb6c348e")]
)
def test_the_vocabularies_are_the_published_ones_and_need_no_network(name, published, monkeypatch):
    monkeypatch.delattr(socket, "socket")
    data = gzip.decompress((tokens._VOCABULARIES / f"{name}.gz").read_bytes())
    assert hashlib.sha256(data).hexdigest().startswith(published)
    assert tokens.count_tokens("hello world", name) == 2


def test_a_special_marker_counts_as_ordinary_text():
    assert tokens.count_tokens("<|endoftext|>") == 7


def test_long_text_counts_the_same_in_pieces_and_never_panics():
    text = "def f(x):\n    return x + 1\n\n" * 9000
    assert tokens.count_tokens(text) == len(tokens.encoding("cl100k_base").encode_ordinary(text))
    assert 7000 < tokens.count_tokens(" " * 1_000_000) < 9000


def test_a_transcript_never_joins_a_failed_request_to_its_retry():
    events = [ev.TurnStarted(1), ev.Text("half "), ev.Text("an"), ev.Retried("dropped"), ev.Text("whole")]
    first, _, second = Transcript(events).entries
    assert (first.text, first.void, second.text, second.void) == ("half an", True, "whole", False)


def test_a_transcript_pairs_results_that_arrive_out_of_order():
    calls = [ev.ToolCalled("a", "read", "{}"), ev.ToolCalled("b", "ls", "{}")]
    entries = Transcript([*calls, ev.ToolReturned("b", "ls", "B"), ev.ToolReturned("a", "read", "A")]).entries
    assert [(entry.call.name, entry.result.text) for entry in entries] == [("read", "A"), ("ls", "B")]
