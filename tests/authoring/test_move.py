"""A move mends links in their own syntax, and a kill leaves none broken."""

import random

import pytest
from support import write_vault

from wikimem import Wiki
from wikimem.authoring import history

LINKS = [
    (
        "[[Oak]] ![[oak#Bark|the bark]] [[Oak#^b1]]",
        "[[Red oak]] ![[Red oak#Bark|the bark]] [[Red oak#^b1]]",
    ),
    ("[[wiki/Oak]] [[Oak.md]]", "[[wiki/trees/Red oak]] [[Red oak.md]]"),
    (
        "[a](Oak.md#Bark) [b](./Oak.md 'T')",
        "[a](trees/Red%20oak.md#Bark) [b](./trees/Red%20oak.md 'T')",
    ),
    ("[a](<Oak.md>) [b](/wiki/Oak.md)", "[a](<trees/Red oak.md>) [b](/wiki/trees/Red%20oak.md)"),
    ("[a][r]\n\n[r]: Oak.md", "[a][r]\n\n[r]: trees/Red%20oak.md"),
    ('<a href="Oak.md">a</a>', '<a href="trees/Red oak.md">a</a>'),
    ("| a |\n|---|\n| [[Oak\\|it]] |", "| a |\n|---|\n| [[Red oak\\|it]] |"),
    ('---\nup: "[[Oak]]"\n---\nText.', '---\nup: "[[Red oak]]"\n---\nText.'),
    (
        "`[[Oak]]` [[Oaken]] Oak\n\n```\n[[Oak]]\n```\n\n[[Oak]]",
        "`[[Oak]]` [[Oaken]] Oak\n\n```\n[[Oak]]\n```\n\n[[Red oak]]",
    ),
]


def opened(folder, files):
    return Wiki(write_vault(folder, files), writable=["wiki"])


def text(wiki, path):
    return (wiki.root / path).read_text(encoding="utf-8")


def test_each_link_is_mended_in_its_own_syntax_and_the_others_are_listed(tmp_path):
    files = {f"wiki/{n}.md": old for n, (old, _) in enumerate(LINKS)}
    files |= {"wiki/Oak.md": "# Oak\n\n[e](Elm.md) ![](a.png) [[Elm]] [[Oak#Bark]]\n"}
    files |= {"wiki/Elm.md": "Elms.", "wiki/a.png": "", "Diary.md": "Today.\n\n[[Oak]]\n"}
    with opened(tmp_path, files) as wiki:
        done = wiki.pages.move("wiki/Oak.md", "wiki/trees/Red oak.md")
        assert [text(wiki, f"wiki/{n}.md") for n in range(len(LINKS))] == [new for _, new in LINKS]
        moved = "# Oak\n\n[e](../Elm.md) ![](../a.png) [[Elm]] [[Red oak#Bark]]\n"
        assert text(wiki, done.path) == moved
        assert [(link.path, link.line) for link in done.unmended] == [("Diary.md", 3)]
        assert text(wiki, "Diary.md") == files["Diary.md"]
        wiki.pages.undo()
        assert {path: text(wiki, path) for path in files} == files
        assert not (wiki.root / done.path).exists()


def test_a_link_to_a_namesake_still_leads_there(tmp_path):
    files = {"notes/Elm.md": "Theirs.", "wiki/Oak.md": "Ours.", "wiki/A.md": "[[Elm]] [[Oak]]"}
    with opened(tmp_path, files) as wiki:
        wiki.pages.move("wiki/Oak.md", "wiki/Elm.md")
        assert text(wiki, "wiki/A.md") == "[[notes/Elm]] [[Elm]]"


def test_logseq_tags_are_links_too(tmp_path):
    files = {"logseq/config.edn": "{}", "wiki/oak.md": "- Tree", "wiki/a.md": "- #oak and [[oak]]"}
    with opened(tmp_path, files) as wiki:
        wiki.pages.move("wiki/oak.md", "wiki/red oak.md")
        assert text(wiki, "wiki/a.md") == "- #[[red oak]] and [[red oak]]"


def edges(wiki):
    graph = wiki.graph()
    assert graph.unresolved == ()
    return {(text(wiki, k.source)[:3], text(wiki, k.target)[:3]) for k in graph.links}


def test_random_moves_keep_the_graph(tmp_path):
    chance, forms = random.Random(0), ("[[p{}]]", "[[wiki/p{}|x]]", "[x](p{}.md)")
    pages = {
        f"wiki/p{n}.md": f"{n:03} "
        + " ".join(chance.choice(forms).format(m) for m in chance.sample(range(8), 3))
        for n in range(8)
    }
    with opened(tmp_path, pages) as wiki:
        wiki.index()
        before, paths = edges(wiki), list(pages)
        for _ in range(20):
            folder = chance.choice(["wiki", "wiki/a", "wiki/a/b c"])
            new = f"{folder}/{chance.choice(['x', 'y (1)', '页'])}.md"
            if new not in paths:
                wiki.pages.move(paths.pop(chance.randrange(8)), new)
                paths.append(new)
                assert edges(wiki) == before


@pytest.mark.parametrize("writes", range(1, 6))
def test_a_move_that_is_cut_short_breaks_no_link_and_is_finished(tmp_path, monkeypatch, writes):
    with Wiki(tmp_path) as wiki:
        for name, body in ("Oak", "Oak."), ("A", "Aaa [[Oak]]"), ("B", "Bbb [b](Oak.md)"):
            wiki.pages.write(f"wiki/{name}.md", body)
        before, left = edges(wiki), iter(range(writes - 1))

        def dying(_):
            if next(left, None) is None:
                raise KeyboardInterrupt

        with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):  # noqa: PT012
            patch.setattr(history, "sync_folder", dying)
            wiki.pages.move("wiki/Oak.md", "wiki/Elm.md")
        assert edges(wiki) == before
    with Wiki(tmp_path) as wiki:
        assert edges(wiki) == before
        assert sorted(p.name for p in (tmp_path / "wiki").iterdir()) == ["A.md", "B.md", "Elm.md"]
