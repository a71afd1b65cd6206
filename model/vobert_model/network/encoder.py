"""The text encoder: a pretrained BERT sentence model, run directly from its weights.

Importing `transformers` takes longer than scanning a large file does, and the forward pass is short.
"""

import json
from collections.abc import Sequence
from importlib.resources.abc import Traversable
from pathlib import Path

import numpy as np
import torch
from safetensors import SafetensorError
from safetensors.torch import load, save
from tokenizers import Tokenizer
from torch import Tensor
from torch.nn import functional

from vobert_model.columns import Array
from vobert_model.errors import VobertError
from vobert_model.kinds.kind import words
from vobert_model.network.batches import by_length
from vobert_model.network.devices import one_thread

_FILES = ("config.json", "tokenizer.json", "model.safetensors")
_MAX_TOKENS = 48
_BATCH_TOKENS = 512
_ROWS = 32  # a batch has a multiple of these, since oneDNN compiles a kernel for each shape
# The operator is private, so a later torch may lack it.
_HAS_ONEDNN = torch.backends.mkldnn.is_available() and hasattr(torch.ops.mkldnn, "_linear_pointwise")
_WORDS = "embeddings.word_embeddings.weight"


def fetch(name: str) -> Path:
    """The folder of the encoder called `name`: a folder already, or a model on Hugging Face."""
    if Path(name).is_dir():
        return Path(name)
    from huggingface_hub import hf_hub_download, try_to_load_from_cache

    try:
        cached = [try_to_load_from_cache(name, file) for file in _FILES]
        paths = [
            hit if isinstance(hit, str) else hf_hub_download(name, f)
            for f, hit in zip(_FILES, cached, strict=True)
        ]
    except Exception as error:  # the hub's client raises many kinds, and all have this one remedy
        raise VobertError(
            f"cannot fetch the encoder {name!r} ({type(error).__name__}); check the name and the network, "
            f"or set [model] encoder to a folder that holds {', '.join(_FILES)}"
        ) from None
    return Path(paths[0]).parent


class Encoder:
    """Turns text into unit vectors that lie close together when the meaning is close."""

    def __init__(self, folder: Traversable) -> None:
        try:
            self._texts = {name: (folder / name).read_text(encoding="utf-8") for name in _FILES[:2]}
            self._config = json.loads(self._texts["config.json"])
            weights = load((folder / "model.safetensors").read_bytes())
        except (OSError, ValueError, SafetensorError) as error:
            raise VobertError(
                f"cannot read the encoder in {folder} ({error}); it needs {', '.join(_FILES)}"
            ) from None
        if self._config.get("model_type") != "bert" or self._config.get("hidden_act") != "gelu":
            raise VobertError(
                f"the encoder in {folder} is not a BERT model; set [model] encoder to one that is"
            )
        # Rounded as a model directory stores them, so that training and scoring embed alike.
        halves = {name.removeprefix("bert."): tensor.half() for name, tensor in weights.items()}
        self._weights = {name: half if name == _WORDS else half.float() for name, half in halves.items()}
        self._tokenizer = Tokenizer.from_str(self._texts["tokenizer.json"])
        self._tokenizer.enable_truncation(_MAX_TOKENS)
        self._tokenizer.no_padding()
        self.width: int = self._config["hidden_size"]

    def files(self) -> dict[str, bytes]:
        """The contents of a folder that opens as this encoder."""
        weights = save({name: tensor.half() for name, tensor in self._weights.items()})
        return {name: text.encode() for name, text in self._texts.items()} | {"model.safetensors": weights}

    @torch.inference_mode()
    @one_thread()
    def embed(self, templates: Sequence[str]) -> Array:
        """A row for each template."""
        tokens = [self._tokenizer.encode(" ".join(words(template))).ids for template in templates]
        embeddings = np.zeros((len(tokens), self.width), np.float32)
        for rows in by_length(np.array([len(ids) for ids in tokens]), _BATCH_TOKENS):
            embeddings[rows] = self._forward([tokens[row] for row in rows]).numpy()
        return embeddings

    def _forward(self, texts: list[list[int]]) -> Tensor:
        """The texts' tokens are the rows of one matrix, and are padded into a grid only for attention."""
        weights, heads = self._weights, self._config["num_attention_heads"]

        def linear(x: Tensor, name: str) -> Tensor:
            return _linear(x, weights[f"{name}.weight"], weights[f"{name}.bias"])

        def norm(x: Tensor, name: str) -> Tensor:
            scale, shift = weights[f"{name}.LayerNorm.weight"], weights[f"{name}.LayerNorm.bias"]
            return functional.layer_norm(x, scale.shape, scale, shift, self._config["layer_norm_eps"])

        real = torch.arange(len(texts[0])) < torch.tensor([len(ids) for ids in texts])[:, None]
        grid = real.flatten().cumsum(0).view_as(real) - 1  # each token's row
        spare = (0, -int(real.sum()) % _ROWS)
        cells = functional.pad(real.flatten().nonzero()[:, 0], spare)  # each row's place in the grid
        tokens = functional.pad(torch.tensor([token for ids in texts for token in ids]), spare)

        x = weights[_WORDS][tokens] + weights["embeddings.position_embeddings.weight"][cells % real.shape[1]]
        x = norm(x + weights["embeddings.token_type_embeddings.weight"][0], "embeddings")
        for index in range(self._config["num_hidden_layers"]):
            layer = f"encoder.layer.{index}"
            query, key, value = (
                functional.embedding(grid, linear(x, f"{layer}.attention.self.{part}"))
                .unflatten(-1, (heads, -1))
                .transpose(1, 2)
                for part in ("query", "key", "value")
            )
            attended = functional.scaled_dot_product_attention(query, key, value, real[:, None, None])
            attended = functional.embedding(cells, attended.transpose(1, 2).reshape(-1, self.width))
            x = norm(x + linear(attended, f"{layer}.attention.output.dense"), f"{layer}.attention.output")
            hidden = functional.gelu(linear(x, f"{layer}.intermediate.dense"))
            x = norm(x + linear(hidden, f"{layer}.output.dense"), f"{layer}.output")
        return functional.normalize((x[grid] * real[..., None]).sum(1), dim=-1)


def _linear(x: Tensor, weight: Tensor, bias: Tensor) -> Tensor:
    """By oneDNN where torch has it, which on AMD processors is twice as fast as the default."""
    if _HAS_ONEDNN:
        product: Tensor = torch.ops.mkldnn._linear_pointwise(x, weight, bias, "none", [], "")
        return product
    return functional.linear(x, weight, bias)
