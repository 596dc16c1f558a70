"""A damaged cache, or one from another version, is rebuilt with a notice."""

import random
import shutil
import sqlite3
from contextlib import closing

import pytest
from history import History, whole_view
from support import run, write_vault

from wikimem import Wiki
from wikimem.errors import WikimemError

pytestmark = pytest.mark.slow

ARRAYS = ("rows", "vectors", "signs", "word_bits", "word_parts")
NEEDED = ("current", "*/index.sqlite", *(f"*/{name}" for name in ARRAYS))


def truncate(file):
    file.write_bytes(file.read_bytes()[: file.stat().st_size // 2])


def overwrite(file):
    file.write_bytes(random.Random(0).randbytes(file.stat().st_size or 5000))


def delete(file):
    file.unlink()


def zero_the_middle(file):
    data, third = file.read_bytes(), file.stat().st_size // 3
    file.write_bytes(data[:third] + bytes(third) + data[2 * third :])


@pytest.fixture(scope="module")
def sound(tmp_path_factory):
    folder = History(tmp_path_factory.mktemp("sound") / "vault", 0, pages=4).folder
    with Wiki(folder) as wiki:
        wiki.index()
        view = whole_view(wiki)
        wiki.close()
        yield wiki, view, shutil.copytree(folder / ".wikimem", folder.parent / "saved")


@pytest.fixture
def wiki(sound):
    wiki, _, saved = sound
    wiki.close()
    shutil.rmtree(wiki.root / ".wikimem")
    shutil.copytree(saved, wiki.root / ".wikimem")
    return wiki


def cached(wiki, pattern):
    [file] = wiki.root.glob(f".wikimem/cache/{pattern}")
    return file


def use(wiki, command):
    return wiki.index() if command == "index" else wiki.ask("pump")


@pytest.mark.parametrize("command", ["index", "ask"])
@pytest.mark.parametrize("harm", [truncate, overwrite, delete, zero_the_middle])
@pytest.mark.parametrize("name", NEEDED)
def test_a_damaged_file_is_rebuilt_with_a_notice(wiki, sound, caplog, name, harm, command):
    harm(cached(wiki, name))
    use(wiki, command)
    assert caplog.text.count("Building it again") == 1
    assert whole_view(wiki) == sound[1]


@pytest.mark.parametrize("harm", [overwrite, delete])
@pytest.mark.parametrize("name", ["*/seal", "*/*-wal", "*/*-shm", "write.lock"])
def test_a_file_that_holds_no_data_costs_no_rebuild(wiki, sound, caplog, name, harm):
    harm(cached(wiki, name))
    wiki.ask("pump")
    assert (wiki.index().embedded, caplog.text) == (0, "")
    assert whole_view(wiki) == sound[1]


@pytest.mark.parametrize("name", ["vectors", "word_bits"])
def test_one_changed_bit_is_found_in_an_array_that_has_grown(tmp_path, caplog, name):
    with Wiki(write_vault(tmp_path, {"a.md": "A heron."})) as wiki:
        wiki.index()
        write_vault(tmp_path, {f"{day}.md": "Rain fell all day." for day in range(40)})
        wiki.index()
        data = bytearray((file := cached(wiki, f"*/{name}")).read_bytes())
        file.write_bytes(data)
        assert (wiki.index().embedded, caplog.text) == (0, "")
        data[384 if name == "vectors" else 48] ^= 1  # In the second row, which no sample covers.
        file.write_bytes(data)
        assert wiki.index().embedded == 41


@pytest.mark.parametrize("command", ["index", "ask"])
@pytest.mark.parametrize(
    ("change", "notice"),
    [
        ("UPDATE meta SET header = json_set(header, '$.version', 0)", "another version"),
        ('UPDATE meta SET header = \'{"version": 99, "new": 1}\'', "another version"),
        ("UPDATE meta SET header = '[]'", "damaged"),
        ("UPDATE meta SET alive = x'00'", "damaged"),
        ("DROP TABLE files", "damaged"),
    ],
)
def test_a_foreign_database_is_rebuilt(wiki, sound, caplog, change, notice, command):
    with closing(sqlite3.connect(cached(wiki, "*/index.sqlite"))) as db, db:
        db.execute(change)
    use(wiki, command)
    assert notice in caplog.text
    assert whole_view(wiki) == sound[1]


def test_damaged_pending_vectors_are_dropped(wiki, sound):
    (wiki.root / ".wikimem/cache/pending.sqlite").write_bytes(b"junk" * 2000)
    wiki.index(rebuild=True)
    assert whole_view(wiki) == sound[1]


def test_a_cache_deleted_under_a_long_lived_reader_is_rebuilt(wiki, sound):
    wiki.ask("pump")
    shutil.rmtree(wiki.root / ".wikimem/cache")
    wiki.ask("pump")
    assert whole_view(wiki) == sound[1]


def test_without_refresh_damage_is_reported_and_left_alone(wiki):
    overwrite(cached(wiki, "*/index.sqlite"))
    with pytest.raises(WikimemError, match=r"damaged\. Run `wikimem index"):
        wiki.ask("pump", refresh=False)
    done = run("ask", "pump", "--vault", wiki.root)
    assert "The index is damaged. Building it again." in done.stderr
    assert ".md" in done.stdout
