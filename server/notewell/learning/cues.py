"""How much a sentence of the user's sounds like something that should last. The patterns come from real prompts."""

import re
from functools import lru_cache

from notewell.conflicts.glossary import FILLER, JOBS
from notewell.notes.prose import RULES_FOLLOW, unquoted
from notewell.notes.words import STOP_WORDS, query_terms, stems

# A sentence that is CERTAIN is saved, and one that is LIKELY waits in the inbox. One that is DIRECTIVE tells the agent
# how to work, and counts once it recurs.
CERTAIN, LIKELY, DIRECTIVE = 9, 4, 2
LONGEST = 300
# A prompt of these words alone steers the conversation, and asks for nothing new.
_STEERING_WORDS = """hi hello hey yes yeah yep ok okay sure great good nice cool fine perfect awesome excellent lovely
    amazing looks look sounds right go ahead continue proceed resume carry keep going try retry next now done work works
    worked job thanks thank thx ty cheers bye goodbye see ya later tomorrow today tonight night day morning evening
    weekend monday week lot help helpful appreciate really everything well talk soon call stop stopping enough signing
    pick left last previous session task time back ill catch rest leave wrap heading home lunch claude codex gemini
    agent finish one y n muchas gracias adios obrigado obrigada merci beaucoup danke schön grazie спасибо большое пока
    да давай хорошо отлично продолжай продолжи sim si sí continua continúa weiter"""
_STEERING = frozenset(_STEERING_WORDS.split())


def _pattern(*choices: str) -> re.Pattern[str]:
    """The sentences that these are matched against are in lower case, and have no apostrophes."""
    return re.compile("|".join(f"(?:{choice})" for choice in choices))


_REFUSAL = (
    r"(?:no+|nope|wrong|incorrect|correction|(?:that|this)(?:['’]?s| is) (?:wrong|incorrect"
    r"|not (?:right|correct|true)))"
    r"(?:\s*[,.:;!]+|\s+[-–—]+|(?=\s+(?:we|use|always|never|don['’]?t)\b))"
)
_LEAD_IN = re.compile(
    rf"(?i)(?:(?:(?P<refusal>{_REFUSAL})"
    r"|(?:ok(?:ay)?|alright|yes|yeah|yep|great|good|cool|thanks|hmm+|oh|hey|well|sorry|wait|ugh|again|also|and|but|so|actually"
    r"|however|btw|by the way|fyi|one more thing|important|note)(?:\s*[,.:;!]+|\s+[-–—]+)|(?:also|and|but|so|btw|ok)\b"
    rf"|(?P<order>{RULES_FOLLOW}|(?:please |just )?(?:(?:remember|don['’]?t forget)(?! to\b)"
    r"|keep in mind(?=[,:]| (?:that|i|we|this)\b))(?: that| this(?=[,:]))?[,:]?))\s+)*"
)
_REMEMBER_THAT = re.compile(
    r"(?i)\W*(?:(?:and|please|so|ok),? )*(?:remember|keep|don['’]?t forget|note) (?:that|this|it)"
    r"(?: in mind| for (?:next time|later|the future)| from now on| going forward)?(?:,? please)?\W*"
)
_START = r"(?:^|[,;:] |\band )(?:please |pls |just )*"
_DONT = r"(?:dont|do not)"
_LATER = (
    r"\b(?:from now on|from here on|going forward|henceforth|as a (?:general )?rule|for future reference"
    r"|in (?:all |any )?future (?:sessions|chats|work))\b"
)
_HERE = r"\b(?:here|(?:in|for) (?:this|our) (?:repo|repository|project|codebase|team))\b"
_WE_USE = r"(?:we|(?:this|the|our) (?:repo|repository|project|codebase|team))(?: only| always)? (?:uses?|prefers?)\b"
_RATHER = r"\b(?:not|never|instead|rather than|no longer)\b"
_VERB = r"(?!mind\b|seen\b|been\b|got\b|had\b|heard\b|saw\b|the\b|an?\b|on\b|in\b|\w+(?:[^s]s|[^e]ed|\wing)\b)\w+"

