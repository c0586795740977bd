"""The words that stand beside a credential's name without being its value.

A word that is missing here is redacted where it need not be. No secret depends on these lists being complete.
"""

import re

from notewell.notes.format.words import STOP_WORDS
from notewell.notes.privacy.remembered import remembered

_SMALL = """ok okay yes yeah yep nah nope lol btw fyi pls plz thx thanks ty sorry sry oh hey hi hmm now still already
    always never only even really literally actually probably maybe simply basically currently usually either neither
    though tho cos cuz since unless until till without within via per like w u ur r id ill youre theyre thats theres
    wont wasnt arent werent havent hasnt shouldnt couldnt wouldnt gonna wanna may shall one ones every everywhere
    everything everyone anywhere else other others same own yet ever instead anyway anymore etc eg ie vs once twice
    today tomorrow yesterday first last next back down through across between behind inside outside against upon
    above below around along well way go goes use uses using used try type enter put give take keep make set see check
    run gets let know think want needs works work worked working whatever whichever
    myself yourself itself nobody nothing someone anyone iirc afaik mine yours fine good sure right
    der die das den dem des ein eine einen und oder nicht kein ist sind war wird werden muss soll im vom zum zur mit von
    bei aus auf für fuer bitte noch nur auch wie ich du wir es le la les un une de et ou pas ne est sont pour sur dans
    avec par que qui ce au aux doit el los las del al en con por para y una se su lo como debe está o os as do da dos
    das um uma em na não nao com e é il di che non è het een van voor op niet och är på att jest nie się dla
    и в не на с по для от это как что или из у к должен"""
_NOUNS = """reset resets change changes update updates recovery rotation expiry expiration lifetime age history reuse
    length strength complexity rule rules policy policies requirement requirements hash hashes hashing salt format
    pattern field fields input inputs box form forms page pages screen view modal dialog link links button email emails
    mail flow flows step steps route routes endpoint endpoints api url handler service module modules helper function
    method class model schema table column file files store storage manager vault setting settings option options
    param parameter argument arg flag property attribute header body check checks test tests spec validator validation
    verification confirmation mismatch logic toggle icon meter hint mask generator protection support feature label"""
_TALK = """wrong correct incorrect invalid valid empty blank null none nil undefined true false unset optional mandatory
    required weak strong short long longer shorter secure insecure safe unsafe secret private public hidden visible
    plain plaintext cleartext text string str int number bool boolean varchar bytes any object value values name names
    label different old new stale bad broken lost gone stolen unknown unique random default sent kept shown seen held
    written read built made given taken left done found known chosen present absent ready live slow fast simple easy
    hard hardcoded part case enough necessary available unavailable sensitive important ok able due up-to-date
    prompt prompts env environment config variable var confirm match matches minimum maximum min max great nice cool
    missing working failing leaking expiring changing showing configurable readable available recoverable acceptable
    legacy perfect bypass cause help source backup migration migrations frontend backend config configs dashboard cache
    debug refactor rename encrypt decrypt unlock timeout redirect plugin upload download install script scripts wifi
    auth login logins logout signin signup sign log logs logging logger user users username usernames account accounts
    admin admins password passwords pass passes passphrase pin pins key keys token tokens code codes credentials creds
    session sessions cookie cookies role roles access grant support feature logic error errors issue issues bug bugs
    problem message messages warning request requests response attempt attempts entry toggle icon meter hint mask
    generator protection security leak leaks fail fails failure stays stay lives live comes come goes gets ends looks
    seems expires appears shows contains includes exists means returns sends breaks needs needed stuff thing things
    data info type types list count limit usage size status state mode version example placeholder sample demo dummy
    local server client app apps browser database db production prod staging dev development main repo project
    google apple github gitlab microsoft facebook oauth sso saml ldap jwt mfa otp totp passkey passkeys bcrypt argon
    ssh sudo git npm docker keychain keyring bitwarden lastpass stdin json yaml http https bearer basic
    add remove delete create show hide save send get post print fix write open close start stop call copy paste pick
    select click ask tell look find move skip ignore continue proceed retry rerun restart deploy build push pull
    commit merge connect submit verify validate compare rotate refresh generate handle allow deny require provide
    time times day days minutes hours seconds characters chars digits letters words word two three four five six eight
    falsch leer richtig abgelaufen vergessen incorrecta vacía errada"""
SMALL = STOP_WORDS | {*_SMALL.split()}
# These make a credential's name a part of their own, as in "password field".
NOUNS = frozenset(_NOUNS.split())
TALK = NOUNS | {*_TALK.split()}
# How a word ends that says what is done to a credential, or what it is like.
_PARTICIPLE = re.compile(r"\w{2,}[^e]ed|\w{3,}(?:ful|less)")
_DESCRIBING = re.compile(r"\w{2,}(?:[^e]ed|ly|ful|less|[ai]ble|[st]ive)|\w{4,}(?:ing|[ts]ions?|ments?|ity|ance|ence)")


def is_small(word: str) -> bool:
    return word.casefold().replace("'", "").replace("’", "") in SMALL


def is_talk(word: str, *, by_ending: bool = True) -> bool:
    """Whether it is an everyday word in talk of credentials, or is put together from one.

    Going `by_ending` takes in the likes of "mandatorily", but also "firefly". A participle always counts.
    """
    return (_is_talk_by_ending if by_ending else _is_talk_by_list)(word)


def _is_talk(word: str, ending: re.Pattern[str]) -> bool:
    parts = word.casefold().replace("/", "-").split("-")
    if len(parts) > 2 and "/" not in word:
        return sum(map(is_talk, parts)) * 2 > len(parts)
    return any(part in TALK or is_small(part) or ending.fullmatch(part) for part in parts)


_is_talk_by_ending = remembered(lambda word: _is_talk(word, _DESCRIBING))
_is_talk_by_list = remembered(lambda word: _is_talk(word, _PARTICIPLE))
