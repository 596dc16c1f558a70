"""Asks the LLM a question with no evidence, and says how sure it was. This imports `openai`."""

import math
from dataclasses import dataclass

import openai

from wikimem.config import Endpoint
from wikimem.llm.replies import LlmError
from wikimem.openai_client import connect, describe

_TIMEOUT_SECONDS = 30
_MAX_TOKENS = 200


@dataclass(frozen=True, slots=True)
class ClosedBookReply:
    """A greedy reply."""

    text: str
    likelihood: float | None
    """The geometric mean of its tokens' probabilities. None if the server does not report them."""


def ask_closed_book(endpoint: Endpoint, question: str) -> ClosedBookReply:
    """Ask with no instruction and no evidence."""
    try:
        with connect(endpoint).with_options(max_retries=0, timeout=_TIMEOUT_SECONDS) as client:
            choice = client.chat.completions.create(
                model=endpoint.model,
                messages=[{"role": "user", "content": question}],
                temperature=0,
                max_tokens=_MAX_TOKENS,
                logprobs=True,
            ).choices[0]
        logs = [token.logprob for token in (choice.logprobs and choice.logprobs.content) or ()]
        likelihood = math.exp(min(0, sum(logs) / len(logs))) if logs else None
        return ClosedBookReply(str(choice.message.content or ""), likelihood)
    except openai.APIError as error:
        raise LlmError(describe(error, endpoint)) from None
    except (AttributeError, LookupError, TypeError, ValueError):  # `openai` validates nothing.
        raise LlmError(f"{endpoint.address} did not answer as an LLM does.") from None
