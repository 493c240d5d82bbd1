"""A BERT cross-encoder as a numpy forward pass.

torch would add gigabytes to the install, and llama.cpp ignores the segment ids that tell the question
from the snippet.
"""

import asyncio
import json
from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from safetensors import SafetensorError
from safetensors.numpy import load_file
from tokenizers import Tokenizer, Truncation

from armlab.engine.core.errors import FatalError
from armlab.engine.core.events import Usage
from armlab.engine.core.messages import TokenCounts
from armlab.engine.core.protocols import Score
from armlab.engine.core.session import Session
from armlab.engine.text.strings import storable

Floats = NDArray[np.float32]


def _gelu(x: Floats) -> Floats:
    """The tanh form, since numpy has no erf."""
    smoothed = x * (0.5 + 0.5 * np.tanh(x * (0.7978845608 + 0.0356774081 * x * x)))
    return smoothed.astype(np.float32, copy=False)


class CrossEncoder:
    def __init__(self, name: str, files: Mapping[str, Path]) -> None:
        self._name = name
        try:
            self._config = json.loads(files["config.json"].read_bytes())
            weights = load_file(files["model.safetensors"])
        except (OSError, ValueError, TypeError, SafetensorError) as error:
            folder = files["model.safetensors"].parent
            raise FatalError(
                f"Cannot load {name}: {error}.", f"Delete {folder}, and armlab fetches it again."
            ) from None
        self._weights = {
            key.removeprefix("bert."): value.astype(np.float32, copy=False) for key, value in weights.items()
        }
        shape = (
            self._config.get("model_type"),
            self._config.get("hidden_act"),
            len(weights.get("classifier.bias", ())),
        )
        if shape != ("bert", "gelu", 1):
            raise FatalError(
                f"{name} is not a BERT cross-encoder with one output.",
                "Serve it yourself, and use the scorer 'rerank'.",
            )
        self._tokenizer = Tokenizer.from_file(str(files["tokenizer.json"])).compile()
        self._truncation = Truncation(self._config["max_position_embeddings"])

    async def score(self, question: str, snippets: Sequence[str], session: Session) -> list[Score]:
        scores, read = [], 0
        try:
            for snippet in snippets:  # One at a time, so that a deadline stops the work.
                logit, tokens = await asyncio.to_thread(self.logit, question, snippet)
                scores.append(Score(logit))
                read += tokens
        finally:
            session.emit(Usage(TokenCounts(input=read, output=0), cost_usd=0.0, nested=self._name))
        return scores

    def logit(self, question: str, snippet: str) -> tuple[float, int]:
        """The pair's score, and how many tokens it took."""
        pair = self._tokenizer.encode(
            (storable(question), storable(snippet)), truncation=self._truncation, padding=None
        )
        states = self._norm(
            self._weights["embeddings.word_embeddings.weight"][pair.ids]
            + self._weights["embeddings.position_embeddings.weight"][: len(pair.ids)]
            + self._weights["embeddings.token_type_embeddings.weight"][pair.type_ids],
            "embeddings",
        )
        layers = self._config["num_hidden_layers"]
        for number in range(layers):
            # Only the first token feeds the classifier, so the last layer works out no other.
            states = self._layer(
                f"encoder.layer.{number}", states[:1] if number == layers - 1 else states, states
            )
        pooled = np.tanh(self._linear(states[0], "pooler.dense"))
        return float(self._linear(pooled, "classifier")[0]), len(pair.ids)

    def _layer(self, name: str, wanted: Floats, states: Floats) -> Floats:
        def heads(x: Floats, part: str) -> Floats:
            projected = self._linear(x, f"{name}.attention.self.{part}")
            return projected.reshape(len(x), self._config["num_attention_heads"], -1).swapaxes(0, 1)

        query, key, value = heads(wanted, "query"), heads(states, "key"), heads(states, "value")
        attention = (query * query.shape[-1] ** -0.5) @ key.swapaxes(1, 2)
        attention = np.exp(attention - attention.max(-1, keepdims=True))
        mixed = (attention @ value / attention.sum(-1, keepdims=True)).swapaxes(0, 1).reshape(wanted.shape)
        x = self._norm(
            wanted + self._linear(mixed, f"{name}.attention.output.dense"), f"{name}.attention.output"
        )
        hidden = _gelu(self._linear(x, f"{name}.intermediate.dense"))
        return self._norm(x + self._linear(hidden, f"{name}.output.dense"), f"{name}.output")

    def _linear(self, x: Floats, name: str) -> Floats:
        result: Floats = x @ self._weights[f"{name}.weight"].T + self._weights[f"{name}.bias"]
        return result

    def _norm(self, x: Floats, name: str) -> Floats:
        x = x - x.mean(-1, keepdims=True)
        x = x / np.sqrt((x * x).mean(-1, keepdims=True) + self._config["layer_norm_eps"])
        result: Floats = (
            x * self._weights[f"{name}.LayerNorm.weight"] + self._weights[f"{name}.LayerNorm.bias"]
        )
        return result
