"""DeBERTa in torch with low-rank deltas (LoRA), and the loop that tunes them.

It is the twin of `wikimem.encoder.deberta_export`. The projections of relative positions stay as
the base has them, so they are computed once, which makes short texts several times as fast.
"""

import math
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from random import Random
from typing import Protocol, TypeVar

import torch
from safetensors.torch import load_file, save
from tokenizers import Tokenizer
from torch import Tensor, nn
from torch.nn import functional

from wikimem.encoder.deberta import EPSILON, HEADS, LONGEST
from wikimem.encoder.tuned import download_base

RANK = 16
_BATCH = 16
_WARM_UP = 0.06
"""The share of the steps in which the rate rises. Then it falls to 0."""
_STEPS_A_SAVE = 100
_LINEAR = (
    *(f"attention.self.{part}_proj" for part in ("query", "key", "value")),
    "attention.output.dense",
    "intermediate.dense",
    "output.dense",
)


class Example(Protocol):
    """Anything that has been tokenised."""

    @property
    def ids(self) -> list[int]:
        """Its tokens, with the special ones."""


_Example = TypeVar("_Example", bound=Example)


_Item = TypeVar("_Item")


@dataclass(frozen=True, slots=True)
class Round:
    """Some epochs over one folder of data, with a schedule of their own."""

    folder: str
    epochs: int
    rate: float
    replay: float = 0
    """The share of the earlier rounds' data that each epoch takes too."""
    kept: float = 1
    """The share of the round's change that is kept: narrow data overshoots."""

    def with_replay(self, own: list[_Item], earlier: list[_Item], random: Random) -> list[_Item]:
        """Give one epoch's data."""
        return own + [each for each in earlier if random.random() < self.replay]


def load_tokenizer() -> Tokenizer:
    """Give the base's tokenizer, set as `wikimem` sets it."""
    tokenizer = Tokenizer.from_file(str(download_base() / "tokenizer.json"))
    tokenizer.encode_special_tokens = True
    return tokenizer


