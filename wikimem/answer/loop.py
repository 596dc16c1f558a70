"""WFM's reflection loop: retrieve, let the LLM answer or name what is missing, retrieve again."""

from collections.abc import Callable
from dataclasses import fields, replace

from wikimem.answer.evidence import Gathered
from wikimem.answer.reflection import Reflection, Reflector
from wikimem.answer.written import Evidence, WrittenAnswer
from wikimem.errors import WikimemError
from wikimem.graph.names import name_key
from wikimem.llm.chat import required
from wikimem.retrieve.answer import Answer


def answer(
    first: Answer,
    search: Callable[[str], Answer],
    *,
    rounds: int,
    open: bool,  # noqa: A002 - named as the option is.
    on_round: Callable[[int, str], None],
) -> WrittenAnswer:
    """Answer the question that `first` ranks pages for, with at most `rounds` queries.

    If the LLM is not set or fails, the pages still come back, with the reason in `error`.
    """
    written = WrittenAnswer(**{field.name: getattr(first, field.name) for field in fields(first)})
    if not first.question.strip():
        return written
    queries, gathered = [first.rewritten or first.question], Gathered()
    gathered.add(first.results)

    def follow_up(query: str) -> None:
        queries.append(query)
        on_round(len(queries), query)
        gathered.add(search(query).results)

    try:
        reflector = Reflector(required(), first, open)
        on_round(1, queries[0])
        last = _reflect_until_done(reflector, gathered, queries, follow_up, rounds)
    except WikimemError as error:
        return replace(written, rounds=tuple(queries), error=str(error))
    cited = last.cited if last.answer else ()
    return replace(
        written,
        results=gathered.ranked(first.results, cited),
        answer=last.answer,
        citations=tuple(dict.fromkeys(each.path for each in cited)),
        evidence=cited,
        own_knowledge=last.own_knowledge,
        rounds=tuple(queries),
    )


def _reflect_until_done(
    reflector: Reflector,
    gathered: Gathered,
    queries: list[str],
    follow_up: Callable[[str], None],
    rounds: int,
) -> Reflection:
    useful: tuple[Evidence, ...] = ()
    while len(queries) < rounds:
        reflection = reflector.reflect(gathered.shown(useful), queries, may_search=True)
        if reflection.search is None:
            return reflection
        useful = (*reflection.cited, *useful)
        if name_key(reflection.search) in map(name_key, queries):
            break  # It would find the same again, so the model has to make do.
        follow_up(reflection.search)
    return reflector.reflect(gathered.shown(useful), queries, may_search=False)