_UNMISTAKABLE = _pattern(
    _LATER,
    rf"^(?:please |pls )?(?:make sure (?:to|you) |remember to )?(?:always|never|{_DONT} ever):? {_VERB}",
    r"\b(?:we|you|i want you to|agents?|ai|claude|codex|gemini|cursor|copilot) (?:(?:should|must) (?:always|never)"
    r"|(?:always|never) (?:need to|have to|want to))\b",
    rf"^(?:we|i want you to) (?:always|never) {_VERB}",
    rf"^(?:please )?(?:remember|{_DONT} forget) to \w+.*\b(?:always|every|each|before|after|whenever)\b",
    rf"^{_WE_USE}.*(?:{_RATHER}|{_HERE})",
    rf"^we (?:{_DONT}|no longer) use\b",
    rf"^(?:please )?(?:{_DONT} |only )?use\b.*{_HERE}(?<!here)",
    # The plainest cues of some other languages. For the rest of what is said in them, the agent is the extractor.
    r"\b(?:a partir de (?:ahora|agora)|de ahora en adelante|de agora em diante|daqui (?:pra|para) frente|désormais"
    r"|dorénavant|à partir de maintenant|ab (?:jetzt|sofort)|von nun an|dora in poi|отныне|впредь)\b",
    r"^(?:por favor,? |bitte )?(?:recuerda que|lembre-se(?: de)? que|souviens-toi|retiens que|merke? dir|ricorda che"
    r"|запомни(?:те)?|nunca|siempre|sempre|niemals|никогда не|всегда)\b(?! que)",
    r"记住|記住|从现在(?:开始|起)|以后(?:都|请|不要)|永远不要|今後は|これからは|覚えておいて|앞으로는|기억해",
)
_SWAP = _pattern(
    rf"{_START}(?:lets |we (?:should |need to )?|you should )?(?:use|prefer|stick (?:to|with))\b.*{_RATHER}",
    rf"{_START}(?:{_DONT}|stop|never) us(?:e|ing)\b",
    rf"{_START}instead of [^,]{{1,40}},? use\b|\blets use\b.*\binstead\b",
    r"\bwe(?:ve| have)? (?:switched|moved|migrated) (?:to|from)\b",
)
# Each with what it adds to a sentence's strength.
_SIGNS = {
    _pattern(rf"{_START}{_DONT} (?!worry|know|see|think|forget|have|understand|care|need|like)\w+"): 4,
    _pattern(r"\b(?:i|we) (?:\w+ly |just )?(?:dont|do not|never) (?:ever )?(?:want|wanna|like|use|asked)\b"): 4,
    _pattern(r"\bi (?:hate|dislike|like to|like my|always|usually|tend to)\b", r"\b(?:important|matters) to me\b"): 4,
    _pattern(
        r"\w, (?:not|never) (?!sure|just|only|the one)\S+(?: \S+){0,4}$", r"^no more\b", r"^no \w+(?: \w+)?,? please"
    ): 4,
    _pattern(
        r"\b(?:all|every|any) (?:\w+ ){1,3}(?:should|must|needs? to|ha(?:s|ve) to|go(?:es)? in)\b", r"\bmust\b"
    ): 3,
    _pattern(r"^(?:whenever|when you|every time (?:you|we)|(?:before|after) (?:you|each|every|any|\w+ing any))\b"): 4,
    _pattern(r"\b(?:stick (?:with|to)|standardi[sz]e on|(?:like|want|going) to use|decision (?:is|to))\b"): 3,
    _pattern(
        r"\b(?:i|id|we|wed)(?: would)?(?: much| really| strongly)? (?:prefer|rather)\b",
        r"\bmy preference is",
        r"^prefer\b",
    ): 5,
    _pattern(
        r"\b(?:(?:want|like|try|need) to|lets|please|should|you|we) avoid\b",
        r"^avoid\b",
        rf"{_START}stop \w+ing\b|\b(?:stop|enough) with the\b",
        r"\bwhenever possible",
    ): 4,
    _pattern(r"\bas (?:much|little|few|\w+) as possible\b", r"\bwhere(?:ver)? possible\b"): 2,
    _pattern(r"\b(?:should|must|(?<!nt need )to|will) (?:always|never)\b", rf"{_START}(?:always|never) {_VERB}"): 5,
    _pattern(r"\b(?:you|we) (?:should not|shouldnt|must not|must|should only|can only|cant use|are not allowed)\b"): 4,
    _pattern(r"\b(?:you|we) (?:should|need to|have to)\b", r"\bmake sure\b", r"\bbe (?:sure|careful)\b"): 2,
    _pattern(r"\bkeep (?:\w+ )?in mind\b", r"^(?:please )?remember\b", rf"\b{_DONT} forget\b", r"^reminder\b"): 5,
    _pattern(
        r"\bi (?:already |just )?(?:told you|said|asked you)\b(?=.{12})", r"\bhow many times\b", r"\byou keep \w+ing"
    ): 5,
    _pattern(r"\b(?:forget|drop|scrap) (?:that|the|this|my) rule\b", r"^(?:its|it is) (?:fine|ok\w*) to\b.*\bnow\b"): 5,
    _pattern(r"\bi thought we (?:were|are|had|agreed|decided|use)"): 5,
    _pattern(rf"^{_WE_USE}", rf"{_START}we(?:re| are) (?:not )?using\b", r"\bwe (?:decided|agreed|chose|picked)\b"): 5,
    _pattern(r"\bi(?:m| am) (?:an? (?!bit|little)\w+|most \w+|new to|not (?:an?|\w* ?familiar)|(?:using|on) \w+)"): 5,
    _pattern(
        r"\b(?:convention|policy|our (?:standard|style|rule)|rule of thumb|in general|generally|in the future)\b"
    ): 3,
    _pattern(
        r"\b(?:every|each|any) ?time (?:you|we)\b", r"\b(?:whenever|when|before|after) you \w+", r"\bnext time\b"
    ): 3,
    _pattern(
        r"\bbefore (?:chang|mak|writ|cod|implement|commit|push|edit|merg|deploy)\w*\b", r"\bwithout (?:my|asking)\b"
    ): 3,
    _pattern(r"\b(?:everywhere|by default|at all times|every|across the|consistent(?:ly)?|anymore|ever)\b", _HERE): 1,
    _pattern(r"\bkeep\b.{0,40}\b(?:simple|short|brief|concise|succinct|minimal|small)\b"): 5,
    _pattern(r"\bask (?:me|any|first|before)\b", r"\b(?:talk|walk) me through\b", r"\bexplain\b.*\b(?:plan|simple)"): 2,
    _pattern(r"\b(?:one (?:step )?at a time|step by step)\b", r"\bwait for my\b"): 2,
    _pattern(r"^we (?:dont|do not|wont|will not)(?: even| ever)? (?!know|need|have|see|want|think|care|get)\w+"): 4,
    _pattern(
        r"\b(?:preferred (?:approach|way|style|pattern)|idiomatic|you are (?:not )?to \w+|we call (?:it|them))\b"
    ): 4,
    _pattern(r"^(?:please |lets )?(?:only )?(?:use|follow|stick to|ignore)\b"): 2,
    _pattern(
        r"\b(?:nunca|siempre|sempre|toujours|jamais|immer|niemals|всегда|никогда|нельзя)\b", "不要|必须|禁止|必ず"
    ): 4,
    _pattern(r"\b(?:не забывай|старайся|перед (?:началом )?кажд\w+|cada vez que|jedes mal|chaque fois)\b"): 4,
    _pattern(r"^(?:не (?:надо|нужно|используй|трогай|меняй)|n[aã]o (?:use|utilize|quero)|no uses|nutilise)"): 5,
    _SWAP: 4,
}
_TEMPORARY = _pattern(
    r"\b(?:yet|for now|right now|for the moment|at the moment|for the time being|temporar\w+|today|tonight|tomorrow)\b",
    r"\b(?:this time|just this once|at this (?:point|stage|time)|until|for a (?:moment|second|minute|bit|while))\b",
    r"\b(?:in|for|during) (?:this|the current) (?:session|chat|conversation|task|pr|commit|step|turn|run|case|one)\b",
    r"\b(?:por (?:ahora|enquanto|agora)|todav[ií]a|ainda|pour linstant|vorerst|noch nicht|пока"
    r"|сейчас)\b|暂时|先不|今は",
)
# People ask for these in session after session and in ever new words: it is how they like to work, "yet" or not.
_HABITS = {
    "plan first": _pattern(
        rf"\b{_DONT} (?:code|(?:write|change|make|implement|edit) (?:any ?)?(?:code|changes|thing))"
        r"(?: yet| just| until| or\b|[,.!]|$)",
        r"\b(?:explain|show me|tell me)\b.*\b(?:you plan|your plan)",
    ),
    "ask questions": _pattern(r"\bask (?:me )?(?:any |some )?(?:[\w-]+ )?questions\b"),
}
HABIT_WORDS = ("code", "change", "thing", "plan", "question")
_PASSING = _pattern(
    r"\b(?:fix\w*|debug\w*|errors?|fail\w*|broken|bugs?|issues?|wrong|still|again|pass(?:es|ing)|work(?:s|ing|ed)|looks?)\b",
    r"\b(?:outdated|deprecated|not found|missing|unable|invalid|warnings?|crash\w*|learn more)\b",
    r"^(?:please |now |then )*(?:lets|can you|could you|help|implement|continue|proceed|add|create|update|make|remove"
    r"|delete|review|read|show|tell|give|explain|go ahead|try|move|change|rename|refactor|(?:re)?(?:start|launch)"
    r"|commit and)\b",
    r"^(?:i|im|ive|id|ill|here|heres|there|see|thanks?|ok|yes|no)\b|\b(?:ошибк|erro|fehler|corrij|исправ|continu|продолж)|错误|报错",
    r"@[\w./]|https?://|^\W|^\w+:",
)
# With no cue at all, an English sentence is an instruction only if it says how to work, or how the project is.
_PLAIN_INSTRUCTION = _pattern(
    r"^(?:please |also |just )*(?:write|keep|run|put|name|commit|push|format|indent|ask|answer|reply|respond|speak|talk"
    r"|be|check|test|lint|prefix|sort|include|document|log|leave|treat|store|save|wrap|spell|wait|work|branch|squash"
    r"|rebase|sign|pin|validate|verify|type|limit|split|group|place|call|return|deploy|install|build|mention|skip)\b",
    r"^(?:the |our |all )?(?:[\w./`-]+ ){1,4}(?:runs?|lives?|listens?|uses?|go(?:es)?|belongs?|requires?|stays?"
    r"|(?:is|are) (?:always|never|only|in|on|at|stored|kept|written|named|generated|deployed|shared|read-only))\b",
)
_FOREIGN_WORD = _pattern(
    r"\b(?:de|que|los|las|en|el|os|em|para|les|des|et|und|die|der|das|auf|mit|il|di|che|het|een)\b"
)
_NOT_MEANT = _pattern(
    r"\b(?:lol|lmao|rofl|jk|haha+|(?:just )?kidding|joking)\b|[😂🤣😜]|(?<!\S)/s(?!\S)",
    r"^(?:what if|suppose|imagine)\b",
    r"\b(?:(?<!i )(?<!we )said|says|claims|suggests|tells me|told me)\b|^according to\b",
)
_COMPLAINT = _pattern(
    r"\btoo \w+|\b(?:confus\w+|annoy\w*|nois[ey]|messy|ugly|no good|not (?:good|a solution|acceptable|ok\w*))\b",
    r"\bnot (?:what|something) (?:i|we) want|\b(?:bit|bitten|burn(?:ed|t)) (?:us|me)\b",
)
_OPINION = _pattern(
    r"\b(?:(?:i|we) (?:\w+ )?(?:liked?|loved?|hated?)|prefer\w*|better|worse|important|should(?:nt)?)\b"
)
_HEDGE = _pattern(
    r"\b(?:maybe|perhaps|might|probably|not sure|i wonder|i guess)\b", r"^(?:if|for example|e\.g|example)\b"
)
_QUESTION = _pattern(r"[?？]\W*$", r"^(?:why|what|how|where|which|who|is|are|does|did|should|do (?:we|you|i))\b")
# A sentence that points at something in the conversation means nothing in the next one.
_PRONOUN = _pattern(
    r"\b(?:do|did|doing|use|using|change|touch|like|want|need|remove|delete|keep|fix|add|run|of|to|with|for|about) "
    r"(?:that|this|these|those|it|them)\b(?:\W*$|[,.;]| (?:again|anymore|way|one|from|in|to|for|and"
    r"|but|going|as|at)\b)",
    r"\b(?:want|need|like) (?:that|this|these|those)\b(?! repo| project)|\b(?:it|them)\W*$",
)
_POINTING = _pattern(
    r"\b(?:above|below|attached|screenshot|the following|as follows|option \w|(?:line|step|task|phase|test"
    r"|past) \d+|anything else)\b|:$",
    r"^(?:it|its|this|that|thats|they|these|those) (?!repo|project|codebase|team|(?:is )?(?:fine|ok\w*) to)",
)
# What is asked of the product's screens is a task, however firmly it is put.
_SCREEN = _pattern(
    r"\b(?:buttons?|icons?|click\w*|pop-?ups?|modals?|dropdowns?|sidebar|menus?|cards?|scroll\w*|hover\w*|pixels?|\d+px"
    r"|fonts?|colou?rs?|width|height|layout|screens?|visible|displayed|text ?box|checkbox\w*|header"
    r"|footer|panel|column)\b"
)
_VAGUE = FILLER | stems(
    """never again ever thing things stuff way forward future sure make want like avoid stop please forget mind rule
    really one lets think dont cant shouldnt id possible wherever whenever rather often user users says said wants
    prefers preference anymore onwards thought"""
)


