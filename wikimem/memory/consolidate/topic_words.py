"""The English words that name no topic of a summary or the profile."""

from wikimem.text.time_phrases import MONTHS, WEEKDAYS
from wikimem.text.words import STOP_WORDS

_HABITS = """adore avoid bake belong bike build care climb coach code collect come commute cook
    cycle dance deploy design develop dislike draw drink drive earn eat enjoy fly follow get go
    grow hate have hike host jog keep knit lead learn like listen live love maintain major make
    manage meditate need own paint pay plan play practice practise prefer read rent report ride run
    sell share sing ski sleep smoke speak specialise specialize start study suffer support surf
    swim take teach train travel use visit volunteer wake walk watch wear weigh work write"""
HABITS = frozenset(_HABITS.split())
"""Verbs that a topic often follows."""

_COMMON = """able absolutely accepted actually adopted advice afraid afternoon again ago agree
    agreed almost already alright always amazed amazing angry annoyed another answer anyone
    anything apologies apologise apologize applied appreciate around ashamed ask asked asking
    assume assumed ate awake away awesome back bad beautiful became began believe best bet better
    between big bit blast blessed booked bored bought broke brought built busy bye came can't
    cannot caught chance changed cheers chose clue cold come completed confused cool couldn't
    couple course curious currently day days dead decided definitely delighted diagnosed didn
    didn't died difference different disappointed disaster divorced doesn don done doubt down drank
    dream drew drove dumb during each earned easy else end engaged enjoy enough enrolled error even
    evening event ever every everyone everything example excited exhausted experience fact fan far
    favorite favourite feel feeling feels fell felt few finally find fine finished first five flew
    folks fool forget forgot found founded four free freezing frustrated fun future game gave
    generally genius get getting give glad go goal going gonna good got graduated grateful great
    grew group guess guessed guys haha happy hard hate hear heard held hello help helping here hey
    hi highly hired hit home honestly hope hoped hopefully hot hour hours huge hungry hurt idea
    idiot imagine important impressed inherited interested isn issue joined joking journey just
    keep kept kidding kind kinda knew know last late lately launched learned learnt least led left
    less let life like little live lived ll long longer look looks lost lot lots love loving lucky
    made mainly majored make making man many married maybe mean meant mess message met might
    migrated million mind minute minutes miss mistake moment month months more morning most mostly
    moved much must mustn't myself name nearly need needs nervous never new news next nice night
    normally nothing now occasionally off often ok okay old once one ones only opened option
    options originally other others out over own paid part passed past people perhaps person photo
    pic picked picture place please pleased pleasure point possibly prefer pretty probably problem
    process promise promoted proud published pumped put query question questions quick quit quite
    ran rang rarely re ready real realise realised realize realized really received recently reckon
    recommend recommendation recommendations regularly relieved relocated remember renamed rented
    reply request rescued resigned rest retired right rode rose sad safe said same sang sat saw say
    says see seem seems seldom sent set severely share short shot shouldn't sick side signed six
    sleepy slept small sold someone something sometimes sorry sort sound sounds source special
    spent spoke start started starving step still stoked stood stopped stories story stressed
    strongly stuck studied stuff stupid suggest suggestions super suppose sure surprised swam
    swamped switched take taking talk taught tell tells ten thank thankful thanks thing things
    think thinks thirsty thought three threw thrilled through time times tip tips tired today
    together told tomorrow ton tonight tons too took top tore totally trouble true truly try turned
    twice two typically under understand understood unless unsure until up upgraded upset use used
    user usually ve very vision volunteered want wanted way ways week weekend weekends weeks well
    went whether whole wish without woke woman won won't wonder wondered wonderful word wore work
    worked world worried wouldn't wow wreck wrong wrote yeah year years yes yesterday yourself
    zombie"""
COMMON = STOP_WORDS.union(_COMMON.split(), WEEKDAYS, MONTHS)
"""Words of every conversation."""
