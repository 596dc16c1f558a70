"""Small chat exports, in the shapes that ChatGPT, Claude and Claude Code give them."""

NOON = 1772366400  # 2026-03-01 12:00 UTC


def chatgpt(key="c1", title="Trip", later=False):
    """It has a hidden turn, a reply that was regenerated, a picture, and a tool's call."""
    picture = {"content_type": "image_asset_pointer", "asset_pointer": "file-service://f"}
    cited = 'Go to \ue200entity\ue202["city","Sintra",0]\ue201.\ue200cite\ue202turn0search1\ue201'
    rows = [
        ("s", "root", "system", {"content_type": "text", "parts": [""]}, {}),
        (
            "h",
            "s",
            "user",
            {"content_type": "text", "parts": ["Hidden."]},
            {"metadata": {"is_visually_hidden_from_conversation": True}},
        ),
        (
            "u",
            "h",
            "user",
            {"content_type": "multimodal_text", "parts": [picture, "Where is this?"]},
            {},
        ),
        ("old", "u", "assistant", {"content_type": "text", "parts": ["Discarded."]}, {}),
        ("think", "u", "assistant", {"content_type": "thoughts", "thoughts": []}, {}),
        (
            "call",
            "think",
            "assistant",
            {"content_type": "text", "parts": ["search()"]},
            {"recipient": "web"},
        ),
        ("tool", "call", "tool", {"content_type": "text", "parts": ["Output."]}, {}),
        (
            "a",
            "tool",
            "assistant",
            {"content_type": "text", "parts": [cited]},
            {"create_time": None},
        ),
        *[("u2", "a", "user", {"content_type": "text", "parts": ["Thanks."]}, {})] * later,
    ]
    mapping = {"root": {"id": "root", "message": None, "parent": None}}
    for at, (name, parent, role, content, more) in enumerate(rows):
        message = {"author": {"role": role}, "content": content, "create_time": NOON + at + 0.5}
        mapping[name] = {"id": name, "parent": parent, "message": message | more}
    return {"id": key, "title": title, "mapping": mapping, "current_node": rows[-1][0]}


def claude():
    """Its first prompt was edited, and the reply has parts that are no text."""
    parts = [
        {"type": "thinking", "thinking": "Hm."},
        {"type": "tool_use", "name": "search", "input": {}},
        {"type": "text", "text": "Use rye flour."},
    ]
    rows = [
        ("1", "0", "human", "Discarded.", []),
        ("2", "0", "human", "Which flour?", [{"type": "text", "text": "Which flour?"}]),
        ("3", "2", "assistant", "This block is not supported. Use rye flour.", parts),
    ]
    keys, at = (
        ("uuid", "parent_message_uuid", "sender", "text", "content"),
        "2026-03-01T12:00:00.5Z",
    )
    messages = [dict(zip(keys, row, strict=True), created_at=at) for row in rows]
    return {"uuid": "k1", "name": "Bread", "chat_messages": messages}


def claude_code(prompt="Why does the build fail?", session="s1"):
    """It has a command, a tool, a subagent, and a prompt that was rewound."""
    result = [{"type": "tool_result", "tool_use_id": "t", "content": "Output."}]
    rows = [
        ("1", None, "user", "Caveat.", {"isMeta": True}),
        (
            "2",
            "1",
            "user",
            "<command-name>/model</command-name>\n<command-args></command-args>",
            {},
        ),
        ("3", "2", "user", "Rewound.", {}),
        ("4", "3", "assistant", [{"type": "text", "text": "Discarded."}], {}),
        ("5", "2", "user", f"{prompt}<system-reminder>Injected.</system-reminder>", {}),
        ("6", "5", "assistant", [{"type": "tool_use", "id": "t", "input": {}}], {}),
        ("7", "6", "user", result, {}),
        ("8", None, "user", "A subagent's task.", {"isSidechain": True}),
        ("9", "7", "assistant", [{"type": "text", "text": "The linker lacks libheron."}], {}),
    ]
    common = {"sessionId": session, "cwd": "/src/pump", "timestamp": "2026-03-01T12:00:00.000Z"}
    return [{"type": "summary", "summary": "Other.", "leafUuid": "x"}] + [
        {
            "uuid": key,
            "parentUuid": parent,
            "type": role,
            "message": {"role": role, "content": content},
        }
        | common
        | more
        for key, parent, role, content, more in rows
    ]
