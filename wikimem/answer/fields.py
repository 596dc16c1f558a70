"""The JSON of an answer, for the command line and for MCP."""

from wikimem.retrieve.answer import Answer, Result

_WRITTEN = ("answer", "citations", "rounds", "own_knowledge", "remembered", "error")
_PASSAGE = ("heading", "lines", "text", "score", "id", "date", "archived", "stale")
_STEP = ("path", "title", "via", "entity", "relation")


def answer_fields(answer: Answer) -> dict[str, object]:
    """Leave out what does not apply, but for the fields that a written answer adds."""
    results = [_result_fields(result) for result in answer.results]
    written = {name: getattr(answer, name) for name in _WRITTEN if hasattr(answer, name)}
    return _present(answer, "id", "question", "rewritten") | written | {"results": results}


def _result_fields(result: Result) -> dict[str, object]:
    passages = [_present(passage, *_PASSAGE) for passage in result.passages]
    route = [_present(step, *_STEP) for step in result.route]
    return _present(result, "path", "title", "score") | {"passages": passages, "route": route}


def _present(record: object, *names: str) -> dict[str, object]:
    values = ((name, getattr(record, name)) for name in names)
    return {name: value for name, value in values if value is not None and value is not False}
