"""Grammar enough to turn a frame into its denial, its past and so on: patterns and replacements."""

_AUXILIARY = r"\b(is|are|was|were|can|will|must|should|would|has(?= (?:been|\w+ed|got)\b))\b(?!')"
_VERB = r"^(\{[SV]\}) (?!(?:is|was|has)\b)(\w+?)(?:(?<=[ho])e)?s\b"
_VERBS = "在|是|为|有|由|位于|用|使用|喜欢|住|会|能|需要|支持|属于"
# Rewrites of a frame for each mood, in English and in Chinese. One of those that match is used.
MOODS = {
    "denied": (
        [
            (_AUXILIARY, r"\1 not"),
            (r"\b(is|was)\b", r"\1n't"),
            (r"\bis\b", "is no longer"),
            (r"^(\{S\}) has (been|\w+ed)\b", r"\1 has never \2"),
            (r"^(\{[SV]\}) (\w+ed)\b", r"\1 never \2"),
            (_VERB, r"\1 does not \2"),
            (_VERB, r"\1 doesn't \2"),
            (_VERB + "(.*)", r"\1 doesn't \2\3 anymore"),
            (r"^(\{[SV]\}) (?!is|was)(\w+s)\b", r"\1 no longer \2"),
            (_VERB, r"\1 stopped \2ing"),
            (_VERB, r"\1 has quit \2ing"),
            (r"^(\{[SV]\}) (\w+)ed\b", r"\1 did not \2"),
            (r" has(?= (a |an |\{V\}))", " does not have"),
            (" has an? ", " has no "),
        ],
        [
            (r"^\{S\}(?![的有])(?!.*[了过是])", "{S}不"),
            (r"^\{S\}(?!的)(?!.*[了过])", "{S}不再"),
            (r"^\{S\}(?![的有])(?!.*[了过])(.*)", r"{S}已经不\1了"),
            (r"^\{S\}(?=.*过)", "{S}没"),
            (r"^\{S\}(?=.*过)", "{S}从未"),
            (r"^\{S\}(?!的)(.+)了", r"{S}没有\1"),
            ("是", "不是"),
            ("是", "不再是"),
            ("(?<=})有", "没有"),
            (r"(对\{V\})", r"\1不"),
        ],
    ),
    "past": (
        [(_VERB, r"\1 used to \2"), (r"\bis\b", "used to be"), (r"\bis\b", "was formerly")],
        [(f"({_VERBS})", r"以前\1"), (f"({_VERBS})", r"曾经\1"), (f"({_VERBS})", r"原来\1")],
    ),
    "wished": (
        [
            (_VERB, r"\1 wants to \2"),
            (_VERB, r"\1 might \2"),
            (r"\bis\b", "might be"),
            (_VERB, r"\1 hopes to \2"),
            (_VERB, r"\1 is thinking of \2ing"),
        ],
        [(r"^\{S\}(?!的)", "{S}想"), (r"^\{S\}(?!的)", "{S}打算"), (f"({_VERBS})", r"可能\1")],
    ),
    "also": (
        [
            (_AUXILIARY, r"\1 also"),
            (r"^(\{S\}) (?!is)", r"\1 also "),
            ("$", " too"),
            ("$", " as well"),
        ],
        [(r"^\{S\}(?!的)", "{S}也"), (r"^\{S\}(?!的)", "{S}还"), ("^", "另外，")],
    ),
    "now": (
        [
            (r"\bis\b", "is now"),
            (r"^(\{[SV]\}) (?!is|was)", r"\1 now "),
            ("$", " now"),
            ("^", "Now "),
            (r"\bis\b", "is currently"),
            ("$", " these days"),
            ("^The ", "The current "),
            ("^", "From now on "),
            (r"\bis\b", "is still"),
            (_VERB, r"\1 still \2s"),
            (_VERB, r"\1 usually \2s"),
            (r"\bis\b", "is actually"),
        ],
        [
            (r"^\{S\}", "{S}现在"),
            (r"^\{S\}", "{S}目前"),
            ("^", "现在"),
            ("是", "现在是"),
            (r"^\{S\}(?!的)(.*)", r"{S}现在\1了"),
            (r"^\{S\}(?!的)", "{S}仍然"),
            ("$", "了"),
            (r"^\{S\}(?!的)", "{S}一直"),
            (r"^\{S\}(?!的)", "{S}平时"),
        ],
    ),
}
# Ways to name the former value, {W}, as well.
REPLACEMENTS = (
    [
        (r"\{V\}", "{V} instead of {W}"),
        ("$", ", not {W}"),
        ("$", " rather than {W}"),
        ("$", " now, instead of {W}"),
        (r"\bto \{V\}", "from {W} to {V}"),
        (r"\bto \{V\}", "from {W} to {V}"),
        (".+", "{S} switched from {W} to {V}"),
        (".+", "{S} replaced {W} with {V}"),
    ],
    [
        ("$", "，而不是{W}"),
        ("$", "，不再是{W}"),
        ("(?=[改换搬变升涨降迁调转推])", "从{W}"),
        ("(?=[改换搬变升涨降迁调转推])", "由{W}"),
        (".+", "{S}从{W}换成了{V}"),
        ("是", "不是{W}，而是"),
    ],
)
FIRST_PERSON = (
    (r"\bI's\b", "my"),
    (r"\bI is\b", "I am"),
    (r"\bI has\b", "I have"),
    (r"\bI does", "I do"),
    (r"\bI ((?:now |also |still |no longer )?(?!was)\w+?)(?:(?<=[ho])e)?s\b", r"I \1"),
    (r"\b(of|by|for|to) I\b", r"\1 me"),
    (r"\bwe's\b", "our"),
    (r"\bwe is\b", "we are"),
    (r"\bwe has\b", "we have"),
    (r"\bwe ((?:now |also |still |no longer )?(?!was)\w+?)(?:(?<=[ho])e)?s\b", r"we \1"),
    (r"\b[Tt]he (the|my|our)\b", r"\1"),
)
