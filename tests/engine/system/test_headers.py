import pytest

from armlab.engine.core.errors import InputError
from armlab.engine.system import secrets
from armlab.engine.system.headers import expand_headers


def test_a_variable_is_filled_in_once_and_struck_from_stored_text(monkeypatch):
    monkeypatch.setenv("GATE_TOKEN", "tok-93f1c2d7a8b4-${HOME}")
    written = {"Authorization": "Bearer ${GATE_TOKEN}", "X-Team": "${NO_TEAM:-core}", "X-No": "${NO_TEAM:-}"}
    sent = expand_headers(written, "It")
    assert sent == {"authorization": "Bearer tok-93f1c2d7a8b4-${HOME}", "x-team": "core"}
    assert secrets.redact(sent["authorization"]) == "Bearer [key]"


@pytest.mark.parametrize(
    ("written", "message"),
    [({"a": "${NO_TEAM}"}, "export NO_TEAM"), ({"a b": "c"}, "header's name"), ({"a": "b\nc"}, "line break")],
)
def test_a_header_that_cannot_be_sent_is_refused(written, message):
    with pytest.raises(InputError, match=message):
        expand_headers(written, "It")
