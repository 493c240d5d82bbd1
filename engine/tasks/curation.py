"""The rules of a good task, as far as code can judge them."""

import itertools
import re
from collections.abc import Mapping
from functools import cached_property
from pathlib import PurePosixPath

from armlab.engine.core.loaded_set import LoadedSet
from armlab.engine.core.snapshot import Snapshot
from armlab.engine.core.task import Task
from armlab.engine.tasks.fact_checks import check_facts
from armlab.engine.tasks.fields import CODE_SPAN
from armlab.engine.tasks.mentions import Mention, Vocabulary, mentions
from armlab.engine.tasks.relevant_files import missing_files
from armlab.engine.text.strings import one_line, split_lines
from armlab.engine.userfiles.files import read_text
from armlab.engine.userfiles.notes import Notes

_ASKS = r"(?:what|which|how|why|where|when|who)\b"
_VERB = r"(?:is|are|was|were|does|do|did|can|could|will|would|should|must|happens|breaks)\b"
_SECOND_QUESTION = re.compile(
    rf"\b{_ASKS}[^.?:]{{0,500}}?(?:[,;]\s(?:and|also)\s{_ASKS}|\sand\s{_ASKS}\s{_VERB})[^.?:]{{0,500}}\?",
    re.I,
)
_QUOTED = re.compile(r'"[^"\n]*+"|“[^“”\n]*+”')
_PLACEHOLDER = re.compile(r"\W*(?:todo|tbd|fixme|n/a)?\W*", re.IGNORECASE)


def asks_several(prompt: str) -> bool:
    """Two question marks, or a second question joined on. Parts listed after a colon are one topic."""
    prose = " ".join(_QUOTED.sub("x", CODE_SPAN.sub("x", re.sub(r"(?s)```.*?```", "x", prompt))).split())
    if len(re.findall(r"[^?？]\?++(?=[\s)]|$)|[^?？]？", prose)) > 1:
        return True
    if re.search(r"\? (?:and )?(?:also|additionally|separately|second(?:ly)?)\b", prose, re.IGNORECASE):
        return True
    return _SECOND_QUESTION.search(re.sub(r":[^.?]*", "", prose)) is not None


def _silenced(mention: Mention, task: Task) -> bool:
    last = mention.names[-1] if mention.names else None
    return any(
        name.rstrip("/()") in (mention.written, mention.path)
        or re.split(r"\W+", name.rstrip("()"))[-1] == last
        for name in task.absent
    )


class Curation:
    """Notes what is wrong with the tasks of one set."""

    def __init__(self, loaded: LoadedSet, notes: Notes) -> None:
        self._loaded, self._notes = loaded, notes

    @cached_property
    def _lines(self) -> list[str]:
        file = self._loaded.task_file
        return split_lines(read_text(file)) if file and file.suffix.lower() == ".md" else []

    @cached_property
    def _next_line(self) -> dict[int, int]:
        starts = [task.line for task in self._loaded.tasks]
        return dict(itertools.pairwise(starts))

    def _line(self, task: Task, text: str, label: str) -> int:
        """The line of a Markdown task that holds `text`, from its field `label` on."""
        reached = False
        for number in range(
            task.line + 1, min(self._next_line.get(task.line, 1 << 62), len(self._lines) + 1)
        ):
            line = self._lines[number - 1]
            reached = reached or label in line[:30].lower()
            if reached and text in line:
                return number
        return task.line

    def warn(self, task: Task, message: str, text: str = "", label: str = "") -> None:
        line = self._line(task, text, label) if label else task.line
        self._notes.warn(self._loaded.task_file, line, f"Task {task.id} {message}")

    def check_questions(self) -> None:
        """The rules that need no corpus."""
        first: dict[tuple[str, str], Task] = {}
        for task in self._loaded.tasks:
            if not task.reference:
                fix = "Write it, or criteria, before any run, or run with --cost-only."
                self._notes.error(
                    self._loaded.task_file, task.line, f"Task {task.id} has no canonical answer. {fix}"
                )
            elif task.answer and _PLACEHOLDER.fullmatch(task.answer[:100]):
                self.warn(task, "has only a placeholder for its canonical answer.", label="answer")
            if asks_several(task.prompt):
                self.warn(task, "asks several questions, which blurs its grade. Split it.", label="prompt")
            if (twin := first.setdefault((task.corpus_key, task.prompt), task)) is not task:
                self.warn(task, f"has the prompt of task {twin.id}, so one question counts twice.")
            for pattern, matched in check_facts(task, task.answer).items() if task.answer else ():
                if matched is False:
                    message = f"has a fact check that its own answer fails: `{one_line(pattern, 60)}`."
                    self.warn(task, message, pattern, "fact")

    def needs_corpus(self) -> bool:
        return any(
            task.files or task.names or task.verify or mentions(task.answer or "")
            for task in self._loaded.tasks
        )

    def check_against(self, snapshots: Mapping[str, Snapshot], *, answers: bool) -> None:
        """The rules about what the corpus holds. `answers` extends them to the canonical answers."""
        for name, snapshot in snapshots.items():
            tasks = [task for task in self._loaded.tasks if task.corpus_key == name]
            if not tasks:
                continue
            named = [mentions(task.answer or "") if answers else [] for task in tasks]
            absent = [[each for word in task.absent for each in mentions(f"`{word}`")] for task in tasks]
            source = self._loaded.spec.corpora[tasks[0].corpus]
            root = PurePosixPath((source.path or source.git or "").removesuffix(".git")).name
            vocabulary = Vocabulary(snapshot, (each for some in (*named, *absent) for each in some), root)
            for task, path, message in missing_files(tasks, snapshot):
                self.warn(task, message, path, "file")
            for task, its_named, its_absent in zip(tasks, named, absent, strict=True):
                self._check_spans(task, snapshot)
                self._check_names(task, snapshot)
                for mention in its_named:
                    if not _silenced(mention, task) and (fault := vocabulary.fault(mention)):
                        fix = "Correct it, or list it under Absent if that is the point."
                        message = f"names `{one_line(mention.written, 80)}` in its answer, {fault}. {fix}"
                        self.warn(task, message, mention.written, "answer")
                for mention in its_absent:
                    is_known_name = len(mention.names) == 1 and not vocabulary.fault(mention)
                    if mention.path in snapshot.files or is_known_name:
                        message = f"lists `{mention.written}` as absent, but the corpus has it."
                        self.warn(task, message, label="absent")

    def _check_names(self, task: Task, snapshot: Snapshot) -> None:
        """A mistyped name makes every right answer wrong."""
        for name in task.names or ():
            path, separator, qualified = name.partition("::")
            own_name = re.findall(r"\w+", re.sub(r"(?<=\w)[(\[<][^.:]*$", "", qualified))[-1:]
            fault = ""
            if separator and path not in snapshot.files:
                fault = "whose file is not in the corpus"
            elif own_name and not re.search(rf"\b{own_name[0]}\b", snapshot.text(path) or ""):
                fault = f"but its file has no `{one_line(own_name[0], 80)}`"
            if fault:
                self.warn(task, f"expects `{one_line(name, 80)}`, {fault}.", name, "names")

    def _check_spans(self, task: Task, snapshot: Snapshot) -> None:
        for path in {span.path: None for span in task.spans if span.path in snapshot.files}:
            last = max(span.end for span in task.spans if span.path == path)
            length = len(snapshot.lines(path))
            if last > length:
                message = f"expects line {last} of '{path}', which ends at line {length}."
                self.warn(task, message, path, "file")
