import json
import re

from tests.support.lab import armlab
from tests.support.scripted import Say
from tests.support.targets import hunter, scope_of


def report(result):
    assert result.exit_code == 0, result.output
    return json.loads(result.stdout)


def rewriting(word, rewrite):
    """The usual hunter, whose answer is rewritten when its brief holds the word."""

    def script(seen):
        said = hunter(seen)
        return Say(rewrite(said.text, seen)) if word in seen.system and not said.calls else said

    return script


def test_blind_guesses_added_to_the_same_finds_win_no_promotion(briefs, server):
    def pad(text, seen):
        guesses = (f"{path}:{n} hm" for path, start, end in scope_of(seen) for n in range(start + 4, end, 7))
        return "\n".join([text, *guesses])

    server.script = rewriting("PAD", pad)
    data = report(briefs(plants=75, careful="Find HALF.", padded="Find HALF, and PAD."))
    padded, careful = data["ranking"]
    assert padded["brief"] == "padded"
    assert data["p"] <= data["p_threshold"] < data["p_beyond_chance"]
    assert data["promoted"] is None
    assert "may come from guessing more" in data["note"]

    assert careful["hit_nothing"] == 0
    assert len(data["hit_nothing"]) == padded["hit_nothing"] == padded["findings"] - padded["caught"] > 0
    assert data["hit_nothing"][0]["text"] in armlab("report", "last", "--format", "markdown").stdout


def test_a_brief_with_its_own_layout_scores_as_its_twin(briefs, server):
    server.script = rewriting(
        "OWN", lambda text, _: re.sub(r"(?m)^(?=pkg)", "### A bug\n**Location**: ", text)
    )
    data = report(briefs(plants=6, plain="Be SHARP.", own="Be SHARP, in my OWN layout."))
    assert [row["caught"] for row in data["ranking"]] == [6, 6]
    assert data["alerts"] == []


def reader(reply):
    return lambda seen: Say(reply(seen)) if "<brief>" in seen.prompt else hunter(seen)


def test_a_reader_model_leaves_out_what_a_brief_paraphrases(briefs, server):
    hint = "See whether the last lap is run."
    assert "off-by-one" in report(briefs(plants=3, a=hint, b="Look."))["held_out"]
    assert "matched against fixed phrases" in " ".join(armlab("report", "last").stdout.split())

    server.script = reader(
        lambda seen: '- **off-by-one**: "the last lap"' if hint in seen.prompt else "None."
    )
    data = report(briefs("--reader-model", "openai/reader", plants=3, a=hint, b="Look."))
    assert data["left_out"] == {"off-by-one": '"the last lap" in a, as read by openai/reader'}
    assert "off-by-one" not in data["held_out"]
    assert data["brief_reader"]["tokens"] > 0


def test_a_reader_that_gives_no_answer_stops_the_contest(briefs, server):
    server.script = reader(lambda seen: "What a fine brief.")
    result = briefs("--reader-model", "openai/reader", plants=3, a="See.", b="Look.")
    assert result.exit_code == 3
    assert "could not read the brief a" in result.stderr
    assert len(server.requests) == 2


def test_unread_lines_are_counted_aloud_and_block_a_lead_that_they_explain(briefs, server):
    server.script = rewriting("PROSE", lambda text, _: re.sub(r"(?m)^(?=pkg)", "I think that ", text))
    data = report(briefs(plain="Be SHARP.", prose="Be SHARP, in PROSE."))
    [check] = data["checks"]
    assert (check["id"], check["arm"], check["level"]) == ("findings-unread", "prose", "blocking")
    assert f"{data['ranking'][1]['lines_unread']} lines in the answers of prose" in check["message"]
    assert data["ranking"][1]["lines_unread"] >= 30
    assert data["promoted"] is None

    small = report(briefs(plants=3, plain="Be SHARP.", prose="Be SHARP, in PROSE."))
    assert [check["level"] for check in small["checks"]] == ["warning"]
