"""A causal language model with a LoRA adapter, and the packing of its examples.

Examples are packed into prefix trees. A chat template's system prompt is longer than most
questions, so padded batches would spend over half of their work on it and on padding.
"""

import json
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import peft
import torch
import transformers
from safetensors.torch import load_file

from wikimem.errors import WikimemError
from wikimem.text.sentences import brief_reason
from wikimem.text.words import STOP_WORDS

_PACK_TOKENS = 256
"""Tokens in a pack, which is one step of training. Attention costs the square of this."""

_RANK = 32
_FEED_FORWARD = ("up_proj", "down_proj")
"""The layers that hold facts. In a model with other names, all linear layers are adapted."""
_WORD = re.compile("[Ġ▁][a-z]{3,}")
"""A token that is a whole word. Ġ and ▁ are how tokenizers mark the space before it."""
_GENERATION_BATCH = 32
_SPARE_TOKENS = 12
"""Tokens to generate beyond the expected reply, for a model that answers in its own words."""


@dataclass(frozen=True, slots=True)
class TokenExample:
    """The tokens of a prompt, and those that should follow it."""

    prompt: tuple[int, ...]
    reply: tuple[int, ...]


@dataclass(slots=True)
class Pack:
    """A prefix tree of tokens. Each attends to its ancestors alone, as in its own example."""

    examples: list[TokenExample] = field(default_factory=list)
    tokens: list[int] = field(default_factory=list)
    paths: list[list[int]] = field(default_factory=list)
    """For each token, the indices of its ancestors and its own."""
    scored: list[int] = field(default_factory=list)
    """The indices of the tokens that predict the replies, example after example."""
    _places: dict[tuple[int, int], int] = field(default_factory=dict)

    def add(self, example: TokenExample) -> None:
        """Add an example. The last token of its reply predicts nothing, and is left out."""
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
        """Split a tensor with a row for each of `scored` into one tensor for each example."""
        return tuple(torch.split(rows, [len(example.reply) for example in self.examples]))


