"""What holds now comes first, the caller can settle a doubt, and what must be known is there."""

import pytest

from wikimem import Wiki, WikimemError


@pytest.fixture
def wiki(tmp_path):
    (tmp_path / "garden.md").write_text("The tomatoes need staking in June.\n")
    with Wiki(tmp_path) as opened:
        yield opened


@pytest.fixture
def moved(wiki):
    wiki.memory.log("I live in Berlin.", speaker="user", date="2026-01-05")
    wiki.memory.log("I moved to Porto.", speaker="user", date="2026-03-09")
    wiki.memory.consolidate(now="2026-03-10")
    return wiki


def passages(wiki, question, **options):
    results = wiki.ask(question, verbatim=True, **options).results
    return [passage for result in results for passage in result.passages]


def test_a_turn_whose_fact_was_replaced_is_marked_and_ranks_below_its_successor(moved):
    found = passages(moved, "Where do I live?")
    assert "Porto" in found[0].text
    assert [each.outdated for each in found if "Berlin" in each.text] == [True]
    assert "user (outdated): I live in Berlin." in moved.memory.context("Where do I live?").context


def test_a_question_about_the_past_still_finds_the_old_turn_first(moved):
    assert "Berlin" in passages(moved, "Where did I live before?")[0].text
    then = passages(moved, "Where do I live?", as_of="2026-02-01")
    assert "Berlin" in then[0].text
    assert not any(each.outdated or "Porto" in each.text for each in then)


def test_a_turn_whose_fact_was_forgotten_stays_out_of_context(moved):
    [fact] = moved.memory.memories()
    moved.memory.forget(fact.id)
    assert "Porto" not in moved.memory.context("Did I move to Porto?").context


def test_the_caller_ends_a_fact_whatever_the_router_thinks(wiki):
    old = wiki.memory.remember("Ana has visited Peru.")
    new = wiki.memory.remember("Ana has visited Nepal.")
    again = wiki.memory.remember("Ana has visited Nepal.", replaces=old.id)
    assert (again.action, again.id, again.replaces) == ("update", new.id, (old.id,))
    assert [fact.id for fact in wiki.memory.memories()] == [new.id]


def test_an_unknown_id_to_replace_writes_nothing(wiki):
    with pytest.raises(WikimemError, match="No memory has the id"):
        wiki.memory.remember("Ana has visited Nepal.", replaces="k3v9x2m7q")
    assert wiki.memory.memories(archived=True) == ()


def test_the_reply_names_the_rivals(wiki):
    old = wiki.memory.remember("Ana lives in Lisbon.")
    [rival] = wiki.memory.remember("Ana lives in Porto.", force=True).rivals
    assert (rival.id, rival.text) == (old.id, "Ana lives in Lisbon.")


def test_feedback_moves_one_fact_and_not_its_page(wiki):
    for place in ("Peru", "Nepal", "Ghana"):
        wiki.memory.remember(f"Ana has visited {place}.")
    question = "Where has Ana been?"
    first, second, third = (each.id for each in passages(wiki, question)[:3])
    wiki.memory.feedback(question=question, good=third, bad=first)
    assert [each.id for each in passages(wiki, question)][:2] == [third, second]
    wiki.memory.reset_feedback()
    assert passages(wiki, question)[0].id == first


def test_pinned_facts_and_rules_open_every_context(wiki):
    wiki.memory.remember("I am allergic to peanuts.", about="bob", pin=True)
    wiki.memory.remember("Always answer in British English.")
    wiki.memory.remember("Ana plays chess.")
    opening = "# Always\n- bob: I am allergic to peanuts.\n- Always answer in British English."
    assert wiki.memory.context("When do tomatoes need staking?").context.startswith(opening)
    assert wiki.memory.context().context == opening


def test_health_identity_and_rules_do_not_fade(wiki):
    lasting = ["I have type 1 diabetes.", "My name is Tove.", "Never use emojis in replies."]
    for text in (*lasting, "I drive a blue van."):
        wiki.memory.remember(text)
    wiki.memory.consolidate(now="2040-01-01")
    assert sorted(fact.text for fact in wiki.memory.memories()) == lasting


@pytest.mark.parametrize(
    ("said", "secret"),
    [
        ("My wifi password is Tangerine.", "Tangerine"),
        ("I use the key sk-test-4fK9aQ2mZx81LpWv for the billing service.", "4fK9"),
        ("我的邮箱密码是 lanhua2031。", "lanhua"),
    ],
)
def test_a_secret_enters_no_profile_or_summary(wiki, said, secret):
    wiki.memory.remember(said)
    for text in (said, said, "I keep bees."):
        wiki.memory.log(text, speaker="user")
    assert secret not in str(wiki.memory.profile())
    wiki.memory.consolidate()
    derived = [wiki.root / "memory/profile.md", *wiki.root.glob("memory/summaries/*")]
    assert all("bees" in page.read_text() and secret not in page.read_text() for page in derived)


def test_with_no_model_facts_are_stored_and_none_is_hidden_until_it_is_there(
    tmp_path, monkeypatch, caplog
):
    monkeypatch.setenv("WIKIMEM_MEMORY_MODEL", "none")
    with Wiki(tmp_path) as wiki:
        told = ("Lisbon", "2026-01-01"), ("Lisbon", "2026-02-01"), ("Porto", "2026-03-01")
        done = [wiki.memory.remember(f"Ana lives in {city}.", date=day) for city, day in told]
        wiki.memory.log("I keep bees.", speaker="user", date="2026-03-01")
        wiki.memory.consolidate(now="2026-03-02")
    assert [each.action for each in done] == ["new", "skip", "new"]
    assert "memory model" in done[2].reason
    assert caplog.text.count("only exact repeats") == 1
    monkeypatch.delenv("WIKIMEM_MEMORY_MODEL")
    with Wiki(tmp_path) as wiki:
        wiki.memory.consolidate(now="2026-03-02")
        assert [fact.text for fact in wiki.memory.memories()] == [
            "Ana lives in Porto.",
            "I keep bees.",
        ]


def test_a_question_about_the_user_is_no_follow_up(own_example):
    with Wiki(own_example) as wiki:
        wiki.memory.remember("I live in Porto.")
        wiki.ask("What is the Heron pump?")
        assert wiki.ask("Where do I live?").rewritten is None
