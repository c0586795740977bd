"""How much a sentence of the user's sounds like a rule. That only decides what is read first: it saves nothing."""

import re

from notewell.sessions.language.prose import plain_form

# A sentence of this weight tells the agent how to work.
INSTRUCTION = 4
_START = r"(?:^|[,;:] |\band )(?:please |just |also |no |but )*"
_WEIGHTS = {
    rf"\b(?:from now on|going forward|remember|keep in mind|dont forget)\b|{_START}(?:always|never)\b": 6,
    r"\b(?:should|must|we|to) (?:always|never)\b|\bi (?:already )?told you\b|\bi thought we\b|\byou keep \w+ing": 5,
    r"\b(?:i|id|we|wed)(?: would| \w+ly)? (?:prefer|rather|hate)\b|\bwe(?: are|re)? (?:use|using|decided|agreed)\b": 5,
    rf"{_START}(?:dont|do not|stop) (?!worry|know|see|think|have|understand)\w|\bavoid\b|\w, (?:not|never) ": 4,
    r"\b(?:i|we) (?:\w+ly )?(?:dont|do not|never) (?:ever )?(?:want|like|use)\b|\b(?:should not|shouldnt|must)\b": 4,
    r"\bkeep\b.{0,40}\b(?:simple|short|brief|concise|succinct|minimal|small)\b|\bi(?:m| am) (?:an?|most|new|not) ": 4,
    r"\b(?:whenever|(?:every|each|next) time|(?:when|before|after) you|stick (?:with|to)|convention|idiomatic)\b": 3,
    r"\b(?:nunca|siempre|sempre|toujours|jamais|immer|niemals|всегда|никогда|нельзя)\b|不要|必须|禁止|记住|必ず": 4,
    r"\b(?:should|make sure|instead|rather than|possible|important|like to|want to|everywhere|every|by default)\b": 2,
    r"\b(?:errors?|fail\w*|fix\w*|still|buttons?|click\w*)\b|\?\W*$": -2,
}
_SIGNS = {re.compile(pattern): weight for pattern, weight in _WEIGHTS.items()}


def weight(sentence: str) -> int:
    text = plain_form(sentence[:600])
    return sum(weight for sign, weight in _SIGNS.items() if sign.search(text))
