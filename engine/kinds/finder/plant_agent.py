"""The plant agent: a model that edits its own copy. It is told an archetype, and never sees a brief."""

import asyncio
import random
from dataclasses import dataclass
from typing import Any

from msgspec.structs import replace

from armlab.engine.arms.agent import converse
from armlab.engine.core.arms import AgentArm
from armlab.engine.core.errors import ContextOverflow, FatalError, InputError, ProviderError, ToolError
from armlab.engine.core.protocols import Model, ToolOutput
from armlab.engine.core.session import Session
from armlab.engine.core.snapshot import Snapshot
from armlab.engine.kinds.base import Preparation
from armlab.engine.kinds.finder.catalog import Catalog
from armlab.engine.kinds.finder.contest import PlantAgent
from armlab.engine.kinds.finder.key import Change, Refused, diffed
from armlab.engine.kinds.finder.mistakes.table import edits_for
from armlab.engine.kinds.finder.planting import Dealer
from armlab.engine.kinds.finder.preparing_models import Meter, plant_endpoint
from armlab.engine.kinds.finder.shards import Shard
from armlab.engine.kinds.finder.source import Function
from armlab.engine.models.connect import open_model
from armlab.engine.models.providers import EMBEDDED, require_key
from armlab.engine.text.strings import plural, storable
from armlab.engine.tools.base import Arguments, TypedTool
from armlab.engine.tools.files import TOOLS

_SYSTEM = (
    "You help to test code reviewers by putting one realistic defect into a copy of some code. Make it with "
    "the edit tool, inside the function that you are given, in as few lines as you can. It must change "
    "behaviour, still parse, match the file's style and use only names already in scope. Add no comment or "
    "other sign of it. When the edit is accepted, or if the defect cannot fit, say 'done'."
)
_TURNS = 6
_FAILURES = 12  # in a row, before the model is taken to be unable


class EditArguments(Arguments, rename="camel"):
    path: str
    old_text: str
    new_text: str


@dataclass
class _Copy:
    """One attempt's own copy of the target."""

    function: Function
    archetype: str
    held_out: Catalog
    named: Catalog
    change: Change | None = None

    def _is_one_of(self, catalog: Catalog, data: bytes) -> bool:
        original = self.function.source.data
        edits = (edit for name, each in catalog.items() for edit in edits_for(name, each, self.function))
        return any(original[: edit.start] + edit.new + original[edit.end :] == data for edit in edits)

    async def edit(self, arguments: EditArguments, session: Session) -> ToolOutput:
        source = self.function.source
        if arguments.path.removeprefix("./") != source.path:
            raise ToolError(f"Only {source.path} may be edited.")
        if self.change:
            raise ToolError("The defect is already in place. Say 'done'.")
        end = "\r\n" if b"\r\n" in source.data else "\n"
        old, new = (
            storable(text).replace("\r\n", "\n").replace("\n", end).encode()
            for text in (arguments.old_text, arguments.new_text)
        )
        lines, first, last = source.lines, self.function.first - 1, self.function.last
        own = b"".join(lines[first:last])
        if not old or own.count(old) != 1:
            raise ToolError(f"oldText must occur once in lines {first + 1}-{last}, without line numbers.")
        data = b"".join([*lines[:first], own.replace(old, new), *lines[last:]])
        try:
            change = diffed(self.function, self.archetype, data)
            if self._is_one_of(self.named, data) and not self._is_one_of(self.held_out, data):
                raise Refused("that is another kind of defect")
        except Refused as reason:
            raise ToolError(f"Not applied: {reason}.") from None
        self.change = change
        session.snapshot = session.snapshot.changed(Snapshot.of({source.path: data}))
        return ToolOutput("Accepted.")

    def prompt(self) -> str:
        function = self.function
        code = b"".join(function.source.lines[function.first - 1 : function.last]).decode(errors="replace")
        return (
            f"Defect: {self.archetype}. {self.held_out[self.archetype].description}\n"
            f"Function: {function.source.path} (lines {function.first}-{function.last})\n\n{code}"
        )


async def plant_by_agent(
    preparation: Preparation,
    target: Snapshot,
    shards: list[Shard],
    catalogs: tuple[Catalog, Catalog],
    plants: int,
    rng: random.Random,
) -> tuple[list[Change], PlantAgent]:
    """`catalogs` are the held-out archetypes and the named ones. It may manage fewer than `plants`."""
    design, cap = preparation.design, preparation.options.max_cost
    endpoint = plant_endpoint(design)
    require_key(endpoint)
    meter = Meter.of(design, endpoint)
    if cap is not None and meter.price is None:
        raise InputError(f"--max-cost cannot be kept: the price of {endpoint.spec} is unknown.", "Give it.")
    hunter = design.arms[design.baseline].actor
    planter = AgentArm(max_turns=_TURNS)
    if isinstance(hunter, AgentArm) and endpoint == hunter.endpoint:
        planter = replace(planter, max_tokens=hunter.max_tokens, thinking=hunter.thinking, extra=hunter.extra)
    dealer = Dealer(shards, catalogs[0], rng)
    attempts = failures = under_way = 0
    trouble = "no edit passed the checks"

    async def attempt(model: Model, copy: _Copy) -> None:
        nonlocal trouble
        edit = TypedTool(
            "edit", "Replace oldText, which occurs once, with newText.", EditArguments, copy.edit
        )
        tools: dict[str, Any] = {tool.spec.name: tool for tool in (edit, *TOOLS[:2])}
        session = Session(
            prompt=copy.prompt(),
            snapshot=target,
            emit=meter.hear,
            seed=rng.randrange(2**31),
            tool_bytes=hunter.max_tool_bytes,
        )
        try:
            async with session.deadline(design.spec.deadline):
                await converse(model, tools, planter, session, system=_SYSTEM, prompt=session.prompt)
        except (TimeoutError, ContextOverflow, ProviderError) as error:
            trouble = str(error) or "it ran out of time"

    async def slot(model: Model) -> None:
        nonlocal attempts, failures, under_way
        while len(dealer.changes) + under_way < plants and failures < _FAILURES and (place := dealer.deal()):
            if cap is not None and (meter.cost or 0) >= cap:
                raise FatalError(f"Planting alone reached the cost cap of ${cap:g}.", "Raise --max-cost.")
            preparation.progress(f"The plant agent has made {len(dealer.changes)} of {plants} plants")
            attempts, under_way = attempts + 1, under_way + 1
            copy = _Copy(*place, *catalogs)
            await attempt(model, copy)
            under_way, failures = under_way - 1, 0 if copy.change else failures + 1
            dealer.settle(copy.function, copy.change, [])

    async with open_model(endpoint, preparation.progress) as model:
        try:
            async with asyncio.TaskGroup() as group:
                for _ in range(1 if endpoint.provider == EMBEDDED else design.spec.parallel):
                    group.create_task(slot(model))
        except* FatalError as errors:
            raise errors.exceptions[0] from None
    if not dealer.changes:
        cause = (
            f"The plant agent, {endpoint.spec}, made no plant in {plural(attempts, 'attempt')}: {trouble}."
        )
        raise FatalError(cause, "Use a stronger plant model, or the code planter.")
    return dealer.changes, PlantAgent(
        model=endpoint.spec,
        attempts=attempts,
        tokens=meter.tokens,
        estimated=meter.estimated,
        cost_usd=meter.cost,
    )
