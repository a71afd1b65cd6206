"""VoBERT: a transformer over template embeddings, with no vocabulary.

Two causal towers read a window, one in each direction. A line is predicted from the state that each tower
had just before reaching it, so one pass does what masking every line in turn would.
"""

from dataclasses import dataclass

import torch
from torch import Tensor, nn
from torch.nn import functional


@dataclass(frozen=True)
class Shape:
    features: int
    width: int = 32
    layers: int = 1
    heads: int = 2


class Block(nn.Module):
    def __init__(self, shape: Shape) -> None:
        super().__init__()
        self.heads = shape.heads
        self.before_attention, self.before_mixing = nn.LayerNorm(shape.width), nn.LayerNorm(shape.width)
        self.into, self.out = nn.Linear(shape.width, 3 * shape.width), nn.Linear(shape.width, shape.width)
        self.up, self.down = nn.Linear(shape.width, 2 * shape.width), nn.Linear(2 * shape.width, shape.width)

    def forward(self, x: Tensor, bias: Tensor) -> Tensor:
        parts = self.into(self.before_attention(x)).unflatten(-1, (3, self.heads, -1))
        query, key, value = parts.permute(2, 0, 3, 1, 4)  # each (windows, heads, lines, width / heads)
        attended = functional.scaled_dot_product_attention(query, key, value, attn_mask=bias)
        x = x + self.out(attended.transpose(1, 2).flatten(2))
        mixed: Tensor = x + self.down(self.up(self.before_mixing(x)).relu_())
        return mixed


class Tower(nn.Module):
    """Reads lines in one direction. It knows distances and no positions, so a window may begin anywhere."""

    def __init__(self, shape: Shape) -> None:
        super().__init__()
        self.blocks = nn.ModuleList(Block(shape) for _ in range(shape.layers))
        self.norm = nn.LayerNorm(shape.width)
        # Linear biases (Press and others): the first head sees a line or two, the last the whole window.
        self.slopes = nn.Buffer(0.5 * 16.0 ** -torch.arange(shape.heads), persistent=False)

    def forward(self, x: Tensor) -> Tensor:
        places = torch.arange(x.shape[1], device=x.device)
        distance = places[:, None] - places
        bias = (-self.slopes[:, None, None] * distance).masked_fill(distance < 0, -torch.inf)
        for block in self.blocks:
            x = block(x, bias[None])
        states: Tensor = self.norm(x)
        return states


class Vobert(nn.Module):
    """Predicts each line's embedding. A prediction's product with a candidate is their log likelihood
    ratio: how much likelier the context makes that candidate than its frequency alone does.
    """

    def __init__(self, shape: Shape) -> None:
        super().__init__()
        self.shape, width = shape, shape.width
        self.project = nn.Sequential(
            nn.Linear(shape.features, 2 * width), nn.ReLU(), nn.Linear(2 * width, 2 * width)
        )
        self.forwards, self.backwards = Tower(shape), Tower(shape)
        self.from_before = nn.Linear(width, width)
        self.from_both = nn.Sequential(
            nn.Linear(2 * width, 2 * width), nn.ReLU(), nn.Linear(2 * width, width)
        )

    def embed(self, features: Tensor) -> tuple[Tensor, Tensor]:
        """What each kind of line is as an input, and as a candidate."""
        inputs, candidates = self.project(features).chunk(2, dim=-1)
        return inputs, candidates

    def forward(self, inputs: Tensor, lengths: Tensor) -> tuple[Tensor, Tensor]:
        """From (windows, lines, width), padded on the right, to two of (windows, lines - 1, width).

        These are predictions of every line but the first: from the lines before it, and from both sides.
        """
        places = torch.arange(inputs.shape[1], device=inputs.device)
        mirror = (lengths[:, None] - 1 - places).clamp(min=0)[..., None].expand_as(inputs)
        before = self.forwards(inputs)[:, :-1]
        after = self.backwards(inputs.gather(1, mirror)).gather(1, mirror)
        after = functional.pad(after[:, 2:] * (places[2:] < lengths[:, None])[..., None], (0, 0, 0, 1))
        return self.from_before(before), self.from_both(torch.cat([before, after], -1))