def without_lead_in(sentence: str) -> str:
    """Without the "No," or "Remember that" with which it opens."""
    return sentence[_lead_in(sentence).end() :]


def is_refusal(sentence: str) -> bool:
    """Whether it opens with, or is, a "no" or "that is wrong"."""
    return _lead_in(f"{sentence} ")["refusal"] is not None


def is_order(sentence: str) -> bool:
    """Whether it opens with "remember that" or the like."""
    return _lead_in(sentence)["order"] is not None


def asks_to_remember(sentence: str) -> bool:
    """Whether it is only a "remember that", which is about the sentence before it."""
    return _REMEMBER_THAT.fullmatch(sentence) is not None


def ordered(sentences: list[str]) -> list[str]:
    """Those that the user asks to be remembered, in the sentence itself or with the next."""
    following = zip(sentences, [*sentences[1:], ""], strict=False)
    return [sentence for sentence, after in following if is_order(sentence) or asks_to_remember(after)]


def is_temporary(sentence: str) -> bool:
    text = _plain(sentence)
    return _TEMPORARY.search(text) is not None and not re.search(rf"{_LATER}|^(?:always|never)\b.*\buntil\b", text)


def habit_of(sentence: str) -> str | None:
    text = _plain(sentence)
    return next((name for name, habit in _HABITS.items() if habit.search(text)), None)


