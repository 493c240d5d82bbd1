"""An error's cause and fix, as the lab words them."""

import re

from armlab.engine.core.errors import ArmlabError
from armlab.tui.drawing.sheet import Sheet
from armlab.tui.run_options import RUN_OPTIONS, flag_of

_LABELS = {flag_of(option): option.label for option in RUN_OPTIONS} | {
    "--arms": "Arms",
    "--tasks": "Tasks",
    "--test-command": "Tests",
}
_FLAG = rf"(?:{'|'.join(_LABELS)})(?![\w-])"
_QUOTED = r"""(?<![^\s(])(?:'[^'\n]*'|"[^"\n]*"|`[^`\n]*`)"""
# The engine words its advice for the command line. Flags that are no option of the lab come first.
_PHRASES = {
    r"`armlab try`": "a trial",
    r"`armlab init`": "New, on Sets",
    r"`armlab judge \w+ --model SPEC`": "have a model judge them",
    r"pass --no-stop-early": "untick “Stop early”",
    r"(?:with|add:) --store": "with ARMLAB_STORE",
    r"or pass --skip-ripgrep to `armlab tokens`, ": "",
    r"with --gate, or ": "with ",
    r"--reader-model, or (`reader_model`),": r"\1",
    r"see --format json": "export it as JSON to see them",
    r"Give --model PROVIDER/NAME, --model local or --agent NAME": "Give PROVIDER/NAME, or local",
    rf"(such as|as in) {_FLAG} ": r"\1 ",
    rf"(?:([Aa]dd|try|with) )({_FLAG}) (?=[A-Z\d]|[a-z]+[/,-])": r"\1 \2 set to ",
    rf"pass(?: a smaller)? ({_FLAG})": r"set \1",
}


def in_lab_words(text: str) -> str:
    """With options in place of armlab's flags. Quoted text, and other programs' flags, stay."""
    for pattern, wording in _PHRASES.items():
        text = re.sub(pattern, wording, text)
    return re.sub(
        rf"{_QUOTED}|(?<![\w-])({_FLAG})",
        lambda found: f"“{_LABELS[found[1]]}”" if found[1] else found[0],
        text,
    )


def cause(error: ArmlabError) -> str:
    """What follows a colon may be another program's own words."""
    own, *quoted = re.split(r"(: |\n)", error.cause.strip(), maxsplit=1)
    return "".join([in_lab_words(own), *quoted])


def advice(error: ArmlabError) -> str:
    """The error's fix, as it applies in the lab, which cannot see a variable set after it opened."""
    fix = in_lab_words(error.fix)
    return f"{fix} Reopen the lab after an export." if "`export " in fix else fix


def draw_problem(sheet: Sheet, error: ArmlabError) -> None:
    for line in cause(error).split("\n")[:50]:
        sheet.line((line, "bad"), bullet=("! ", "bad bold"))
    sheet.text(advice(error), indent=2)
