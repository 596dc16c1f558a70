"""The English word lists by which fact extraction tells a lasting statement from small talk."""

from wikimem.memory.router import word_features
from wikimem.text.time_phrases import MONTHS, WEEKDAYS
from wikimem.text.words import STOP_WORDS


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


ADVERBS = _words(
    """absolutely actually already also always currently definitely even ever finally first
    generally honestly just mainly mostly much never normally not now occasionally often once only
    originally quite rarely really recently regularly seldom sometimes still strongly totally truly
    typically usually very so no longer super pretty kinda severely highly"""
)
MODALS = _words("can can't cannot will won't must mustn't didn't")
UNREAL = _words(
    """if unless would wouldn't could couldn't might may should shouldn't maybe perhaps probably
    possibly wish whether hopefully almost nearly"""
)
_MORE_PAST = _words("hit hurt learnt led put quit set shot tore understood")
"""The router's list lacks these, and cannot gain them without being trained again."""
HABITS = _words(
    """adore avoid bake belong bike build care climb coach code collect come commute cook cycle
    dance deploy design develop dislike draw drink drive earn eat enjoy fly follow get go grow hate
    have hike host jog keep knit lead learn like listen live love maintain major make manage
    meditate need own paint pay plan play practice practise prefer read rent report ride run sell
    share sing ski sleep smoke speak specialise specialize start study suffer support surf swim
    take teach train travel use visit volunteer wake walk watch wear weigh work write"""
)
"""Verbs whose simple present says how things are. Also those that can follow "and"."""
NOUNS_TOO = _words(
    """bike care coach code commute cycle dance design drink love major need paint pay plan play
    practice report ride run share sleep start study support train travel use visit work"""
)
"""Those of them that, after "and", may as well be nouns."""
EVENTS = _words(
    """accepted adopted applied became began bought broke built changed chose completed decided
    divorced earned enrolled finished founded gave graduated grew hired inherited joined launched
    learned learnt left lived lost majored married migrated moved opened passed picked published
    quit received relocated renamed rented rescued resigned retired signed sold started stopped
    studied switched upgraded used volunteered won worked wrote promoted engaged
    diagnosed agreed booked died turned"""
)
"""Past verbs whose effect lasts. Any other needs a name, a number or a date to count."""
TALK = _words(
    """agree appreciate apologise apologize ask asked assume assumed bet believe doubt feel felt
    forget forgot guess guessed hear heard hope hoped imagine know knew mean meant mind miss promise
    realise realised realize realized reckon remember said say see suppose tell thank think thought
    told says tells thinks understand understood wanted wonder wondered look looks seem seems sound
    sounds feels"""
)
"""Verbs that speak of the conversation or of a passing thought."""
TROUBLE = _words(
    """broken bug crashed crashes crashing error errors exception failed failing fails throws late
    headache hangover fever cough flu"""
)
"""A report of these is soon out of date."""
UNDER_WAY = _words(
    """attending building dating developing expecting learning living majoring marrying moving
    planning practicing practising preparing pursuing raising reading renovating renting researching
    retiring running saving starting staying studying switching taking teaching training using
    visiting volunteering working writing flying travelling traveling leaving joining recovering"""
)
"""Verbs whose continuous form lasts beyond the day."""
PASSING = _words(
    """able about afraid all alright amazed angry annoyed ashamed asking awake awesome back bad
    blessed bored busy cold confused cool curious delighted disappointed done down exhausted excited
    fine free frustrated fun glad going good grateful great happy here home hot hungry impressed in
    joking kidding late like lost lucky nervous nice off ok okay out over pleased proud pumped ready
    relieved right sad sick sleepy sorry stoked stressed stuck sure surprised swamped thankful
    thirsty thrilled tired unsure up upset well worried wrong amazing wonderful important special
    dead dumb stupid idiot fool genius mess wreck disaster zombie starving freezing game"""
)
"""After "am" or "is", these give a mood, a whereabouts or an opinion."""
STATES = _words(
    """addicted based born called certified diagnosed divorced employed engaged enrolled interested
    left-handed located married named obsessed promoted raised retired self-employed terrified
    unemployed widowed colour-blind fascinated"""
)
"""Participles that last. The others, such as "honoured", give a mood."""
PRAISE = _words("amazing awesome beautiful big cool exciting lovely special wonderful important")
VAGUE = _words(
    """advice answer anything bad bit blast chance clue day doubt error everything example feeling
    fun goal good great guess help idea issue kind little look lot lots message mistake moment more
    new nice no nothing pic picture photo pleasure point problem query question questions quick
    reply request same something sound stuff thanks thing things thought time tip trouble way word
    news apologies another few couple other one people far anyone everyone someone others life
    million ton tons come go make share get twice usually year week"""
)
"""Words that a statement cannot rest on alone."""
POINTING = _words(
    "it it's its that that's this these those them they he she him her his there here"
)
"""These need the conversation to be understood."""
PEOPLE = _words(
    """aunt baby boss boyfriend brother cat child colleague cousin dad daughter doctor dog father
    fiance fiancee friend girlfriend grandfather grandma grandmother grandpa husband kid kitten
    manager mom mother mum neighbor neighbour nephew niece partner puppy roommate sister son teacher
    uncle wife"""
)
"""Those whom a following "he" or "she" may mean."""
COMMON = (
    STOP_WORDS
    | ADVERBS
    | MODALS
    | UNREAL
    | word_features.IRREGULAR_PAST
    | _MORE_PAST
    | EVENTS
    | TALK
    | PASSING
    | VAGUE
    | {*WEEKDAYS, *MONTHS} - {"may"}
    | _words(
        """afternoon again ago anyone around away beautiful best better big bye cheers come days
        different each else end evening every everyone fact favorite favourite find get getting give
        go gonna got guys haha hello hey hi hour hours huge keep last least less let life like long
        love made make making many minute minutes month months morning most must myself need needs
        next night off old others own part past people place please real recommend recommendation
        recommendations rest side small someone sort start step suggest suggestions take talk ten
        three through times tips today together tomorrow tonight too top try two use user want ways
        week weekend weekends weeks whole work world wow year years yeah yes yesterday yourself four
        five six enjoy prefer hate live name hard easy true without between during under until down
        fan interested enough lately ones don ll ve
        re didn doesn isn won course difference source person experience photo man woman folks kind
        group journey process dream future vision story stories event option options
        short safe loving helping taking making doing having being able sure still even"""
    )
)
"""No topic is one of these."""


def is_past(verb: str) -> bool:
    """Tell a verb in the past tense."""
    return word_features.is_past(verb) or verb in _MORE_PAST
