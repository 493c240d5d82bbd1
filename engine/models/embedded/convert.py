"""Turning a SmolLM2 checkpoint into GGUF, with numpy alone."""

import json
import os
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import gguf
import numpy as np
from numpy.typing import NDArray

Weights = NDArray[np.float32]
_ROWS = 256  # Quantizing a few rows at a time stays in the processor's cache.


def _tensors(path: Path) -> dict[str, NDArray[np.uint16]]:
    """Mapped, not read. The safetensors library cannot give numpy a bfloat16."""
    with path.open("rb") as file:
        length = int.from_bytes(file.read(8), "little")
        header = json.loads(file.read(length))
    header.pop("__metadata__", None)
    data = np.memmap(path, np.uint8, "r", offset=8 + length)
    if other := {entry["dtype"] for entry in header.values()} - {"BF16"}:
        raise ValueError(f"{path} holds {other}, not bfloat16")
    return {
        name: np.asarray(data[slice(*entry["data_offsets"])]).view("<u2").reshape(entry["shape"])
        for name, entry in header.items()
    }


def _widen(bits: NDArray[np.uint16]) -> Weights:
    return (bits.astype(np.uint32) << 16).view(np.float32)


def _interleave(weights: NDArray[np.uint16], heads: int) -> NDArray[np.uint16]:
    """The checkpoint keeps the two halves of each rotary pair apart; ggml keeps them adjacent."""
    return weights.reshape(heads, 2, -1, weights.shape[1]).swapaxes(1, 2).reshape(weights.shape)


def _describe_model(writer: Any, config: dict[str, Any]) -> None:
    writer.add_block_count(config["num_hidden_layers"])
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_feed_forward_length(config["intermediate_size"])
    writer.add_head_count(config["num_attention_heads"])
    writer.add_head_count_kv(config["num_key_value_heads"])
    writer.add_rope_freq_base(float(config["rope_theta"]))
    writer.add_rope_dimension_count(config["hidden_size"] // config["num_attention_heads"])
    writer.add_layer_norm_rms_eps(config["rms_norm_eps"])
    writer.add_vocab_size(config["vocab_size"])


def _describe_tokenizer(writer: Any, config: dict[str, Any], tokenizer: dict[str, Any]) -> None:
    tokens = {number: token for token, number in tokenizer["model"]["vocab"].items()}
    tokens.update((added["id"], added["content"]) for added in tokenizer["added_tokens"])
    special = {added["id"] for added in tokenizer["added_tokens"] if added["special"]}
    numbers = range(config["vocab_size"])
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre("smollm")
    writer.add_token_list([tokens[number] for number in numbers])
    writer.add_token_types(
        [gguf.TokenType["CONTROL" if number in special else "NORMAL"] for number in numbers]
    )
    writer.add_token_merges([m if isinstance(m, str) else " ".join(m) for m in tokenizer["model"]["merges"]])
    writer.add_bos_token_id(config["bos_token_id"])
    writer.add_eos_token_id(config["eos_token_id"])
    writer.add_add_bos_token(False)


def convert(
    files: Mapping[str, Path], target: Path, quantization: str, advanced: Callable[[float], None]
) -> None:
    """`target` appears whole or not at all. The caller holds its lock."""
    config = json.loads(files["config.json"].read_bytes())
    partial = target.with_name(target.name + ".partial")
    writer = gguf.GGUFWriter(partial, "llama")
    writer.add_name(target.stem)
    writer.add_file_type(gguf.LlamaFileType[f"MOSTLY_{quantization}"])
    writer.add_quantization_version(gguf.GGML_QUANT_VERSION)
    _describe_model(writer, config)
    _describe_tokenizer(writer, config, json.loads(files["tokenizer.json"].read_bytes()))

    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, config["num_hidden_layers"])
    rotary = {"q_proj": config["num_attention_heads"], "k_proj": config["num_key_value_heads"]}
    tensors = _tensors(files["model.safetensors"])
    total, done = sum(bits.size for bits in tensors.values()), 0
    for name, bits in tensors.items():
        advanced(done / total)
        done += bits.size
        renamed = names.get_name(name, try_suffixes=(".weight",))
        if bits.ndim == 1:
            writer.add_tensor(renamed, _widen(bits))
            continue
        if heads := rotary.get(name.split(".")[-2]):
            bits = _interleave(bits, heads)
        # The embeddings are also the output layer, where four bits lose the most.
        form = gguf.GGMLQuantizationType["Q8_0" if "embed" in name else quantization]
        parts = [
            gguf.quants.quantize(_widen(bits[row : row + _ROWS]), form) for row in range(0, len(bits), _ROWS)
        ]
        writer.add_tensor(renamed, np.concatenate(parts), raw_dtype=form)

    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()
    with partial.open("rb+") as file:
        os.fsync(file.fileno())
    partial.replace(target)
