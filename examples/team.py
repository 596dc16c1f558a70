"""Two agents that share experience: the second avoids the mistake of the first.

python examples/team.py ./team-memory
"""

import sqlite3
import sys
from contextlib import closing
from pathlib import Path

from wikimem import Wiki

WAYS = (
    "ALTER TABLE {} ADD COLUMN {} TEXT NOT NULL",
    "ALTER TABLE {} ADD COLUMN {} TEXT NOT NULL DEFAULT ''",
)
"""A script stands in for each agent's model. It tries these in order, unless it knows better."""


def add_column(folder: str, agent: str, table: str, column: str) -> None:
    """Do a task as one agent, who shares nothing with the other but the folder."""
    task = f"Add a required {column} column to the {table} table"
    with Wiki(folder) as wiki, closing(sqlite3.connect(":memory:")) as db:
        wiki.index()
        db.executescript(f"CREATE TABLE {table} (id); INSERT INTO {table} VALUES (1)")
        known = wiki.memory.recall_experience(task, role="coder", budget=800)
        print(f"== {agent}: {task}\n{known}")
        knows_better = any("default" in insight.text for insight in known.insights)
        for tries, way in enumerate(WAYS[knows_better:], 1):
            steps = [{"role": "coder", "text": way.format(table, column)}]
            try:
                db.execute(steps[0]["text"])
            except sqlite3.Error as error:
                steps.append({"role": "database", "text": f"Error: {error}"})
                lesson = "A required column needs a default when its table has rows."
                wiki.memory.add_experience(task, success=False, steps=steps, insights=[lesson])
            else:
                steps.append({"role": "database", "text": "The column is there."})
                wiki.memory.add_experience(task, success=True, steps=steps)
                print(f"{agent} succeeded at try {tries}.\n")


if __name__ == "__main__":
    Path(sys.argv[1]).mkdir(exist_ok=True)
    add_column(sys.argv[1], "The first agent", "orders", "currency")
    add_column(sys.argv[1], "The second agent", "invoices", "country")
