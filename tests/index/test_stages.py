"""A large vault's first index answers before it has its vectors."""

import shutil

import pytest
from support import EXAMPLES

from wikimem import Wiki
from wikimem.index import indexer

QUESTION = "Where was the designer of the Heron pump born?"


@pytest.fixture
def vault(tmp_path, monkeypatch):
    monkeypatch.setattr(indexer, "STAGED_PAGES", 2)
    ignored = shutil.ignore_patterns(".wikimem")
    return shutil.copytree(EXAMPLES / "vault", tmp_path / "vault", ignore=ignored)


def ranking(vault):
    with Wiki(vault) as wiki:
        return wiki.ask(QUESTION, verbatim=True).results


def test_it_answers_meanwhile_with_a_notice_and_ends_as_any_index(vault, example, caplog):
    early = []

    def progress(stage, done, total):
        if stage == indexer.EMBEDDING and not early:
            early.extend(result.path for result in ranking(vault))

    with Wiki(vault, progress=progress) as wiki:
        assert wiki.index().embedded == wiki.status().passages
        assert wiki.index().embedded == 0
    assert "people/Mira Holt.md" in early
    assert caplog.text.count("no vectors yet") == 1
    assert ranking(vault) == ranking(example)


def test_a_run_that_stops_between_the_stages_is_finished_by_the_next(vault, example):
    def progress(stage, done, total):
        if stage == indexer.EMBEDDING:
            raise KeyboardInterrupt

    with Wiki(vault, progress=progress) as wiki, pytest.raises(KeyboardInterrupt):
        wiki.index()
    with Wiki(vault) as wiki:
        wiki.index()
    assert ranking(vault) == ranking(example)
