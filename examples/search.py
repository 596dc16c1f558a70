"""Index a vault, ask it a question, and print the route to each page.

python examples/search.py examples/vault "Where was the designer of the Heron pump born?"
"""

import sys

from wikimem import Wiki, WikimemError


def search(folder: str, question: str) -> None:
    """Print the three best pages."""
    with Wiki(folder) as wiki:
        wiki.index()
        for result in wiki.ask(question, k=3).results:
            first, last = result.passages[0].lines
            print(f"{result.score:.2f}  {result.path}:{first}-{last}")
            print("      " + " > ".join(step.title for step in result.route))


if __name__ == "__main__":
    if len(sys.argv) != 3:
        sys.exit("usage: search.py FOLDER QUESTION")
    try:
        search(*sys.argv[1:])
    except WikimemError as error:
        sys.exit(str(error))
