"""The words that speak of a credential, of a user's name, or of some `other` thing that a value may be."""

import re
from typing import NamedTuple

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


class Cue(NamedTuple):
    start: int
    end: int
    sort: str


def cues_in(text: str) -> list[Cue]:
    # That letter alone grows longer in lower case.
    return [Cue(*match.span(), match.lastgroup or "") for match in _CUE.finditer(text.replace("İ", "i").lower())]