def is_passing(sentence: str) -> bool:
    """Whether it is a task, a report of trouble or small talk, which recur without being instructions."""
    text = _plain(sentence)
    is_short = len(subject(text)) < 2 or len(stems(text)) < 3
    return is_short or any(each.search(text) for each in (_PASSING, _QUESTION, _SCREEN, _NOT_MEANT))


def is_instruction(sentence: str) -> bool:
    """Whether it would be worth keeping if the user said it again and again."""
    if strength(sentence) >= DIRECTIVE:
        return True
    text = _plain(sentence)
    words = re.findall(r"\w+", text)
    is_foreign = len(words) >= 4 and STOP_WORDS.isdisjoint(set(words) - {"a", "as", "do", "no", "me", "so", "in"})
    is_foreign = is_foreign and (not text.isascii() or _FOREIGN_WORD.search(text) is not None)
    return not is_passing(sentence) and (is_foreign or _PLAIN_INSTRUCTION.search(text) is not None)


def is_not_meant(sentence: str) -> bool:
    """Whether it is a joke, a supposition, or a report of what someone else said."""
    return _NOT_MEANT.search(_plain(sentence)) is not None


def is_complaint(sentence: str) -> bool:
    """Whether it finds fault, and so may well name the very thing that it is against."""
    return _COMPLAINT.search(_plain(sentence)) is not None


