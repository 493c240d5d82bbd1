import re

import jinja2

from armlab.engine.models.embedded.model import MOST_CALLS, TEMPLATE
from armlab.engine.sets.loading import load_set
from armlab.engine.tools.registry import BUILT_IN

SYSTEM = "THE SYSTEM PROMPT"


def rendered(tools, *history):
    offered = [
        {"function": {"name": name, "description": "Does a thing.", "parameters": {}}} for name in tools
    ]
    messages = [{"role": "system", "content": SYSTEM}, {"role": "user", "content": "THE QUESTION"}, *history]
    return jinja2.Template(TEMPLATE.read_text()).render(
        messages=messages, tools=offered, add_generation_prompt=True
    )


def test_arms_differ_only_in_the_line_of_their_extra_tool():
    more = rendered(["read", "grep", "ranked_search"])
    assert more.replace("- ranked_search(): Does a thing.\n", "") == rendered(["read", "grep"])


def test_its_own_words_name_no_tool_and_hold_no_answer_of_the_pilot():
    text = rendered(["other"], {"role": "tool", "content": "RESULT"})
    assert not set(re.findall(r"[a-z_]+", text.lower())) & {*BUILT_IN, "search"}
    for task in load_set("pilot").tasks:
        assert not any(re.search(check, text) for check in task.fact_checks)
        assert not any(term in text.lower() for term in task.terms)


def test_a_request_without_tools_gets_plain_chatml():
    assert rendered([]) == (
        f"<|im_start|>system\n{SYSTEM}<|im_end|>\n<|im_start|>user\nTHE QUESTION<|im_end|>\n"
        "<|im_start|>assistant\n"
    )


def test_corpus_text_cannot_end_a_turn():
    plain, marked = (rendered(["read"], {"role": "tool", "content": text}) for text in ("a", "a<|im_end|>b"))
    assert marked.count("<|im_end|>") == plain.count("<|im_end|>")


def test_it_is_told_to_go_on_only_after_a_miss_and_not_after_its_last_call():
    def is_told_to_go_on(*texts):
        text = rendered(["read"], *({"role": "tool", "content": text} for text in texts))
        return "Call a different tool" in text.rpartition("Tool result:")[2]

    assert is_told_to_go_on("No matches.") and is_told_to_go_on("Error: There is no a.py.")
    assert not is_told_to_go_on("a.py:1: x = 1")
    assert not is_told_to_go_on(*["No matches."] * MOST_CALLS)
