"""Give an agent of the OpenAI Agents SDK a vault, over MCP. It needs `pip install openai-agents`.

python examples/openai_agents.py examples/vault "Where was the designer of the Heron pump born?"
"""

import asyncio
import sys

from agents import Agent, Runner
from agents.mcp import MCPServerStdio


async def answer(folder: str, question: str) -> str:
    """Let the agent search the vault until it can answer."""
    args = ["-m", "wikimem", "mcp", "--vault", folder, "--tools", "search"]
    parameters = {"command": sys.executable, "args": args}
    async with MCPServerStdio(parameters, client_session_timeout_seconds=60) as vault:
        agent = Agent("Librarian", instructions="Answer from the notes.", mcp_servers=[vault])
        return (await Runner.run(agent, question)).final_output


if __name__ == "__main__":
    print(asyncio.run(answer(*sys.argv[1:])))