def is_opinion(sentence: str) -> bool:
    return is_complaint(sentence) or _OPINION.search(_plain(sentence)) is not None


def is_question(sentence: str) -> bool:
    return _QUESTION.search(_plain(sentence)) is not None


def stands_alone(sentence: str) -> bool:
    """Whether it would mean something to a session that has not seen this one."""
    text = _plain(sentence)
    if text.isascii() and " " not in text.strip():
        return False
    if pronoun := _PRONOUN.search(text):
        return len(subject(text[: pronoun.start()])) >= 2 and len(text) <= LONGEST and not _POINTING.search(text)
    return len(text) <= LONGEST and bool(subject(text)) and not _POINTING.search(text)


def subject(text: str) -> frozenset[str]:
    """The stems that say what a text is about."""
    return stems(text) - _VAGUE


@lru_cache(1024)
def strength(sentence: str) -> int:
    """From 0 to CERTAIN. It does not ask whether the sentence is temporary, or stands alone."""
    text, lead_in = _plain(sentence), _lead_in(sentence)
    if (len(text) > LONGEST and not lead_in["order"]) or _NOT_MEANT.search(text) or asks_to_remember(sentence):
        return 0
    if habit_of(sentence):
        return CERTAIN if re.search(rf"{_LATER}|^always\b", text) and not _QUESTION.search(text) else DIRECTIVE
    is_asked, is_hedged, is_of_screens = (bool(each.search(text)) for each in (_QUESTION, _HEDGE, _SCREEN))
    names_a_tool = any(word in JOBS for word in re.findall(r"[\w-]+", text))
    is_order = lead_in["order"] and not re.match(r"(?:when|how|what|why|where|the (?:last|time))\b", text)
    is_correction = lead_in["refusal"] and re.search(r"(?<!^i )\w,? (?:not|never) \S+(?: \S+)?$", text)
    is_plain = is_order or _UNMISTAKABLE.search(text) or (names_a_tool and (_SWAP.search(text) or is_correction))
    if is_plain and not (is_asked or is_hedged or (is_of_screens and not is_order and not re.search(_LATER, text))):
        return CERTAIN
    signs = sorted((weight for sign, weight in _SIGNS.items() if sign.search(text)), reverse=True)
    if is_plain or is_correction:
        signs.insert(0, LIKELY)
    if not signs:
        return 0
    is_real_question = is_asked and not re.match(r"i thought|(?:can|could) (?:you|we)|how many times", text)
    score = signs[0] + len(signs[1:]) + bool(lead_in["refusal"]) + names_a_tool
    return max(min(score - 3 * is_real_question - 2 * is_of_screens - is_hedged, CERTAIN - 1), 1)


def _lead_in(sentence: str) -> re.Match[str]:
    match = _LEAD_IN.match(sentence)
    assert match
    return match


def _plain(sentence: str) -> str:
    return re.sub(r"['’*]", "", unquoted(without_lead_in(sentence)).casefold())


def beyond_steering(text: str) -> set[str]:
    """Its words that do more than greet, agree, thank or say to go on."""
    return {*query_terms(text)} - _STEERING
