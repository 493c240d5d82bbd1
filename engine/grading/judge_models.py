"""Who judges: a model that armlab calls, or an external agent."""

from collections.abc import Iterable, Mapping
from contextlib import AbstractAsyncContextManager, suppress
from dataclasses import dataclass
from typing import Any
from urllib.parse import urlsplit

from armlab.engine.core.arms import Endpoint, ExternalArm
from armlab.engine.core.errors import InputError
from armlab.engine.core.manifest import Design, Price
from armlab.engine.core.messages import Request, UserMessage
from armlab.engine.core.protocols import Model, Progress
from armlab.engine.core.spec import PriceSpec, ProviderSpec, SetSpec
from armlab.engine.grading.rubric import Question
from armlab.engine.models.connect import open_model
from armlab.engine.models.prices import price_of
from armlab.engine.models.providers import EMBEDDED, require_key, resolve
from armlab.engine.store.records import Results
from armlab.engine.userfiles.settings import load_settings


@dataclass(frozen=True, kw_only=True)
class Judge:
    name: str  # what its grades carry as their grader
    endpoint: Endpoint | None = None
    price: Price | None = None
    agent: str | None = None
    model: str | None = None  # the agent's
    base_url: str | None = None

    @property
    def embedded(self) -> bool:
        return self.endpoint is not None and self.endpoint.provider == EMBEDDED

    @property
    def notice(self) -> str:
        """What to know before it starts: above all, who receives the answers."""
        if self.endpoint and self.embedded:
            from armlab.engine.models.embedded.catalog import describe

            info = describe(self.endpoint.name)
            return f"{info.title} judges on this machine; check its rulings. {info.download_notice}".strip()
        receiver = (
            urlsplit(self.url).netloc.rpartition("@")[2]
            if self.url
            else f"the provider that {self.agent} uses"
        )
        return f"{self.name} judges: questions and answers go to {receiver}."

    @property
    def url(self) -> str | None:
        if self.endpoint:
            return self.endpoint.base_url
        from armlab.engine.arms.external.drivers import driver_of

        arm = ExternalArm(agent=self.agent or "", model=self.model, base_url=self.base_url)
        return driver_of(arm.agent).route(arm).base_url

    def open(self, progress: Progress) -> AbstractAsyncContextManager[Model]:
        if self.endpoint:
            return open_model(self.endpoint, progress)
        from armlab.engine.arms.external.as_model import open_agent_model

        return open_agent_model(self.agent or "", self.model, self.base_url, progress)

    def request(self, question: Question[Any], temperature: float | None, structured: bool) -> Request:
        return Request(
            system=question.system,
            messages=(UserMessage(question.prompt),),
            temperature=temperature,
            thinking=False if self.embedded else None,
            max_tokens=400 if self.embedded else None,
            schema=question.reply_schema(short=self.embedded) if structured and self.endpoint else None,
        )


def choose_judge(
    results: Results, model: str | None = None, base_url: str | None = None, agent: str | None = None
) -> Judge:
    """Contacts nothing. With neither a model nor an agent, it is the model in the user's settings."""
    settings = load_settings()
    spec = results.manifest.spec
    prices = settings.prices | spec.prices
    if agent:
        return _agent_judge(agent, model, base_url, prices)
    if not model:
        model, base_url = settings.model, base_url or settings.base_url
    if not model:
        raise InputError("No judge is named.", "Give --model PROVIDER/NAME, --model local or --agent NAME.")
    # A run made here was trusted with the providers that its arms used. An imported one was not.
    used = {endpoint.provider for endpoint in results.manifest.endpoints.values()}
    trusted = {
        name: one for name, one in spec.providers.items() if name in used and results.run.origin == "local"
    }
    endpoint = resolve(model, base_url, settings.providers | trusted)
    require_key(endpoint)
    return Judge(name=endpoint.spec, endpoint=endpoint, price=price_of(endpoint, prices))


def _named_agent(spec: str) -> tuple[str, str | None] | None:
    """An agent is written `claude`, or with its model as `claude:MODEL`."""
    agent, _, model = spec.partition(":")
    return (agent, model or None) if agent in ("claude", "codex", "pi") else None


def judge_endpoint(spec: SetSpec, endpoints: Iterable[Endpoint]) -> Endpoint | None:
    """Where the set's judge is called. One of an arm's provider is at that arm's address."""
    if not spec.judge or _named_agent(spec.judge):
        return None
    providers = load_settings().providers | spec.providers
    provider = spec.judge.partition("/")[0] if "/" in spec.judge or spec.judge == EMBEDDED else ""
    for endpoint in endpoints:
        if endpoint.provider == provider != EMBEDDED:
            return resolve(spec.judge, _own_url(endpoint, providers), providers)
    return resolve(spec.judge, None, providers)


def _own_url(endpoint: Endpoint, providers: Mapping[str, ProviderSpec]) -> str | None:
    """None if it is its provider's usual address, where the protocol and the key follow from the model."""
    with suppress(InputError):
        if resolve(endpoint.spec, None, providers).base_url == endpoint.base_url:
            return None
    return endpoint.base_url


def judge_of(design: Design) -> Judge | None:
    """The judge that rules while the run goes on."""
    prices = load_settings().prices | design.spec.prices
    if endpoint := design.judge_endpoint:
        return Judge(name=endpoint.spec, endpoint=endpoint, price=price_of(endpoint, prices))
    named = _named_agent(design.spec.judge or "")
    if named is None:
        return None
    agent, model = named
    urls = (arm.base_url for arm in design.spec.arms.values() if arm.agent == agent)
    return _agent_judge(agent, model, next(urls, None), prices)


def _agent_judge(
    agent: str, model: str | None, base_url: str | None, prices: Mapping[str, PriceSpec]
) -> Judge:
    rates = prices.get(model or "")
    name = f"{agent}:{model}" if model else agent
    price = Price(rates, "set") if rates else None
    return Judge(name=name, price=price, agent=agent, model=model, base_url=base_url)
