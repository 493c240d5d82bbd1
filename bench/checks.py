"""How often a sound run raises a check, in seeded simulations.

    python -m bench.checks [--runs 1000]

Each session is a list of events, which armlab's own code measures, traces and checks.
"""

import argparse
import json
import random
from collections import Counter
from dataclasses import dataclass, field
from types import SimpleNamespace
from typing import Any

from armlab.engine.analysis.checks.evidence import Evidence
from armlab.engine.analysis.overlays import Overlays
from armlab.engine.analysis.session_metrics import measure_session
from armlab.engine.analysis.tracing import trace_session
from armlab.engine.analysis.weighing import weigh
from armlab.engine.core import events as ev
from armlab.engine.core.arms import Endpoint
from armlab.engine.core.checks import Check
from armlab.engine.core.facts import ArmFacts, McpFacts
from armlab.engine.core.manifest import Manifest, Price
from armlab.engine.core.messages import TokenCounts, ToolSpec
from armlab.engine.core.snapshot import Snapshot
from armlab.engine.core.spec import ArmSpec, McpSpec, PriceSpec, SetSpec
from armlab.engine.core.task import Task
from armlab.engine.kinds.registry import kind_named
from armlab.engine.planning.plan import plan
from armlab.engine.store.records import RULE, Grade, Results, Ruling, Run, SessionRecord

KIND = kind_named("qa")
METRICS = [metric for metric in KIND.metrics if metric.name in ("grade", "total_tokens", "cost_usd")]
MODEL = Endpoint(spec="openai/gpt-5", provider="openai", name="gpt-5")
TOOLS = ("search", "outline", "set_root", *(f"rare_{n}" for n in range(14)))
GUIDE = "Start from the package's index, and cite every line."
CORPUS = Snapshot.of({"a.py": b"pass\n"})
GUIDED = CORPUS.changed(Snapshot.of({"AGENTS.md": GUIDE.encode()}))
SERVER = McpFacts(
    name="",
    version="",
    protocol="",
    tools=TOOLS,
    all_tools=TOOLS,
    schemas_sha256="",
    schema_tokens=0,
    sha256={},
)
CHANGES = {
    "same": ArmSpec(model=MODEL.spec),
    "prompt": ArmSpec(model=MODEL.spec, append_system="Be brief."),
    "guide": ArmSpec(model=MODEL.spec, files={"AGENTS.md": "guide.md"}),
    "server": ArmSpec(model=MODEL.spec, mcp={"mine": McpSpec(command="server")}),
}
RULINGS: tuple[Ruling, ...] = ("wrong", "partial", "correct")


