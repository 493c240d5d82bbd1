"""Who judges: a model that armlab calls, or an external agent."""

from contextlib import AbstractAsyncContextManager
from dataclasses import dataclass
from urllib.parse import urlsplit

from armlab.engine.core.arms import Endpoint, ExternalArm
from armlab.engine.core.errors import InputError
from armlab.engine.core.manifest import Price
from armlab.engine.core.messages import Request, UserMessage
from armlab.engine.core.protocols import Model, Progress
from armlab.engine.grading import rubric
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
        url = self.endpoint.base_url if self.endpoint else self._agents_url()
        receiver = urlsplit(url).netloc if url else f"the provider that {self.agent} uses"
        return f"{self.name} judges: questions and answers go to {receiver}."

    def _agents_url(self) -> str | None:
        from armlab.engine.arms.external.drivers import driver_of

        arm = ExternalArm(agent=self.agent or "", model=self.model, base_url=self.base_url)
        return driver_of(arm.agent).route(arm).base_url

    def open(self, progress: Progress) -> AbstractAsyncContextManager[Model]:
        if self.endpoint:
            return open_model(self.endpoint, progress)
        from armlab.engine.arms.external.as_model import open_agent_model

        return open_agent_model(self.agent or "", self.model, self.base_url, progress)

    def request(self, prompt: str, temperature: float | None, structured: bool) -> Request:
        return Request(
            system=rubric.SYSTEM,
            messages=(UserMessage(prompt),),
            temperature=temperature,
            thinking=False if self.embedded else None,
            max_tokens=400 if self.embedded else None,
            schema=rubric.reply_schema(short=self.embedded) if structured and self.endpoint else None,
        )


def choose_judge(
    results: Results, model: str | None = None, base_url: str | None = None, agent: str | None = None
) -> Judge:
    """Contacts nothing. With neither a model nor an agent, it is the model in the user's settings."""
    settings = load_settings()
    spec = results.manifest.spec
    prices = settings.prices | spec.prices
    if agent:
        rates = prices.get(model or "")
        name = f"{agent}:{model}" if model else agent
        price = Price(rates, "set") if rates else None
        return Judge(name=name, price=price, agent=agent, model=model, base_url=base_url)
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
