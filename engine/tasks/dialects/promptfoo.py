"""promptfoo's configs and tests. Variables fill the prompt, and assertions become criteria."""

import itertools
import math
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from armlab.engine.core.errors import InputError
from armlab.engine.tasks.columns import as_text, column_of, header_of
from armlab.engine.tasks.dialects.assertions import SCRIPT, assertion_in_cell, statements
from armlab.engine.tasks.dialects.promptfoo_files import Referred, as_items
from armlab.engine.text.strings import one_line, plural
from armlab.engine.userfiles.documents import Document, members
from armlab.engine.userfiles.files import over_limit
from armlab.engine.userfiles.notes import Notes, at
from armlab.engine.userfiles.rows import Record, Table, is_empty

Values = dict[str, Any]

_TEST_KEYS = ("vars", "assert", "options", "description", "metadata")


def is_config(documents: Sequence[Document]) -> bool:
    config = documents[0].value if len(documents) == 1 else None
    if not isinstance(config, dict) or header_of(config, "prompt"):
        return False
    marks = {"prompts", "providers", "defaultTest"}
    return bool(marks & config.keys()) and bool({"tests", "scenarios"} & config.keys())


def are_tests(table: Table) -> bool:
    keys = {key for record in table.records for key in record.values}
    return "vars" in keys or "assert" in keys or any(key.lower().startswith("__expected") for key in keys)


def _from_cells(cells: Values) -> Values:
    """A row of a table, as YAML would have it."""
    test: Values = {"vars": {}, "assert": [], "options": {}, "metadata": {}}
    for key, cell in cells.items():
        name = key.lower()
        if name.startswith("__expected"):
            test["assert"] += [] if is_empty(cell) else [assertion_in_cell(str(cell))]
        elif name in ("__prefix", "__suffix"):
            test["options"][name[2:]] = cell
        elif name == "__description":
            test["description"] = cell
        elif name.startswith("__metadata:"):
            test["metadata"][key.partition(":")[2]] = cell
        elif name.startswith("__") or name == "assert":
            test[key] = cell
        else:
            test["vars"][key] = cell
    return test


