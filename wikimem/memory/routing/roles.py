"""The closed classes of words. The network is told a word's class, which both languages share."""

from wikimem.text.calendar import MONTHS, WEEKDAYS
from wikimem.text.words import stem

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
        removed divorced ceased discontinued without 戒 停止 离开 辞 卖掉 卖了 取消 退出 放弃 离职
        离婚 停 搬离 分手 弃用 卸任 终止 停用 退订 下线""",
    "when": """yesterday today tomorrow tonight last next ago recently 昨天 今天 明天 昨晚 上周 这周
        本周 下周 上个月 下个月 去年 今年 明年 最近""",
    "month": " ".join(MONTHS),
    "weekday": " ".join(f"{day} {day}s" for day in WEEKDAYS),
}
# A Chinese verb takes its result as a suffix: 搬到, 改为, 换成, 戒掉.
_OPEN_ENDED = {"change": "到 为 成 用 至 去 了 级 职 整 移 任 名 回", "end": "掉 了 职 去 烟 酒 用"}

ROLES = (*_ALIKE, *_AKIN)
_TELLING = {"self", "we", "will", "only", "change", "end", "when", "month", "weekday", "order"}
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

IRREGULAR_PAST = frozenset(
    """was were had did ate became began bought broke brought built came caught chose drank drew
    drove fell felt flew forgot found gave got grew heard held kept knew left lost made met paid ran
    rang rode rose said sang sat saw sent slept sold spent spoke stood swam taught thought threw
    told took went woke won wore wrote""".split()  # noqa: SIM905
)


def is_past(word: str) -> bool:
    """Tell whether an English word looks like a past tense, which marks an event."""
    return word in IRREGULAR_PAST or (word.endswith("ed") and not word.endswith("eed"))


def classify(word: str) -> tuple[str, str]:
    """Give a folded word's class, or "", and the key under which it equals other words."""
    role = _ROLE_OF.get(word, "")
    return role, role if role in _ALIKE else stem(word)
