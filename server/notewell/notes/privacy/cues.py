"""The words that speak of a credential, of a user's name, or of some `other` thing that a value may be."""

import re
from typing import NamedTuple

from notewell.notes.privacy.remembered import last_remembered
from notewell.notes.privacy.starts import Starts, matches_at

# The stems count anywhere in a word, and the short words only by themselves.
_STEMS_AND_WORDS = {
    "pin": ("暗証", r"pin(?! (?:the|it|to|all|\S+ (?:to|at))\b)"),
    "password": (
        "password(?! (?:policy|field|column|form|manager|hash))|pas+w(?:ort|d)|pasword|pass(?:phrase|code|ord)"
        "|(?:seed|recovery) phrase|phrase (?:de passe|secrète)|mot de passe|adgangskode|unlock"
        "|kennwort|wachtwoord|contrase[nñ]a|hasł|lösen|парол|şifre|salasan|jelsz|κωδικ|mật khẩu|identified by"
        "|密[码碼]|口令|パスワード|비밀번호|비번|암호|पासवर्ड|รหัส|كلمة (?:ال)?(?:مرور|سر)|باسورد|סיסמ"
        r"|(?:store|key|require|_| -|,)pass\b|(?<=[,/] )pass\b|(?<!low-|igh-)\bpass(?= ?[:=]| is )",
        "pwd?|psk|mdp|senha|hesl[oa]|parola[a-zı]*|sandi|clave(?! (?:de )?api| está)",
    ),
    "key": (
        r"se[cg]re?t(?!ar)|token(?!i[sz]|s\b| (?:usage|limit|count|budget))|(?<!hot|mon)keys?(?![a-z])|bearer|webhook"
        "|nyckel|schlüssel|geheim|sleutel|anahtar|ключ|токен|секрет|密[钥鑰]|秘钥|令牌|キー|トークン|シークレット|토큰"
        "|توكن|مفتاح|טוקן|(?<=[; ])sessionid(?==)|recovery code",
        "auth(?!0)|authorization|basic|sig|pat|dsn|jwt|t?otp|2fa|cookie|cl[ée]|chave|chiave|klucz|jeton|키",
    ),
    "login": (
        r"cred(?:s|en[tcz])|zugang|anmeld|ログイン|로그인|wi-?fi|wlan|inlog|connecte-|authenticates? |auth(?=\()",
        r"(?:log|sign)\w{0,3}[ -]?(?:in|on|into)(?! is| ?[:=] ?\w+[,\s])|root|sudo|acces+o",
    ),
    "user": (
        "identifiant|benutzer|логин|пользовател|用户名?|账号|ユーザー名?|계정|아이디",
        "user(?:name)?|login|account|admin|usu[aá]rio|utente|utilisateur|alias|name|host|server|ssid",
    ),
    "other": (
        "(?:public|publishable|primary|foreign|cache|partition|sort|idempotency|gpg|lock|host|site|page|object|s3|kms"
        '|project)[ _-]?(?:key|token)+|pub_?key|publi[qc]|öffentlich|id(?="? ?:)',
        r"(?:[ug]u|session|client)?ids?|appid(?!=)|tx|sha\d*|md5|h1|hash\w*|commits?|rev|ref|digest|checksum|fingerprint|template"
        r"|thumbprint|integrity|etag|nonce|state|sess(?:ion|ão)|request|trace|build|version|branch|pod|serial|address|cursor"
        r"|ssh-\w+|base64(?!:)|alphabet|challenge|model",
    ),
}
_CUE = re.compile(
    "|".join(f"(?P<{sort}>{stems}|(?<![a-z])(?:{words})(?![a-z]))" for sort, (stems, words) in _STEMS_AND_WORDS.items())
)
_STARTS = Starts(
    stems="""pas storepass requirepass _pass ,pass seed recovery phrase adgangskode unlock kennwort wachtwoord
    contrase salasan jelsz identifi secr segr token key bearer webhook nyckel geheim sleutel anahtar sessionid cred
    zugang anmeld wifi wi-fi wlan inlog connecte- auth benutzer pub primary foreign cache partition sort idempotency
    gpg lock host site page object s3 kms project id" id:
    mot·de hasł lösen парол şifre κωδικ mật 暗証 密 口令 パスワード 비 암호 पासवर्ड รหัส كلمة باسورد
    סיסמ schlüssel ключ токен секрет 秘钥 令牌 キー トークン シークレット 토큰 توكن مفتاح טוקן ログイン 로그인
    логин пользовател 用户 账号 ユーザー 계정 아이디 öffentlich id·: ·-pass""",
    words="""pin pw psk mdp senha hesl parola sandi cla cle clé basic sig pat dsn jwt otp totp 2fa cookie chave
    chiave klucz jeton 키 log root sudo acc user admin usu utente utilisateur alias name server ssid id uid uuid guid
    client appid tx sha md5 h1 hash commit rev ref digest checksum fingerprint template thumbprint integrity etag nonce
    state sess request trace build version branch pod serial address cursor ssh- base64 alphabet challenge
    model""",
)


class Cue(NamedTuple):
    start: int
    end: int
    sort: str


@last_remembered
def cues_in(text: str) -> list[Cue]:
    lower = in_lower_case(text)
    return [Cue(*match.span(), match.lastgroup or "") for match in matches_at(_STARTS.places_in(lower), _CUE, lower)]


@last_remembered
def in_lower_case(text: str) -> str:
    # That letter alone grows longer in lower case.
    return text.replace("İ", "i").lower()
