"""Picks the clauses of a Chinese turn that state something lasting, and names their speaker."""

import re
from collections.abc import Iterator, Sequence
from datetime import date

import rjieba

from wikimem.text.time_phrases import HAN_WEEKDAYS, read_phrase

_OPENING = re.compile(
    r"(?:你好|您好|对了|其实|另外|还有|不过|但是|可是|而且|所以|因为|然后|嗯+|哦|啊|哈哈+|是的|好的"
    r"|顺便说一[下句]|告诉你|跟你说|请?记住|请?记一下|别忘了|更正一下|说实话|[：:\s])+"
)
_CLOSING = re.compile(r"(?:[啊呀哦啦嘛哟]|哈哈+|[^\w)）》”%+#])+$")
_UNREAL = re.compile("如果|假如|要是|假设|万一|假使|倘若|的话|梦见|梦到|[“「][^”」]*我")
_UNSURE = re.compile("可能|也许|或许|大概是|好像|应该|希望|但愿")
_ASKS = re.compile(
    r"[吗呢吧？?]|什么|怎[么样]|哪|谁|多少|几[个点岁]|如何|是否|(\w)[不没]\1|[你您]|请|帮我|给我"
)
_TALK = re.compile(
    "觉得|认为|感觉|以为|知道|明白|同意|想问|想要|想看|需要|问题|疑问|意思|开玩笑|谢|抱歉|不好意思"
    "|(?<![会小来])说|简直|是一?[条只头个](?:咸鱼|狗|猪|废|傻)|一[杯个次些]$"
    "|第.[个种]|想法|方案|建议|报错|有点|有些|有事|有空|今天|今晚|刚才|现在很|马上|一会|一下|这[个些样么里是]|那[个些样么里是]|它"
)
_LASTING = re.compile(
    "定居|从事|迷上|出差|上.年级|"
    "住|搬|是|叫|姓|岁|来自|出生|生日|老家|工作|上班|任职|入职|辞|跳槽|退休|负责|担任|毕业|学|读|考上"
    "|喜欢|爱|讨厌|害怕|感兴趣|擅长|过敏|吃素|素食|不太?(?:能|会|再)?[吃喝抽]|戒|患|有|养|买了|卖|换|改"
    "|结婚|离婚|怀孕|每[天周月年个]|经常|平时|通常|一直|习惯|打算|计划|决定|准备|开始|加入|报名|参加了"
    "|用|会[说弹开写做]|去过|在[做练写]|[当做].{1,6}(?:[师生员理]|开发|设计|研究|销售|运营)"
    "|定在|截止|位于"
)
_WHEN = (
    r"(?:[去今明前]年|[上下这]个?(?:月|周|星期)|昨天|明天|最近|现在|目前|以前|平时|每\w|周末|\d+年)"
)
_OWN = re.compile(rf"({_WHEN})?我们?")
_CONTINUES = re.compile(
    rf"{_WHEN}|[也还又都很最不没]|在|是|住|搬|喜欢|爱|讨厌|养|有|对|会|来自|已经|从|经常|特别|打算|改"
    "|准备|计划|主要|今年"
)
_RELATIVES = (
    "[爸妈哥姐弟妹爷奶]|父|母|儿子|女儿|孩子|老[婆公板师家]|妻子|丈夫|太太|先生|[男女]?朋友|同事|室友"
    "|外[公婆]|公司|团队|项目|生日|名字"
)


def lasting_clauses(sentences: Sequence[str]) -> Iterator[str]:
    """Yield the lasting clauses of a turn, still in the first person."""
    someone = ""
    for sentence in sentences:
        subject = ""
        for clause in [] if _UNREAL.search(sentence) else _clauses(sentence):
            if own := _OWN.match(clause):
                relative = re.match(rf"(?:的|家的?)?(?:{_RELATIVES}|猫|狗)+", clause[own.end() :])
                subject = (
                    f"我{relative[0]}" if relative else "我" * (clause[own.end() :][:1] != "的")
                )
                someone = subject if relative else ""
                if relative and relative[0].endswith(("老家", "生日", "名字")):
                    subject, someone = "我", ""
                clause = clause if relative else f"我{own[1] or ''}{clause[own.end() :]}"
            elif someone and re.match("[他她](?!们)", clause):
                subject, clause = someone, someone + clause[1:]
            elif subject and _CONTINUES.match(clause):
                clause = subject + clause
            else:
                subject = ""
            if _lasts(clause):
                yield clause


def third_person(clause: str, name: str) -> str:
    """Name the speaker."""
    clause = re.sub(rf"我们?(?={_RELATIVES})", "我的", clause)
    return re.sub("(?<!自)我们?", lambda _: name, re.sub(r"^我(?=\d+年)", "我于", clause))


def on_calendar(clause: str, today: date) -> str:
    """Say which day 昨天 was, and which year 去年. An age goes with 今年, which stays."""

    def dated(found: re.Match[str]) -> str:
        if not (days := read_phrase(found[0], today)):
            return found[0]
        first, unit = date.fromordinal(days.first), found[0][-1]
        month, day = f"{first.month}月" * (unit != "年"), f"{first.day}日" * (unit == "天")
        return f"{first.year}年{month}{day}"

    relative = "昨天|明天|(?<![上下])[上下]个月|(?<![以之提])[前去明]年|今年(?!.{1,4}岁)"
    return re.sub(relative, dated, clause) if date.min < today < date.max else clause


def _clauses(sentence: str) -> Iterator[str]:
    # What something is called belongs with it: 我养了一只猫，叫咪咪.
    for piece in re.split(r"[，；;](?!它?(?:名字?)?叫)|,(?!\d)", sentence):
        opening = _OPENING.match(piece)
        clause = piece[opening.end() if opening else 0 :].replace("，它", "，")
        if clause and not _ASKS.search(clause):
            yield _CLOSING.sub("", clause)
        else:
            yield ""


def _lasts(clause: str) -> bool:
    if len(clause) < 4 or _TALK.search(clause) or _UNSURE.search(clause):
        return False
    if not (verb := _LASTING.search(clause)):
        return False
    if _OWN.match(clause):
        return _is_complete(verb[0], clause[verb.end() :])
    # Of anything else, only what has a subject and a name or a number.
    tags = [tag for _, tag in rjieba.tag(clause)]
    is_particular = re.search(rf"[\dA-Za-z]|周[{HAN_WEEKDAYS}]", clause) or {"nr", "ns", "nt"} & {
        *tags
    }
    has_subject = verb.start() > 1 and (tags[0][0] == "n" or tags[0] in ("eng", "vn"))
    return bool(has_subject and is_particular and not re.search("[他她这那]", clause))


def _is_complete(verb: str, rest: str) -> bool:
    """The commonest verbs make idioms too, such as 我真是服了, so they need a noun or a number."""
    if verb not in ("是", "有", "用", "学", "换", "改", "爱"):
        return verb != "喜欢" or bool(rest.strip("了的过"))
    return bool(re.search(r"[\dA-Za-z]", rest)) or any(
        tag[0] == "n" or tag in ("vn", "j", "l") for _, tag in rjieba.tag(rest)
    )
