"""One grader's way through a run's pairs of answers, blind, and with their sides shuffled."""

from dataclasses import dataclass

from armlab.engine.grading.cards import BlindAnswer, BlindAnswers
from armlab.engine.grading.gradable import has_pairs
from armlab.engine.grading.graders import grader_name, shuffle_key
from armlab.engine.store.records import Pair, Prefer, Preference
from armlab.engine.store.store import Store


@dataclass(frozen=True, kw_only=True)
class PairCard:
    key: str  # the pair's, in its queue
    left: BlindAnswer
    right: BlindAnswer
    blind: bool
    mine: Preference | None
    judge: Preference | None  # withheld until this grader has ruled


class PairQueue:
    def __init__(self, store: Store, run: str, grader: str | None = None) -> None:
        self.grader = grader or grader_name()
        self.manifest = store.runs.manifest(run)
        self.current: PairCard | None = None
        self.by_rule = 0  # pairs that need nobody: one gave no answer, or both the same
        self._store = store
        self._run = run
        self._blind = BlindAnswers(store, self.manifest)
        self._events_seen = -1
        self._pairs: dict[str, Pair] = {}  # by the arm's session, shuffled
        self._mine: dict[str, Preference] = {}
        self._due: dict[str, None] = {}
        self._rulings: list[tuple[str, Preference | None]] = []  # for undo: each pair and what stood before
        self.refresh()

    def refresh(self) -> None:
        """Take in new pairs. The current card stays."""
        events = self._store.events.cursor(self._run)
        if has_pairs(self.manifest) and events != self._events_seen:
            self._events_seen = events
            self.reload()
        if self.current is None:
            self.advance()

    def reload(self) -> None:
        """Tasks are mixed: side by side, a task's pairs would show which answer is in all of them."""
        every = self._store.preferences.pairs(self._run, self.manifest.pairs)
        pairs = {pair.arm_session: pair for pair in every if pair.by_rule is None}
        self.by_rule = len(every) - len(pairs)
        self._pairs = {key: pairs[key] for key in sorted(pairs, key=self._shuffled)}
        self._mine = {
            key: each
            for key, pair in pairs.items()
            for each in pair.preferences
            if not each.judge and each.grader == self.grader
        }
        self._due = {key: None for key in (*self._due, *self._pairs) if key not in self._mine}

    def _shuffled(self, key: str) -> bytes:
        return shuffle_key(self.manifest, self.grader, key)

    @property
    def total(self) -> int:
        return len(self._pairs)

    @property
    def done(self) -> int:
        return len(self._mine)

    @property
    def can_undo(self) -> bool:
        return bool(self._rulings)

    def advance(self) -> None:
        self.current = None
        if self._due:
            self.go_to(next(iter(self._due)))

    def go_to(self, key: str) -> None:
        pair, mine = self._pairs[key], self._mine.get(key)
        left, right = sorted(pair.sessions, key=lambda session: self._shuffled(f"{key} side of {session}"))
        judge = next((each for each in reversed(pair.preferences) if each.judge), None)
        self.current = PairCard(
            key=key,
            left=self._blind.of(left),
            right=self._blind.of(right),
            blind=not any(self._store.grades.exposed(session, self.grader) for session in pair.sessions),
            mine=mine,
            judge=judge if mine else None,
        )

    def step(self, by: int) -> None:
        """Move through all the pairs in their order, compared ones too."""
        if keys := list(self._pairs):
            here = keys.index(self.current.key) if self.current else (-1 if by > 0 else 0)
            self.go_to(keys[(here + by) % len(keys)])

    def prefer(self, prefer: Prefer, note: str = "") -> None:
        """`first` is the answer on the left."""
        if card := self.current:
            self._save(card, prefer, note)
            self._rulings.append((card.key, card.mine))
            self.advance()

    def _save(self, card: PairCard, prefer: Prefer | None, note: str) -> None:
        left, right = card.left.session, card.right.session
        preference = Preference(first=left, second=right, grader=self.grader, prefer=prefer, note=note)
        self._store.preferences.add(preference)
        if prefer:
            self._mine[card.key] = preference
            self._due.pop(card.key, None)
        else:
            self._mine.pop(card.key, None)
            self._due[card.key] = None

    def undo(self) -> Preference | None:
        """Go back to the last pair ruled on, and give the preference taken back."""
        if not self._rulings:
            return None
        key, earlier = self._rulings[-1]
        undone = self._mine.get(key)
        self.go_to(key)
        if earlier:
            self._store.preferences.add(earlier)
            self._mine[key] = earlier
        elif self.current:
            self._save(self.current, None, "")
        self._rulings.pop()
        self.go_to(key)
        return undone

    def skip(self) -> None:
        """Send the current pair to the back."""
        if self.current and self.current.key in self._due:
            self._due[self.current.key] = self._due.pop(self.current.key)
        self.advance()