@dataclass
class World:
    """One sound run's circumstances. It stands in for the store, too."""

    random: random.Random
    events_by_session: dict[str, list[ev.Event]] = field(default_factory=dict)
    rulings: list[Grade] = field(default_factory=list)

    def __post_init__(self) -> None:
        draw = self.random
        self.manifest = self._manifest()
        self.gain = {arm: draw.choice((0, 0, 0.1, 0.25, -0.15)) for arm in self.manifest.arms}
        self.size = {arm: draw.choice((1, 1, 0.7, 1.3)) for arm in self.manifest.arms}
        self.ease = {task.id: draw.betavariate(2, 1.3) for task in self.manifest.tasks}
        self.misses, self.uptake = draw.uniform(0, 0.4), draw.uniform(0.6, 1)
        self.outages, self.timeouts = draw.choice((0, 0, 0.01, 0.03)), draw.choice((0, 0.02, 0.08))
        self.cache_hits, self.tokenizer = draw.choice((0, 0.5, 0.9)), draw.uniform(0.7, 1.3)
        self.graders = draw.choice((["ann"], ["ann", "bo"], ["judge"], ["judge"]))
        self.spot_checks = draw.choice((0, 0.2, 0.5))

    def _manifest(self) -> Manifest:
        draw = self.random
        corpora = [f"repo{n}" for n in range(draw.choice((1, 1, 2, 4)))]
        count = draw.choice((6, 8, 12, 15, 20, 30, 60))
        tasks = [
            Task(id=f"t{n}", prompt=f"Why {n}?", answer="So.", corpus=draw.choice(corpora))
            for n in range(count)
        ]
        chosen = draw.sample(list(CHANGES), draw.choice((1, 1, 2)))
        arms = {"baseline": CHANGES["same"]} | {name: CHANGES[name] for name in chosen}
        snapshots = {task.corpus_key: CORPUS.id for task in tasks}
        if "guide" in arms:
            snapshots |= {f"{corpus}@guide": GUIDED.id for corpus in snapshots}
        return Manifest(
            set_name="sound",
            spec=SetSpec(arms=arms, repetitions=draw.choice((1, 1, 2, 3))),
            tasks=tuple(tasks),
            snapshots=snapshots,
            endpoints=dict.fromkeys(arms, MODEL),
            prices={MODEL.spec: Price(PriceSpec(input=1.25, output=10, cache_read=0.125), "set")},
            facts={"server": ArmFacts(mcp={"mine": SERVER})},
        )

    @property
    def store(self) -> Any:
        def events(session: str) -> list[SimpleNamespace]:
            return [SimpleNamespace(event=event) for event in self.events_by_session[session]]

        return SimpleNamespace(
            snapshots=SimpleNamespace(load=lambda id: GUIDED if id == GUIDED.id else CORPUS),
            events=SimpleNamespace(of_session=events),
            grades=SimpleNamespace(standing=lambda run: self.rulings),
        )

    def _call(self, tool: str, task: str, id: str) -> list[ev.Event]:
        draw = self.random
        query = f"{task} {draw.randrange(4)}"  # Repetitions often ask the same.
        text, seconds = f"a.py:{task[1:]}: {query}", draw.lognormvariate(-1.5, 0.6)
        if tool == "set_root":
            text = "ok"
        elif random.Random(f"{self.misses}{query}").random() < self.misses:
            text = f"No results for {query}"
        result = ev.ToolReturned(id, tool, text, seconds=seconds)
        if draw.random() < 0.04:
            result = ev.ToolReturned(id, tool, "Error: `query` is required.", "invalid")
        return [ev.ToolCalled(id, tool, json.dumps({"query": query})), result]

    def events(self, task: str, arm: str) -> list[ev.Event]:
        draw = self.random
        served = TOOLS if arm == "server" else ()
        offered = tuple(ToolSpec(name, "", {}) for name in ("read", *served))
        events: list[ev.Event] = [ev.Prompted(f"Why {task}?", GUIDE if arm == "guide" else "", offered)]
        calls = ["read"] * draw.randint(1, 2)
        if served and draw.random() < self.uptake:
            calls += draw.choices(
                ("search", "outline", "set_root", "rare_0"), (12, 4, 2, 1), k=draw.randint(1, 4)
            )
        sent, cached = 1500, 1400 * (draw.random() < self.cache_hits)
        for turn, tool in enumerate([*calls, ""], 1):
            counts = TokenCounts(
                input=round(sent * self.tokenizer), output=80, cache_read=round(cached * self.tokenizer)
            )
            events += [ev.TurnStarted(turn), ev.Usage(counts, model="gpt-5-2025-08-07")]
            events += self._call(tool, task, str(turn)) if tool else []
            cached = sent if draw.random() < self.cache_hits else 0
            sent += round(self.size[arm] * draw.lognormvariate(7, 0.7))
        return events

    def attempt(self, position: int, task: str, arm: str, repetition: int, attempt: int) -> SessionRecord:
        draw, events = self.random, self.events(task, arm)
        names: dict[str, Any] = {"task": task, "arm": arm, "repetition": repetition, "attempt": attempt}
        record = SessionRecord(id=f"{position}.{attempt}", run="r", position=position, status="done", **names)
        if draw.random() < self.outages:
            record.status, events = "provider_error", events[: draw.randint(1, len(events))]
        elif draw.random() < self.timeouts:
            record.status, record.grade, record.graded_by = "timeout", "wrong", RULE
        else:
            slipped = draw.random() < 0.005  # A weak model now and then writes a call as text.
            record.answer = '{"name": "read", "arguments": {}}' if slipped else "So."
            self._grade(record)
        self.events_by_session[record.id] = events
        record.metrics = measure_session(self.manifest, arm, events, draw.lognormvariate(3, 0.5))
        return record

    def _grade(self, record: SessionRecord) -> None:
        draw = self.random
        truth = sum(draw.random() < self.ease[record.task] + self.gain[record.arm] for _ in range(2))
        graders = [draw.choice(self.graders)]
        if graders == ["judge"] and draw.random() < self.spot_checks:
            graders.append("ann")
        for grader in graders:
            slips = draw.random() < (0.15 if grader == "judge" else 0.05)
            record.grade = draw.choice(RULINGS) if slips else RULINGS[truth]
            record.graded_by, record.judged = grader, grader == "judge"
            self.rulings.append(
                Grade(session=record.id, grader=grader, ruling=record.grade, judge=record.judged)
            )

    def results(self) -> Results:
        """Sessions that the provider failed are resumed."""
        manifest, sessions, discarded = self.manifest, [], []
        overlays = Overlays(manifest, self.store.snapshots.load)
        for position, planned in enumerate(plan(manifest)):
            record = self.attempt(position, *planned, 1)
            while not record.has_result:
                discarded.append(record)
                record = self.attempt(position, *planned, record.attempt + 1)
            record.trace = trace_session(manifest, overlays, record, self.events_by_session[record.id])
            sessions.append(record)
        fields: dict[str, Any] = dict.fromkeys(Run.__struct_fields__, 0)
        return Results(
            Run(**fields | {"id": "r", "status": "done"}), manifest, sessions, {}, discarded=discarded
        )


def checks_of(seed: int) -> tuple[Check, ...]:
    world = World(random.Random(seed))
    evidence = Evidence.of_run(world.store, world.results())
    return weigh(evidence, METRICS, KIND.checks, None, finished=True)[1]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=1000)
    runs = parser.parse_args().runs
    found = [checks_of(seed) for seed in range(runs)]
    for (id, level), count in Counter(
        key for each in found for key in {(c.id, c.level) for c in each}
    ).most_common():
        print(f"{id:20}{level:10}{count:5}")
    raised = sum(map(bool, found)) / runs
    blocked = sum(any(check.blocking for check in each) for each in found) / runs
    print(
        f"Of {runs:,} sound runs, {raised:.2%} raised a check (limit 2%), "
        f"and {blocked:.2%} a block (limit 0.5%)."
    )
    raise SystemExit(raised > 0.02 or blocked > 0.005)


if __name__ == "__main__":
    main()
