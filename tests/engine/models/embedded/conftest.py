"""A llama of a few random kilobytes, which the real converter and the real server accept."""

import json

import numpy as np
import pytest
from gguf.vocab import bytes_to_unicode

from armlab.engine.models.embedded.convert import convert

WIDTH = 64
SPECIAL = ("<|endoftext|>", "<|im_start|>", "<|im_end|>")


@pytest.fixture(scope="session")
def checkpoint(tmp_path_factory):
    folder = tmp_path_factory.mktemp("checkpoint")
    tokens = [*SPECIAL, *bytes_to_unicode().values(), "zq"]
    tokenizer = {
        "model": {"vocab": {token: number for number, token in enumerate(tokens)}, "merges": [["z", "q"]]},
        "added_tokens": [
            {"id": number, "content": token, "special": True} for number, token in enumerate(SPECIAL)
        ],
    }
    config = {
        "num_hidden_layers": 1,
        "max_position_embeddings": 8192,
        "hidden_size": WIDTH,
        "intermediate_size": WIDTH,
        "num_attention_heads": 2,
        "num_key_value_heads": 2,
        "rope_theta": 10000,
        "rms_norm_eps": 1e-5,
        "vocab_size": len(tokens),
        "bos_token_id": 1,
        "eos_token_id": 2,
    }
    matrices = [*(f"self_attn.{x}_proj" for x in "qkvo"), *(f"mlp.{x}_proj" for x in ("gate", "up", "down"))]
    shapes = {
        "embed_tokens": (len(tokens), WIDTH),
        "norm": (WIDTH,),
        **{f"layers.0.{name}_layernorm": (WIDTH,) for name in ("input", "post_attention")},
        **{f"layers.0.{name}": (WIDTH, WIDTH) for name in matrices},
    }
    header, data, random = {}, b"", np.random.default_rng(0)
    for name, shape in shapes.items():
        bits = (
            (random.normal(0, 0.05, shape).astype(np.float32).view(np.uint32) >> 16).astype("<u2").tobytes()
        )
        offsets = [len(data), len(data) + len(bits)]
        header[f"model.{name}.weight"] = {"dtype": "BF16", "shape": shape, "data_offsets": offsets}
        data += bits
    head = json.dumps(header).encode()
    (folder / "model.safetensors").write_bytes(len(head).to_bytes(8, "little") + head + data)
    (folder / "config.json").write_text(json.dumps(config))
    (folder / "tokenizer.json").write_text(json.dumps(tokenizer))
    return {path.name: path for path in folder.iterdir()}


@pytest.fixture(scope="session")
def gguf_file(checkpoint, tmp_path_factory):
    path = tmp_path_factory.mktemp("gguf") / "random model.gguf"
    convert(checkpoint, path, "Q8_0", lambda done: None)
    return path
