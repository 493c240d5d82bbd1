"""An MCP server as a pipeline: a search tool, and then perhaps a fetch tool on each of the top hits."""

import json
import re
from collections.abc import Collection, Iterator, Mapping
from typing import Any

from armlab.engine.arms.pipelines.output import hit_of, json_hits, read_pieces
from armlab.engine.arms.pipelines.picked import picked_pieces, picks
from armlab.engine.arms.pipelines.pieces import Pipeline, calling, terms_of, words_of
from armlab.engine.core.arms import PipelineArm
from armlab.engine.core.errors import InputError, ToolError
from armlab.engine.core.events import Note, Piece
from armlab.engine.core.facts import ArmFacts
from armlab.engine.core.session import Session
from armlab.engine.core.snapshot import Snapshot
from armlab.engine.core.spec import ArmSpec, McpCall
from armlab.engine.corpus.named_files import mentions
from armlab.engine.text.patterns import compile_pattern
from armlab.engine.text.strings import one_line, suggest
from armlab.engine.text.tokens import count_tokens
from armlab.engine.tools.mcp.tool import McpTool, plain_name
from armlab.engine.tools.mcp.toolset import open_mcp
from armlab.engine.workspace.place import fill

Values = dict[str, Any]

_PLACEHOLDER = re.compile(r"\{([A-Za-z_]\w*)\}")


def _filled(value: Any, values: Values) -> Any:
    """A string that is one placeholder takes the value's own type, so "{top_k}" is a number."""
    if isinstance(value, dict):
        return {key: _filled(item, values) for key, item in value.items()}
    if isinstance(value, list):
        return [_filled(item, values) for item in value]
    if not isinstance(value, str):
        return value
    if missing := [name for name in _PLACEHOLDER.findall(value) if name not in values]:
        raise ToolError(f"There is no {{{missing[0]}}} to fill in. {suggest(missing[0], values)}")
    if whole := _PLACEHOLDER.fullmatch(value):
        return values[whole[1]]
    return fill(value, {name: str(item) for name, item in values.items()})


def _json_items(reply: str) -> list[Any] | None:
    """Of the whole reply, or else of a structured result, which is its last line."""
    items, last = json_hits(reply), reply.rpartition("\n")[2]
    return json_hits(last) if items is None and last.startswith("{") else items


def _hits(reply: str, pick: str | None, snapshot: Snapshot) -> Iterator[Values]:
    """What each hit offers to the fetch tool's arguments, best first."""
    if pick:
        yield from (hit for _, hit in picks(reply, pick))
    elif (items := _json_items(reply)) is not None:
        for item in items:
            if isinstance(item, dict):
                yield {"hit": item.get("id") or item.get("path"), **item}
            else:
                yield {"hit": item}
    else:
        for found in mentions(reply, snapshot.files):
            yield {"hit": found.path, "path": found.path, "line": found.start or 1}


def _fetched(hit: Values, text: str, snapshot: Snapshot) -> Piece:
    """The file is the one that the hit names, or else the first that the reply does."""
    about = " ".join(str(value) for value in (hit.get("path", ""), *hit.values()))
    found = next(mentions(f"{about}\n{text}", snapshot.files), None)
    if found is None or not text.strip():
        return Piece("", text=text)
    source = (snapshot.text(found.path) or "").replace("\r\n", "\n")
    body = text.replace("\r\n", "\n").strip()
    at = source.find(body)
    if at >= 0:
        first = source.count("\n", 0, at) + 1
        return Piece(found.path, first, first + body.count("\n"), text=text)
    stated = [piece for each in json_hits(text) or () if (piece := hit_of(each)) and piece.start]
    if len(stated) == 1:  # A reply in JSON says which lines it holds.
        return Piece(found.path, stated[0].start, max(stated[0].start, stated[0].end), text=text)
    return Piece(found.path, found.start, found.end, text=text)


def _quoted(reply: str, pieces: list[Piece]) -> list[str]:
    """The pieces' texts that stand in the reply. The others were read from the corpus."""
    values = (
        value
        for hit in json_hits(reply) or ()
        for value in (hit.values() if isinstance(hit, dict) else [hit])
    )
    lines = {line for text in (reply, *values) if isinstance(text, str) for line in ("", *text.split("\n"))}
    return [piece.text for piece in pieces if lines.issuperset(piece.text.split("\n"))]