class _Reader:
    def __init__(self, files: Referred, notes: Notes, most: int) -> None:
        self._files, self._path, self._notes, self._most = files, files.config, notes, most
        self.prompt: Any = None
        self.default: Values = {}
        self.config: Values = {}
        self.unused: list[str] = []
        self._left_out: dict[str, list[int]] = defaultdict(list)  # lines, by the assertion's type

    def mapping(self, written: Any, line: int) -> Values:
        value = self._files.value(written, line) or {}
        if isinstance(value, dict) and str(value.get("$ref")).startswith("#/"):  # a part of the config
            keys, value = value["$ref"].split("/")[1:], self.config
            for key in keys:
                value = members(value).get(key, "#/" + "/".join(keys))
        if not isinstance(value, dict):
            raise InputError(at(self._path, line, f"'{one_line(str(value), 60)}' is not keys with values."))
        return value

    def _variables(self, test: Values, line: int) -> Iterator[Values]:
        """A list of texts gives one task for each."""
        written = self.mapping(self.default.get("vars"), line) | self.mapping(test.get("vars"), line)
        expands = not self._options(test, line).get("disableVarExpansion")
        choices = []
        for value in written.values():
            is_several = expands and isinstance(value, list) and value and isinstance(value[0], str)
            choices.append(
                [self._files.value(each, line, claim=False) for each in (value if is_several else [value])]
            )
        if math.prod(map(len, choices)) > self._most:
            raise over_limit(self._path, f"{self._most:,} tasks")
        for values in itertools.product(*choices):
            variables = dict(zip(written, values, strict=True))
            # A variable may name another. Braces that name none are its own text, such as code.
            yield {key: _filled(value, variables) for key, value in variables.items()}

    def _options(self, test: Values, line: int) -> Values:
        return self.mapping(self.default.get("options"), line) | self.mapping(test.get("options"), line)

    def _assertions(self, written: Any, line: int) -> Iterator[tuple[str, Any]]:
        for item in as_items(written):
            assertion = self.mapping(item, line)
            kind, value = str(assertion.get("type", "$ref")).lower(), assertion.get("value")
            self.unused += [key for key in assertion if key not in ("type", "value", "assert", "$ref")]
            if kind == "assert-set" and "threshold" not in assertion:
                yield from self._assertions(assertion.get("assert"), line)
            elif isinstance(value, str) and SCRIPT.fullmatch(value):
                self._left_out[one_line(value, 60)].append(line)
            elif "transform" in assertion:  # It is about what a script makes of the answer.
                self._left_out[f"{kind} with transform"].append(line)
            else:
                yield kind, value

    def _expectations(self, test: Values, variables: Values, line: int) -> Values:
        answer = None
        criteria: list[str] = []
        for kind, written in self._assertions(
            [*as_items(self.default.get("assert")), *as_items(test.get("assert"))], line
        ):
            if statements(kind, written) is None:
                self._left_out[kind].append(line)
                continue
            value = _render(self._files.value(written, line), variables)
            if (
                kind in ("equals", "factuality", "model-graded-factuality")
                and isinstance(value, str)
                and not answer
            ):
                answer = value
            else:
                criteria += statements(kind, value) or ()
        return {key: value for key, value in (("answer", answer), ("criteria", criteria)) if value}

    def _record(self, test: Values, variables: Values, line: int) -> Record:
        values = self.mapping(self.default.get("metadata"), line) | self.mapping(test.get("metadata"), line)
        if self.prompt is not None:
            prompt = _render(self.prompt, variables)
            mentioned = set(
                re.findall(r"\w+", str((self.prompt, self.default, test.get("assert"), *variables.values())))
            )
            self.unused += [key for key in variables if key not in mentioned]
        else:
            main = next(iter(variables)) if len(variables) == 1 else header_of(variables, "prompt")
            if main is None:
                cause = f"No variable is the prompt; found: {one_line(', '.join(variables), 80) or 'none'}."
                raise InputError(
                    at(self._path, line, cause), "Name the promptfoo config that has the template."
                )
            prompt = variables[main]
            values |= {key: value for key, value in variables.items() if key != main}
        options = self._options(test, line)
        self.unused += [key for key in options if key not in ("prefix", "suffix", "disableVarExpansion")]
        self.unused += [key for key in (*self.default, *test) if key not in _TEST_KEYS and not column_of(key)]
        if text := as_text(prompt):
            prompt = f"{options.get('prefix') or ''}{text}{options.get('suffix') or ''}".strip()
        values |= {key: value for key, value in test.items() if column_of(key)}
        values |= {"title": test["description"]} if "description" in test else {}
        return Record(line, values | self._expectations(test, variables, line) | {"prompt": prompt})

    def table(self, tests: Sequence[tuple[int, Any]]) -> Table:
        records = []
        for line, written in tests:
            test = self.mapping(written, line)
            if "vars" not in test and not isinstance(test.get("assert"), list):
                test = _from_cells(test)
            try:
                records += [self._record(test, variables, line) for variables in self._variables(test, line)]
            except ValueError as error:
                self._notes.error(
                    self._path, line, f"A template cannot be filled in: {one_line(str(error))}."
                )
            if len(records) > self._most:
                raise over_limit(self._path, f"{self._most:,} tasks")
        for kind, lines in self._left_out.items():
            cause = f"The assertion '{one_line(kind, 80)}' cannot be ruled on by reading, and is left out"
            self._notes.warn(self._path, lines[0], f"{cause} ({plural(len(lines), 'time')}).")
        return Table(records, beside=tuple(dict.fromkeys(self.unused)))


def _render(template: Any, variables: Values) -> Any:
    from armlab.engine.tasks.dialects.templates import render  # Jinja is slow to import.

    return render(template, variables)


def _filled(value: Any, variables: Values) -> Any:
    try:
        return _render(value, variables)
    except ValueError:
        return value


def tests_table(path: Path, table: Table, notes: Notes, claimed: list[Path], most: int) -> Table:
    """Tests with no config, and so no template: one of their variables is the prompt."""
    reader = _Reader(Referred(path, claimed), notes, most)
    reader.unused += table.beside
    return reader.table([(record.line, record.values) for record in table.records])


def config_table(path: Path, config: Document, notes: Notes, claimed: list[Path], most: int) -> Table:
    files, parts = Referred(path, claimed), config.members()
    reader = _Reader(files, notes, most)
    reader.config = config.value
    used = ("prompts", "tests", "defaultTest", *re.findall(r"'#/(\w+)", str(config.value)))
    reader.unused += [key for key in parts if key not in used]
    if "defaultTest" in parts:
        reader.default = reader.mapping(parts["defaultTest"].value, parts["defaultTest"].line)
    if "prompts" in parts:
        prompts = files.prompts(parts["prompts"].value, parts["prompts"].line)
        reader.prompt = next(iter(prompts), None)
        if len(prompts) > 1:
            cause = f"Only the first of the {len(prompts)} prompts is asked."
            notes.warn(
                path, parts["prompts"].line, f"{cause} To compare them, give each arm a `prompt_prefix`."
            )
    if "tests" not in parts:
        raise InputError(at(path, config.line, "'scenarios' are not read."), "Write them out under `tests`.")
    listed = parts["tests"].members().values() if isinstance(parts["tests"].value, list) else [parts["tests"]]
    tests = []
    for each in listed:
        found = (
            files.tests(each.value, each.line, most) if isinstance(each.value, str) else as_items(each.value)
        )
        tests += [(each.line, test) for test in found]
    return reader.table(tests)