class Deberta(nn.Module):
    """The base's first layers, of which those in `tuned` have deltas, and a linear head."""

    def __init__(self, tuned: range, outputs: int) -> None:
        super().__init__()
        stored = load_file(download_base() / "model.safetensors")
        self._words = stored.pop("deberta.embeddings.word_embeddings.weight")
        self.base = {key.removeprefix("deberta."): each.float() for key, each in stored.items()}
        self.depth, self.deltas = tuned.stop, nn.ParameterDict()
        for name in (f"encoder.layer.{layer}.{part}" for layer in tuned for part in _LINEAR):
            rows, columns = self.base[f"{name}.weight"].shape
            self.deltas[_key(name, "down")] = torch.randn(RANK, columns) / math.sqrt(columns)
            self.deltas[_key(name, "up")] = torch.zeros(rows, RANK)
        self.head = nn.Linear(self._words.shape[1], outputs)
        table = self._normalise(self.base["encoder.rel_embeddings.weight"], "encoder.LayerNorm")
        near = table[len(table) // 2 - LONGEST + 1 :][: 2 * LONGEST - 1]
        self._positions = [
            [_heads(self._frozen(near, f"encoder.layer.{layer}.{name}")) for name in _LINEAR[:2]]
            for layer in range(self.depth)
        ]

    def states(self, batch: Sequence[Example]) -> Tensor:
        """Give [texts, tokens, width]."""
        ids = nn.utils.rnn.pad_sequence([torch.tensor(each.ids) for each in batch], True)
        padding = torch.where(ids > 0, 0.0, -1e4)[:, None, None]
        states = self._normalise(self._words[ids].float(), "embeddings.LayerNorm")
        for layer in range(self.depth):
            query, key, value, mix, widen, narrow = (f"encoder.layer.{layer}.{n}" for n in _LINEAR)
            q, k, v = (_heads(self.linear(states, name)) for name in (query, key, value))
            attention = (_scores(q, k, *self._positions[layer]) + padding).softmax(-1)
            mixed = (attention @ v).transpose(1, 2).flatten(2)
            states = self._add_and_normalise(mixed, states, mix)
            hidden = functional.gelu(self.linear(states, widen))
            states = self._add_and_normalise(hidden, states, narrow)
        return states

    def linear(self, states: Tensor, name: str) -> Tensor:
        """Apply one of the base's linear layers, with its delta if it has one."""
        result = self._frozen(states, name)
        if _key(name, "up") not in self.deltas:
            return result
        low = functional.linear(states, self.deltas[_key(name, "down")])
        return result + functional.linear(low, self.deltas[_key(name, "up")])

    def save(self, path: Path) -> None:
        """Write the deltas and the head, as the wheel ships them."""
        named = {key.replace("/", "."): each for key, each in self.deltas.items()}
        named |= {"head.weight": self.head.weight, "head.bias": self.head.bias}
        halved = {key: each.detach().half() for key, each in named.items()}
        path.write_bytes(save(halved, {"layers": str(self.depth)}))

    def _frozen(self, states: Tensor, name: str) -> Tensor:
        return functional.linear(states, self.base[f"{name}.weight"], self.base[f"{name}.bias"])

    def _add_and_normalise(self, hidden: Tensor, states: Tensor, name: str) -> Tensor:
        update = self.linear(hidden, name)
        update = functional.dropout(update, 0.05, self.training and update.requires_grad)
        return self._normalise(states + update, name.replace("dense", "LayerNorm"))

    def _normalise(self, states: Tensor, name: str) -> Tensor:
        weight, bias = self.base[f"{name}.weight"], self.base[f"{name}.bias"]
        return functional.layer_norm(states, weight.shape, weight, bias, EPSILON)


def _key(name: str, part: str) -> str:
    return f"{name}.{part}".replace(".", "/")  # A ParameterDict allows no dots.


def _heads(states: Tensor) -> Tensor:
    """[..., tokens, width] -> [..., heads, tokens, width / heads]"""
    return states.unflatten(-1, (HEADS, -1)).transpose(-3, -2)


def _scores(q: Tensor, k: Tensor, position_q: Tensor, position_k: Tensor) -> Tensor:
    """Give [texts, heads, i, j]: (q_i k_j + q_i K[i - j] + k_j Q[i - j]) / sqrt(3 d)."""
    count = q.shape[2]
    used, places = slice(LONGEST - count, LONGEST + count - 1), torch.arange(count)
    offsets = (places[:, None] - places + count - 1).expand(*q.shape[:2], -1, -1)
    to_position = (q @ position_k[:, used].mT).gather(3, offsets)
    from_position = (position_q[:, used] @ k.mT).gather(2, offsets)
    return (q @ k.mT + to_position + from_position) / math.sqrt(3 * q.shape[3])


def batches(examples: Sequence[_Example], random: Random) -> list[list[_Example]]:
    """Deal examples of like length into batches, in a random order."""
    ordered = sorted(examples, key=lambda each: len(each.ids) + 3 * random.random())
    dealt = [ordered[at : at + _BATCH] for at in range(0, len(ordered), _BATCH)]
    return random.sample(dealt, len(dealt))


def tune(
    model: Deberta,
    steps: Sequence[list[_Example]],
    loss_of: Callable[[list[_Example]], Tensor],
    settings: Round,
    state: Path,
) -> None:
    """Take one step of AdamW for each batch. A run that was stopped goes on from `state`."""
    rate, before = settings.rate, [each.detach().clone() for each in model.parameters()]
    optimiser, done = torch.optim.AdamW(model.parameters(), rate), 0
    if state.exists():
        done, weights, moments = torch.load(state)
        model.load_state_dict(weights)
        optimiser.load_state_dict(moments)
    state.parent.mkdir(parents=True, exist_ok=True)
    model.train()
    losses, began = [], time.monotonic()
    for step, batch in enumerate(steps[done:], done + 1):
        share = step / (len(steps) + 1)
        optimiser.param_groups[0]["lr"] = rate * min(share / _WARM_UP, (1 - share) / (1 - _WARM_UP))
        optimiser.zero_grad()
        (loss := loss_of(batch)).backward()
        nn.utils.clip_grad_norm_(model.parameters(), 1.0)
        optimiser.step()
        losses.append(loss.item())
        if step % _STEPS_A_SAVE == 0 or step == len(steps):
            torch.save((step, model.state_dict(), optimiser.state_dict()), f"{state}.tmp")
            Path(f"{state}.tmp").replace(state)
            mean, seconds = sum(losses) / len(losses), time.monotonic() - began
            print(f"step {step} of {len(steps)}: loss {mean:.3f}, {seconds:.0f} s", flush=True)
            losses = []
    for weights, start in zip(model.parameters(), before, strict=True):
        weights.data.lerp_(start, 1 - settings.kept)
    model.eval()
