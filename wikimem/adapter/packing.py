"""Many short examples as one sequence, in which a shared opening is computed once.

A chat template's system prompt is longer than most questions, so padded batches would spend over
half of their work on it and on padding.
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

import torch

_TOKENS = 256
"""In a pack, which is one step of training. Attention costs the square of this."""


@dataclass(frozen=True, slots=True)
class Example:
    """The tokens of a prompt, and those that should follow it."""

    prompt: tuple[int, ...]
    reply: tuple[int, ...]


@dataclass(slots=True)
class Pack:
    """A prefix tree of tokens. Each attends to its ancestors alone, as in its own example."""

    examples: list[Example] = field(default_factory=list)
    tokens: list[int] = field(default_factory=list)
    paths: list[list[int]] = field(default_factory=list)
    """For each token, the places of its ancestors and its own."""
    scored: list[int] = field(default_factory=list)
    """The places that predict the replies' tokens, example after example."""
    _places: dict[tuple[int, int], int] = field(default_factory=dict)

    def add(self, example: Example) -> None:
        """Take in an example. The last token of its reply predicts nothing, and is left out."""
        path: list[int] = []
        for token in example.prompt + example.reply[:-1]:
            place = self._places.setdefault((path[-1] if path else -1, token), len(self.tokens))
            path = [*path, place]
            if place == len(self.tokens):
                self.tokens.append(token)
                self.paths.append(path)
        self.examples.append(example)
        self.scored += path[len(example.prompt) - 1 :]

    def logits(self, model: torch.nn.Module) -> torch.Tensor:
        """Run the model. Gives [reply tokens, vocabulary]."""
        weight = next(model.parameters())
        mask = torch.full(
            (len(self.tokens),) * 2, torch.finfo(weight.dtype).min, dtype=weight.dtype
        )
        for place, path in enumerate(self.paths):
            mask[place, path] = 0
        positions = [len(path) - 1 for path in self.paths]
        with torch.autocast(weight.device.type, torch.bfloat16, weight.dtype == torch.bfloat16):
            output = model(
                input_ids=torch.tensor([self.tokens], device=weight.device),
                position_ids=torch.tensor([positions], device=weight.device),
                attention_mask=mask[None, None].to(weight.device),
                logits_to_keep=torch.tensor(self.scored, device=weight.device),
                use_cache=False,
            )
        logits: torch.Tensor = output.logits[0].float()
        return logits

    def split(self, rows: torch.Tensor) -> tuple[torch.Tensor, ...]:
        """Cut rows that follow `scored` into those of each example."""
        return tuple(torch.split(rows, [len(example.reply) for example in self.examples]))


def packs(examples: Iterable[Example]) -> Iterator[Pack]:
    """Fill packs in order, each until it is full or just over."""
    pack = Pack()
    for example in examples:
        pack.add(example)
        if len(pack.tokens) >= _TOKENS:
            yield pack
            pack = Pack()
    if pack.examples:
        yield pack
