"""Conversations for the tests of `consolidate`, and ways to look at what it made of them."""

ENGLISH = """
2026-01-05 09:10
user: Hi! I'm Dana, I'm a nurse in Leeds. Can you help me plan meals for night shifts?
assistant: Of course. I love lentil soup, and it freezes well.
user: I'm vegetarian and I'm allergic to peanuts.
user: I love curry.
2026-02-02 21:00
user: I started running last month. My sister loves chess.
user: What stretches help with running?
assistant: Try calf raises after running.
2026-03-20 19:00
user: I'm not vegetarian anymore.
user: I won the lottery.
assistant: Congratulations!
user: Haha, just kidding. Where can I go running near the river?
"""
CHINESE = """
2026-01-06 10:00
用户: 你好，我叫林晓，在杭州做后端开发。
助手: 你好，我喜欢帮人解决问题。
用户: 我对海鲜过敏，能推荐几家附近的餐厅吗？
用户: 如果我有钱了，我就去冰岛住一年。
2026-02-10 21:00
用户: 我养了一只猫，叫豆包。我很喜欢摄影。
用户: 我女朋友喜欢爬山。
"""
NOW = "2026-03-21"


def log_chat(wiki, chat):
    """Log lines of `speaker: text`, each dated by the last line that starts with a digit."""
    with wiki.memory.batch():
        for line in chat.strip().splitlines():
            if line[0].isdigit():
                date = line
            else:
                speaker, text = line.split(": ", 1)
                wiki.memory.log(text, speaker=speaker, date=date)


def facts(wiki, *, archived=False):
    """Map each fact's text to the fact."""
    return {fact.text: fact for fact in wiki.memory.memories(archived=archived)}


def done(report, verb):
    return [each.text for each in report.actions if each.action == verb]


def kept_files(root):
    """Read every file but those of the cache."""
    files = (file for file in sorted(root.rglob("*")) if file.is_file())
    named = ((file.relative_to(root).as_posix(), file) for file in files)
    return {name: file.read_bytes() for name, file in named if "/cache/" not in name}


def page(wiki, name):
    return (wiki.root / "memory" / f"{name}.md").read_text(encoding="utf-8")


def edit(wiki, name, change):
    """Change a memory page as a person would."""
    changed = change(before := page(wiki, name))
    assert changed != before
    (wiki.root / "memory" / f"{name}.md").write_text(changed, encoding="utf-8")


def without_entry(words):
    """Give an edit that deletes the bullet which holds some words, with its fields."""
    return lambda text: "\n- ".join(part for part in text.split("\n- ") if words not in part)