class LoraModel:
    """A base model, with an adapter that starts empty."""

    def __init__(self, name: str) -> None:
        device, dtype = _device_and_dtype()
        self._tokenizer, base = _load(name, dtype)
        has_feed_forward = any(module.endswith(_FEED_FORWARD) for module, _ in base.named_modules())
        config = peft.LoraConfig(
            task_type="CAUSAL_LM",
            r=_RANK,
            lora_alpha=_RANK,
            target_modules=list(_FEED_FORWARD) if has_feed_forward else "all-linear",
        )
        with torch.random.fork_rng(devices=[]):
            torch.manual_seed(0)
            self.model: Any = peft.get_peft_model(base, config).to(device).eval()
        # A model's own settings may sample, or punish the repeating of a name from the question.
        ends = base.generation_config.eos_token_id
        base.generation_config = transformers.GenerationConfig(eos_token_id=ends)  # type: ignore[no-untyped-call]

    def config(self) -> bytes:
        """Give the adapter's settings, as peft reads them."""
        settings = self.model.peft_config["default"].to_dict() | {"inference_mode": True}
        return json.dumps(settings, indent=2, sort_keys=True, default=sorted).encode()

    def weights(self) -> dict[str, torch.Tensor]:
        """Give the adapter's tensors under peft's names."""
        state = peft.get_peft_model_state_dict(self.model, save_embedding_layers=False)
        return {name: tensor.cpu().contiguous() for name, tensor in state.items()}

    def resume(self, file: Path) -> bool:
        """Load an earlier adapter's tensors if their shapes fit. Nothing else of it is read."""
        saved, current = load_file(file), self.weights()
        if {n: t.shape for n, t in saved.items()} != {n: t.shape for n, t in current.items()}:
            return False
        peft.set_peft_model_state_dict(self.model, saved)
        return True

    def without_adapter(self) -> AbstractContextManager[None]:
        """Disable the adapter within a `with` block."""
        base: AbstractContextManager[None] = self.model.disable_adapter()
        return base

    def vocabulary(self) -> dict[str, int]:
        """Map each whole lower-case word that is no stop word to its token, in token order."""
        listed = sorted(self._tokenizer.get_vocab().items(), key=lambda pair: pair[1])
        whole = {text[1:]: token for text, token in listed if _WORD.fullmatch(text)}
        return {word: token for word, token in whole.items() if word not in STOP_WORDS}

    def chat(self, question: str, reply: str) -> TokenExample:
        """Tokenize a question and its reply, with the chat template if the model has one."""
        if self._tokenizer.chat_template:
            turn = [{"role": "user", "content": self._escape_special(question)}]
            text = self._tokenizer.apply_chat_template(
                turn, add_generation_prompt=True, tokenize=False, enable_thinking=False
            )
            prompt = tuple(self._tokenizer.encode(text, add_special_tokens=False))
            example = TokenExample(prompt, self._encode(reply))
        else:
            example = self.plain(f"Question: {question}\nAnswer:", f" {reply}")
        return TokenExample(example.prompt, (*example.reply, self._tokenizer.eos_token_id))

    def plain(self, opening: str, rest: str) -> TokenExample:
        """Tokenize the opening of a text and its continuation, with no template."""
        return TokenExample(
            tuple(self._tokenizer.encode(self._escape_special(opening))), self._encode(rest)
        )

    def prose(self, text: str) -> TokenExample:
        """Tokenize a text that is to be predicted from its first word."""
        first = text.partition(" ")[0]
        return self.plain(first, text[len(first) :])

    def replies(self, examples: Sequence[TokenExample]) -> list[str]:
        """Answer each prompt greedily, in a few more tokens than the reply that it should get."""
        found: dict[TokenExample, str] = {}
        ordered = sorted(examples, key=lambda each: (len(each.reply), len(each.prompt)))
        for start in range(0, len(ordered), _GENERATION_BATCH):
            batch = ordered[start : start + _GENERATION_BATCH]
            found.update(zip(batch, self._generate(batch), strict=True))
        return [found[example] for example in examples]

    def _generate(self, batch: Sequence[TokenExample]) -> list[str]:
        width, end = max(len(each.prompt) for each in batch), self._tokenizer.eos_token_id
        tokens = [[end] * (width - len(each.prompt)) + list(each.prompt) for each in batch]
        mask = [[0] * (width - len(each.prompt)) + [1] * len(each.prompt) for each in batch]
        output = self.model.generate(
            input_ids=torch.tensor(tokens, device=self.model.device),
            attention_mask=torch.tensor(mask, device=self.model.device),
            max_new_tokens=max(len(each.reply) for each in batch) + _SPARE_TOKENS,
            pad_token_id=end,
        )
        return list(self._tokenizer.batch_decode(output[:, width:], skip_special_tokens=True))

    def _encode(self, text: str) -> tuple[int, ...]:
        return tuple(self._tokenizer.encode(self._escape_special(text), add_special_tokens=False))

    def _escape_special(self, text: str) -> str:
        """Break up special tokens, so that a fact which quotes one cannot end or begin a turn."""
        for mark in self._tokenizer.all_special_tokens:
            text = text.replace(mark, f"{mark[0]} {mark[1:]}")
        return text


def _device_and_dtype() -> tuple[str, torch.dtype]:
    """Pick the device, and bfloat16 where it has instructions for that: emulated, it is slower."""
    if torch.cuda.is_available():
        device, is_fast = "cuda", torch.cuda.is_bf16_supported(including_emulation=False)
    else:
        # An older torch cannot tell.
        abilities = torch.cpu.get_capabilities() if hasattr(torch.cpu, "get_capabilities") else {}
        device, is_fast = "cpu", bool(abilities.get("avx512_bf16") or abilities.get("amx_bf16"))
    return device, torch.bfloat16 if is_fast else torch.float32


def _load(name: str, dtype: torch.dtype) -> tuple[Any, Any]:
    transformers.logging.disable_progress_bar()  # type: ignore[no-untyped-call]
    try:
        model = transformers.AutoModelForCausalLM.from_pretrained(
            name, dtype=dtype, attn_implementation="eager", trust_remote_code=False
        )
        tokenizer = transformers.AutoTokenizer.from_pretrained(name, trust_remote_code=False)
    except Exception as error:  # Each library under it has its own types.
        raise WikimemError(
            f"Cannot load the model {name}: {brief_reason(str(error).partition('. ')[0])}.\n"
            "Name a folder or a Hugging Face model that writes text and needs no code of its own, "
            "such as HuggingFaceTB/SmolLM2-135M-Instruct."
        ) from error
    if tokenizer.eos_token_id is None:
        raise WikimemError(f"{name} has no token that ends a reply. Name a model that writes text.")
    return tokenizer, model


def packs(examples: Iterable[TokenExample]) -> Iterator[Pack]:
    """Fill packs in order, each until it is full or just over."""
    pack = Pack()
    for example in examples:
        pack.add(example)
        if len(pack.tokens) >= _PACK_TOKENS:
            yield pack
            pack = Pack()
    if pack.examples:
        yield pack
