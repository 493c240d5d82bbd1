"""Which parts of a Markdown file are tasks, and what each says."""

import re
from pathlib import Path

from armlab.engine.core.task import DEFAULT_CORPUS, Task
from armlab.engine.tasks import fields
from armlab.engine.tasks.markdown.labels import ANSWER, EVIDENCE, PROMPT
from armlab.engine.tasks.markdown.outline import RULE, Line, outline
from armlab.engine.tasks.markdown.parts import Part, cut_parts
from armlab.engine.tasks.markdown.prose import clean_prompt
from armlab.engine.userfiles.files import unfenced
from armlab.engine.userfiles.notes import Notes

_NUMBERED = re.compile(
    r"(?:task\s+)?([a-z]{0,3}-?\d++(?:\.\d+)*[a-z]?)(?:[.:)]?(?:\s++[-–—:])?\s+|[.:)]?$)", re.I
)
_CATEGORY = re.compile(r"(?:category\b\s*+\w{0,3}\s*+[:.–—-]|\d++[.:)]?\s)\s*", re.IGNORECASE)


def _text(lines: list[Line]) -> str:
    end = len(lines)
    while end and not lines[end - 1].code and (not lines[end - 1].text or RULE.match(lines[end - 1].text)):
        end -= 1
    return "\n".join(line.text for line in lines[:end]).strip()


def _title(part: Part) -> tuple[str, str]:
    """A heading's number, if it has one, and its words."""
    heading = part.heading.heading.replace("**", "")
    numbered = _NUMBERED.match(heading)
    return (numbered[1], heading[numbered.end() :]) if numbered else ("", heading)


def _category(part: Part) -> str:
    if part.parent is None or not part.parent.heading.level:
        return ""
    heading = part.parent.heading.heading[:200].replace("**", "")
    prefix = _CATEGORY.match(heading)
    if part.parent.heading.level == 1 and not prefix:
        return ""  # the file's title
    return re.sub(r"\(\d+ \w+\)$", "", heading[prefix.end() if prefix else 0 :]).strip() or heading


def _task(path: Path, part: Part, notes: Notes) -> Task:
    def texts(name: str) -> list[tuple[int, str]]:
        found = part.fields.get(name, [])
        return [
            (next((each for each in lines if each.text), lines[0]).number, _text(lines)) for lines in found
        ]

    def text(name: str) -> str:
        return "\n".join(each for _, each in texts(name))

    number, title = _title(part)
    files, spans = fields.split_files(fields.split_list(text("relevant files")))
    names = text("names")
    return Task(
        id=number or "-".join(re.findall(r"\w+", title.lower())) or "1",
        prompt=clean_prompt(text(PROMPT)),
        title=title,
        category=_category(part),
        corpus=next(iter(fields.split_list(text("corpus"))), DEFAULT_CORPUS),
        rev=next(iter(fields.split_list(text("revision"))), ""),
        inputs=fields.input_files(fields.split_list(text("inputs"))),
        line=part.heading.number,
        answer=text(ANSWER) or None,
        criteria=fields.split_criteria(text("criteria"), wrapped=True),
        names=fields.expected_names(names, fields.split_list(names), path, part.heading.number, notes),
        files=files,
        spans=spans,
        terms=fields.split_list(text("search terms")),
        absent=fields.split_list(text("absent")),
        mined_from=text("mined from").strip("`"),
        evidence=unfenced(text(EVIDENCE)).strip(),
        most_changed=text("most changed").strip("`"),
        reviewed=re.match(r"\W*(?:yes|true)", text("reviewed"), re.IGNORECASE) is not None,
        fact_checks=tuple(
            pattern
            for line, each in texts("fact checks")
            for pattern in fields.valid_patterns(fields.split_list(each), path, line, notes)
        ),
        verify=tuple(
            call for line, each in texts("verify") for call in fields.parse_verify(each, path, line, notes)
        ),
    )


def parse_markdown(path: Path, text: str, notes: Notes) -> list[Task]:
    """A part that looks like a task and is not read as one always gets a note."""
    parts = cut_parts(path, outline(path, text), notes)
    # Where tasks are numbered, a part among none of them is about the file, such as how to add a task.
    places = {
        (id(each.parent), each.heading.level) for each in parts if PROMPT in each.fields and _title(each)[0]
    }
    tasks = []
    for part in parts:
        number, line = _title(part)[0], part.heading.number
        among_tasks = not places or (id(part.parent), part.heading.level) in places
        if PROMPT in part.fields or ANSWER in part.fields:
            if not number and not among_tasks:
                notes.warn(path, line, "This section has a task's fields but no number, so it is not a task.")
            elif (task := _task(path, part, notes)).prompt:
                tasks.append(task)
            else:
                notes.error(path, line, f"Task {task.id} has no prompt. Add one after **Prompt**:")
        elif "." in number and not part.holds_tasks:
            tell = notes.error if places and among_tasks else notes.warn
            fix = "Add a line that starts with **Prompt**:"
            tell(path, line, f"{number} has no prompt, so it is not a task. {fix}")
        elif "corpus" in part.fields:
            where = part.fields["corpus"][0][0].number
            notes.warn(path, where, "**Corpus** is outside a task and does nothing. Put it in each task.")
    return tasks