class McpPipeline(Pipeline):
    @staticmethod
    def check(arm: PipelineArm, keys: ArmSpec, functions: Collection[str]) -> None:
        if not arm.mcp or arm.search is None:
            raise InputError(
                f"Arm '{arm.name}' is an MCP pipeline, so it needs `mcp` and `search`.",
                'For example: search = { tool = "search", arguments = { query = "{query}" } }.',
            )
        if arm.search.arguments and not re.search(r"\{(query|terms)\}", str(arm.search.arguments)):
            raise InputError(
                f"The `search` of arm '{arm.name}' is never given the query.", "Use {query} in it."
            )
        if arm.fetch and not _PLACEHOLDER.search(" ".join(map(str, arm.fetch.arguments.values()))):
            raise InputError(f"The `fetch` of arm '{arm.name}' is never given the hit.", "Use {hit} in it.")
        try:
            _filled(arm.search.arguments, dict.fromkeys(("query", "terms", "top_k", "corpus", "home", "set")))
            compile_pattern(arm.search.pick or "")
        except (ToolError, ValueError) as error:
            raise InputError(f"The `search` of arm '{arm.name}' is wrong: {error}") from None

    async def describe(self) -> ArmFacts:
        arm, facts = self.arm, await super().describe()
        known = [tool for server in facts.mcp.values() for tool in server.tools]
        for call in filter(None, (arm.search, arm.fetch)):
            if plain_name(call.tool) not in known:
                cause = f"No MCP server of arm '{arm.name}' has a tool '{call.tool}'."
                raise InputError(cause, suggest(call.tool, known))
        return facts

    async def prepare(self) -> None:
        await super().prepare()
        assert self.arm.search
        self._search = self.arm.search
        self._servers = await open_mcp(self.context)

    async def search(self, session: Session) -> list[Piece]:
        query = words_of(session.prompt, self.arm.patterns)
        values = {"query": query, "terms": terms_of(session, self.arm.patterns), "top_k": self.arm.top_k}
        async with self._servers.connected(session) as offered:
            tools = {tool.spec.name: tool for tool in offered}
            reply = await self._call(tools, self._search, values, session, 1)
            if not self.arm.fetch:
                return self._whole(reply, session.snapshot)
            return [Piece("", text=reply), *await self._fetch(self.arm.fetch, tools, reply, values, session)]

    async def _call(
        self, tools: Mapping[str, McpTool], call: McpCall, values: Values, session: Session, number: int
    ) -> str:
        if (tool := tools.get(plain_name(call.tool))) is None:
            raise ToolError(f"No server has the tool '{call.tool}' any more.")
        place = tool.server.place
        arguments = _filled(call.arguments or {"query": "{query}"}, values | (place.paths if place else {}))
        with calling(session, number, call.tool, **arguments) as shown:
            text = await tool.text(arguments, session)
            shown.text = place.relative(text) if place else text
        return shown.text

    async def _fetch(
        self, fetch: McpCall, tools: Mapping[str, McpTool], reply: str, values: Values, session: Session
    ) -> list[Piece]:
        chosen: dict[str, Values] = {}
        for hit in _hits(reply, self._search.pick, session.snapshot):
            if len(chosen) == self.arm.top_k:
                break
            # Two hits that would make the same call are one.
            paths = dict.fromkeys(("corpus", "home", "set"), "")
            chosen.setdefault(json.dumps(_filled(fetch.arguments, hit | values | paths)), hit)
        pieces = []
        for number, hit in enumerate(chosen.values(), 2):
            try:
                text = await self._call(tools, fetch, hit | values, session, number)
                pieces.append(_fetched(hit, text, session.snapshot))
            except ToolError as error:
                session.emit(Note("flag", f"A call of {fetch.tool} failed: {one_line(str(error), 200)}"))
                pieces.append(Piece("", text=str(error)))
        return pieces

    def _whole(self, reply: str, snapshot: Snapshot) -> list[Piece]:
        """All of a reply is paid for, JSON's keys and brackets too, and so is a place that it only names."""
        pick = self._search.pick
        pieces = picked_pieces(reply, pick, snapshot) if pick else read_pieces(reply, snapshot)
        if not any(piece.path for piece in pieces):
            return [Piece("", text=reply)] if reply else []
        paid = sum(count_tokens(text, self.arm.encoding) for text in _quoted(reply, pieces))
        rest = count_tokens(reply, self.arm.encoding) - paid
        return [*pieces, Piece("", tokens=rest)] if rest > 0 else pieces
