"""The rows of LangSmith, Ragas, Inspect, instruction data sets and the evals of agent skills."""

import json
import re
from pathlib import Path
from string import ascii_uppercase
from typing import Any

from armlab.engine.tasks.columns import as_list, as_text, column_of, header_of, unprinted
from armlab.engine.tasks.dialects.assertions import assertion_in_cell
from armlab.engine.text.strings import one_line, paragraphs
from armlab.engine.userfiles.notes import Notes
from armlab.engine.userfiles.rows import Record, Table, is_empty, plain_name

Values = dict[str, Any]

_SIDE = re.compile(r"(input|output)s?[._](.+)", re.IGNORECASE)  # LangSmith's CSV: input_question
_RAGAS = {"groundtruth", "groundtruths", "contexts", "retrievedcontexts"}
_SKILL = {"evals", "skillname", "expectedbehavior"}
_JOINED = {"instruction", "input"}


def _as_one_text(side: Any, column: str) -> Any:
    """An example's inputs or outputs: the main value, then the others by name."""
    if not isinstance(side, dict) or "role" in side:
        return side
    given = {str(key): value for key, value in side.items() if not is_empty(value)}
    main = next(iter(given)) if len(given) == 1 else header_of(given, column)
    texts = {key: as_text(value) or json.dumps(value, ensure_ascii=False) for key, value in given.items()}
    if main and isinstance(given[main], list) and as_text(given[main]) is None:
        return given[main]  # a conversation, which is refused as any other is
    return paragraphs(texts.pop(main or "", None), *(f"{key}: {text}" for key, text in texts.items()))


def _lists_files(inputs: Any) -> bool:
    """Those are armlab's own `inputs`, in a row that has lost its prompt."""
    return isinstance(inputs, list) and all(re.fullmatch(r"\S+[./]\w+", str(each)) for each in inputs)


def _langsmith(values: Values) -> Values:
    sides: Values = {}
    rest = {}
    for key, value in values.items():
        if found := _SIDE.fullmatch(key):
            sides.setdefault(found[1].lower(), {})[found[2]] = value
        elif key.lower() not in ("inputs", "outputs"):
            rest[key] = value
    sides |= {
        key.lower()[:-1]: unprinted(values[key]) for key in values if key.lower() in ("inputs", "outputs")
    }
    if "input" not in sides or _lists_files(sides["input"]):
        return values
    rest["prompt"] = _as_one_text(sides["input"], "prompt")
    outputs = sides.get("output")
    if header_of(rest, "answer"):
        return rest | ({"outputs": outputs} if outputs else {})
    if isinstance(outputs, dict) and (main := header_of(outputs, "answer")):
        return {**outputs, **rest, main: outputs[main]}  # Beside the answer may be its files or criteria.
    return rest | {"answer": _as_one_text(outputs, "answer")}


def _choices(written: Any) -> dict[str, Any]:
    """Each text by its label. Empty if they have no known shape."""
    if isinstance(written, dict) and "text" not in written:
        return written
    labels = as_list(written.get("label")) if isinstance(written, dict) else ascii_uppercase
    texts = written["text"] if isinstance(written, dict) else written
    if isinstance(texts, str):  # as Inspect splits a cell
        texts = [each.strip() for each in texts.split("," if "," in texts else None)]
    if not labels or not isinstance(texts, list) or len(texts) > len(labels):
        return {}
    return dict(zip(labels, texts, strict=False))


def _with_choices(path: Path, line: int, values: Values, choices: Any, notes: Notes) -> None:
    """The choices go into the prompt under their letters, and the answer gets the right one's text."""
    texts = _choices(unprinted(choices))
    lettered = {str(label).upper(): f"{label}) {text}" for label, text in texts.items()}
    if not lettered:
        notes.error(path, line, "The choices must be a list of up to 26 texts.")
    prompt, answer = header_of(values, "prompt"), header_of(values, "answer")
    if prompt and (question := as_text(values[prompt])):
        values[prompt] = paragraphs(question, "\n".join(lettered.values()))
    if not answer or is_empty(values[answer]):
        return
    # A number may count from 0, from 1, or be a choice's text, so only a string is matched by its text.
    by_text = dict(zip(map(str, texts.values()), lettered.values(), strict=False))
    targets = unprinted(values[answer])
    right = []
    for target in targets if isinstance(targets, list) else [targets]:
        is_text = isinstance(target, str)
        found = is_text and (lettered.get(target.strip().upper()) or by_text.get(target.strip()))
        if not found and str(target).isdigit():
            notes.error(
                path,
                line,
                f"The answer {one_line(str(target))} could mean several choices. Write its letter.",
            )
        right.append(found or target)
    values[answer] = right


def _reshaped(path: Path, record: Record, marks: set[str], notes: Notes) -> Record:
    values = dict(record.values)
    keys = {plain_name(key): key for key in values}
    if not any(column_of(key) == "prompt" for key in values):
        values = _langsmith(values)
    if keys.keys() >= _JOINED and header_of(values, "prompt") == keys["input"]:
        texts = [as_text(values[keys[name]] or "") for name in ("instruction", "input")]
        if None not in texts:
            values[keys["input"]] = paragraphs(*texts)
            del values[keys["instruction"]]
    if marks & _RAGAS and "answer" in keys:
        values.pop(keys["answer"], None)
    if keys.get("groundtruths") in values:
        values[keys["groundtruths"]] = unprinted(values[keys["groundtruths"]])
    if keys.get("files") in values and "inputs" not in keys:
        files = unprinted(values[keys["files"]])
        if marks & _SKILL or isinstance(files, dict):
            del values[keys["files"]]
            values["inputs"] = files
    if "choices" in keys and not is_empty(choices := values.pop(keys["choices"])):
        _with_choices(path, record.line, values, choices, notes)
    if "names" in keys and values.get(keys["names"]) == []:
        values[keys["names"]] = "none"  # An empty cell would mean that they are not given.
    return Record(record.line, values)


def dataset_records(path: Path, table: Table, notes: Notes) -> list[Record]:
    headers = {key for record in table.records for key in record.values}
    marks = set(map(plain_name, (*headers, table.wrapper, *table.beside)))
    if marks & _RAGAS and "answer" in map(plain_name, headers):
        cause = "The column 'answer' is not read: beside ground_truth or contexts, it is a model's output."
        notes.warn(path, 0, f"{cause} If it is the truth, name it canonical_answer.")
    for record in table.records if "expected" in marks else ():
        cells = (str(cell) for key, cell in record.values.items() if plain_name(key) == "expected")
        if any(assertion_in_cell(cell)["type"] != "equals" for cell in cells if ":" in cell):
            cause = "This canonical answer looks like an assertion of promptfoo."
            notes.warn(path, record.line, f"{cause} If it is, name the column __expected.")
            break
    return [_reshaped(path, record, marks, notes) for record in table.records]
