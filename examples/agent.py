"""An agent that remembers across runs. It needs no LLM: it prints the prompt that it would send.

python examples/agent.py ./my-memory "I live in Lisbon."
python examples/agent.py ./my-memory "I moved to Porto last week."
python examples/agent.py ./my-memory "Where do I live?"
"""

import sys
from pathlib import Path

from wikimem import Wiki


def main(folder: str, message: str) -> None:
    """Take one message: recall what bears on it, and keep what it says."""
    Path(folder).mkdir(exist_ok=True)
    with Wiki(folder) as wiki:
        wiki.index()
        recalled = wiki.memory.context(message, budget=1000).context
        print(f"{recalled}\nUser: {message}")  # A real agent sends this, and logs the reply too.

        wiki.memory.log(message, speaker="user")
        wiki.memory.consolidate()  # A real agent runs this once a conversation, or once a day.
        for fact in wiki.memory.memories():
            print(f"Known since {fact.date}: {fact.text}")


if __name__ == "__main__":
    main(*sys.argv[1:])
