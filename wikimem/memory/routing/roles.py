"""The closed classes of words. The network is told a word's class, which both languages share."""

from wikimem.graph.words import stem
from wikimem.memory.routing.spelling import MONTHS, WEEKDAYS

# Words of one of these classes count as the same word.
_ALIKE = {
    "self": "i me my mine myself user 我 用户 本人",
    "we": "we us our ours 我们 咱们",
    "the": "the",
    "a": "a an",
    "'s": "'s 的",
    "of": "of",
    "is": "is are am be 是 为 : =",
    "was": "was were been",
    "has": "has have had having 有",
    "do": "do does did",
    "not": "not no never neither nor 不 没 未 从未 从不 无法 并非 无",
    "and": "and & 和 与 及 以及 并且 而且",
    "comma": ", ; 、 。 (",
    "in": "in at on 在 于",
    "by": "by 由 被",
    "from": "from 从",
    "to": "to into 到 至 成",
    "can": "can able 会 能 可以",
    "named": "named called 叫 名叫 叫做",
    "also": "also too another additionally 也 还 又 另外 同时",
    "now": "now currently nowadays presently anymore 现在 目前 如今 现已 当前 现 已 已经 再",
    "formerly": "formerly previously former once originally 曾 曾经 以前 之前 原来 过去 原先",
    "each": "each every per 每",
}
# Words of these keep their own meaning.
_AKIN = {
    "done": "了",
    "ever": "过",
    "pronoun": "he she it they his her its their him them this that which who 他 她 它 他们 这 那",
    "preposition": "for with as about under over near during than 给 对 跟 用 比 把 向",
    "order": "before after above below until since 前 后 以后 之后 以上 以下",
    "but": "but however instead rather 但 但是 而是 而",
    "will": "will would plans wants hopes might maybe if 将 打算 计划 想 希望 可能 如果",
    "only": """only favourite favorite main primary current default best latest
        最 只有 只是 唯一 主要 默认""",
    "change": """moved switched changed renamed replaced became become relocated upgraded migrated
        raised lowered increased decreased reduced rescheduled postponed promoted transferred new
        updated 改 换 搬 变 升 降 涨 调 迁 转 推迟 提前 跳槽 新 更名 更新""",
    "end": """stopped quit quitted left sold cancelled canceled dropped resigned retired ended
        removed divorced gave ceased without 戒 停止 离开 辞 卖掉 卖了 取消 退出 放弃 离职 离婚
        停 搬离 分手 弃用 卸任""",
    "month": " ".join(MONTHS),
    "weekday": " ".join(f"{day} {day}s" for day in WEEKDAYS),
}
# A Chinese verb takes its result as a suffix: 搬到, 改为, 换成, 戒掉.
_OPEN_ENDED = {"change": "到 为 成 用 至 去 了 级 职 整 移 任 名 回", "end": "掉 了 职 去 烟 酒 用"}

ROLES = (*_ALIKE, *_AKIN)
_TELLING = {"self", "we", "will", "only", "change", "end", "month", "weekday", "order"}
GRAMMAR = frozenset(ROLES) - _TELLING
"""The classes whose words say nothing of the topic."""

_ROLE_OF = {word: role for role, words in (_ALIKE | _AKIN).items() for word in words.split()}
_ROLE_OF |= {
    verb + suffix: role
    for role, suffixes in _OPEN_ENDED.items()
    for verb in _AKIN[role].split()
    for suffix in suffixes.split()
    if len(verb) == 1
}


def classify(word: str) -> tuple[str, str]:
    """Give a folded word's class, or "", and the key under which it equals other words."""
    role = _ROLE_OF.get(word, "")
    return role, role if role in _ALIKE else stem(word)
