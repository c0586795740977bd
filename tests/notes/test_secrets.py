import subprocess
import sys
from textwrap import dedent

import pytest

from data.secrets_corpus import benign_cases, leaks, secret_cases
from notewell.notes.privacy.secrets import find_secrets, redact
from support import ROOT, TOKEN, ask, everything_in, fill, refused

HEX = "9f8e7d6c5b4a39281706f5e4d3c2b1a0"
FRESH_SECRETS = [
    ("The Jenkins admin passwd is Tr0ub4dor&3", "Tr0ub4dor&3"),
    ("ssh into the box, the sudo password's k1ttyH4wk", "k1ttyH4wk"),
    ("spring.datasource.password=s3cr3tPa55", "s3cr3tPa55"),
    ('ENV RABBITMQ_DEFAULT_PASS "warren7788"', "warren7788"),
    ("amqp://worker:b1gR4bb1t@mq.internal:5672", "b1gR4bb1t"),
    (f"Our Algolia admin key: {HEX}", HEX),
    (f"MAILGUN_KEY={HEX}", HEX),
    (f"const apiKey = '{HEX}';", HEX),
    (f"The Datadog token for prod is {HEX}.", HEX),
    ("sshpass -p 'w1nterIsHere' ssh ops@host", "w1nterIsHere"),
    ("Le mot de passe est soleil2024", "soleil2024"),
    ("パスワードは sakura2025 です", "sakura2025"),
    ("keystore storePassword: andr0idRel3ase", "andr0idRel3ase"),
    ("Login: ops / Winter!2026", "Winter!2026"),
    ("CREATE USER app WITH PASSWORD 'marmalade7';", "marmalade7"),
    ("| service | token |\n|---|---|\n| ci | " + HEX + " |", HEX),
    ("The test account password is 48151623", "48151623"),
    (f"twilio sid SK{HEX}", HEX),
    ("openssl enc -aes-256-cbc -pass pass:d0ntT3ll", "d0ntT3ll"),
    ("$password = 'Sup3rS3cret';", "Sup3rS3cret"),
    ("I reset the Grafana admin login to Autumn2026!", "Autumn2026"),
    ("the PIN for the signing token is 482913", "482913"),
    (f"the Datadog key that came by mail is {HEX}", HEX),
    ("TOTP seed for the shared account: JBSWY3DPEHPK3PXQ", "JBSWY3DPEHPK3PXQ"),
    ("echo 'Hx72kPq!' | sudo -S systemctl restart api", "Hx72kPq"),
    ("CREATE USER report IDENTIFIED BY 'Rep0rt_2026';", "Rep0rt_2026"),
    ("root's password got changed from the default to N3wR00t!pw yesterday", "N3wR00t"),
    ("FYI Pelican!9034 is the password for the jump host", "Pelican"),
    ("unzip -P arch1veMe backup.zip", "arch1veMe"),
    (f"redis-cli -h cache -a {HEX} ping", HEX),
    ("env:\n  - name: DB_PASSWORD\n    value: Hx72kPq9Lm", "Hx72kPq9Lm"),
    ("The password that was set last week, Vq8#mZ2k, still works", "Vq8#mZ2k"),
    ("db.internal:5432:app:admin:soleil2024", "soleil2024"),
    ("POST to https://hooks.example.org/in/Zk3vQ8mX1bT7nW4cR9yH", "Zk3vQ8mX1bT7nW4cR9yH"),
    (f"The API key for the build server is {HEX}", HEX),
    ("\x1b[01;31m\x1b[KPASSWORD\x1b[m\x1b[K=soleil\x1b[m2024", "soleil2024"),
    ("pass\u00adword: so\u200bleil2024", "leil2024"),
    ("The\xa0password\xa0for\xa0it\xa0is\xa0hunter2", "hunter2"),
    ("htpasswd -b .htpasswd admin Wond3rland7", "Wond3rland7"),
]
FRESH_ORDINARY = [
    "The password reset flow lives in auth/reset.py.",
    "Never log the user password, ever.",
    "All 412 tests pass on Python 3.12.",
    "Tests pass in 45s",
    "The session token expires after 15min.",
    "Rotate the signing key every 90 days.",
    "The password column is varchar(255).",
    "Pass --no-cache to docker build.",
    "Use `make db-password` to print it.",
    "The secret is in AWS Secrets Manager under prod/db.",
    "The cache key is sha256(body).",
    "Login is handled by Auth0.",
    "password_hash = bcrypt.hash(password)",
    "The API key comes from $STRIPE_KEY.",
    "Token refresh was fixed in PR #4821.",
    "The token limit is 200000.",
    "Ask in #infra-help for the VPN password.",
    "The admin password is generated at first boot.",
    "Login: see docs/setup.md",
    "The feature key is checkout_v2_enabled.",
    "az login -p $CLIENT_SECRET",
    "The password is optional.",
    "The password is marmalade.",
    "POSTGRES_PASSWORD=postgres",
    "DB_PASSWORD=${DB_PASSWORD:?set it first}",
    "The auth bug showed up in session 3b1f0c52-7a9e-4d61-b8f4-2c6d9e07a513",
    f"The API key was rotated in commit {HEX}4c1d07ab",
    "Pass v2beta1 to the client",
    "user: tester2024, password: ask the team",
    "sqlite is the password store backend",
    "The lexer's token is IDENT_2.",
    "the second pass is O(n^2)",
    "Tests pass: 1482/1482 on main",
    "The password form moved to src/v2/Login.tsx",
    'echo "$TOKEN" | docker login --password-stdin',
]


@pytest.mark.parametrize("seed", range(3))
def test_the_corpus(seed):
    secrets, ordinary = secret_cases(seed), benign_cases(seed)
    assert sum(leaks(value, redact(text)) for _, text, value in secrets) <= 0.03 * len(secrets)
    assert sum(bool(find_secrets(text)) for text in ordinary) <= 0.02 * len(ordinary)


@pytest.mark.parametrize(("text", "value"), FRESH_SECRETS)
def test_other_secrets_leave_no_trace(text, value):
    assert not leaks(value, redact(text))
    assert not find_secrets(redact(text))


@pytest.mark.parametrize("text", FRESH_ORDINARY)
def test_talk_about_secrets_is_saved_and_served_whole(memory, folder, text):
    memory.remember(text)
    (folder / "journal.jsonl").unlink()
    memory.rebuild()
    assert [note.text for note in memory.show().notes] == [text]


@pytest.mark.parametrize(
    ("text", "key"), [(f"Deploy with {TOKEN}", None), ("Deploy", TOKEN), ("hunter22", "db_password")]
)
def test_a_refusal_names_the_kind_and_stores_nothing(memory, home, text, key):
    with refused("secret") as refusal:
        memory.remember(text, key=key)
    for secret in (TOKEN, "hunter22"):
        assert secret not in str(refusal.value)
        assert secret.encode() not in everything_in(home)


def test_a_secret_written_by_hand_is_never_served_or_copied(memory, folder):
    fill(folder, [("deploy", f"Deploy with {TOKEN}"), (TOKEN, "In the key"), ("db_password", "hunter22")])
    (folder / "corrections.md").write_text(f"- {TOKEN} deploys\n")
    for name in ("sessions", "topics"):
        (folder / name).mkdir()
        (folder / name / "a.md").write_text(f"---\ntoken: {TOKEN}\n---\nDeploy with {TOKEN}")
    served = [ask(*command.split()) for command in ("show", "index", "recall deploy", "get deploy", "log")]
    served += [ask("forget", "deploy"), ask("forget", "a"), ask("trash")]
    copies = (folder / "journal.jsonl").read_text() + (folder / "MEMORY.md").read_text()
    for secret in (TOKEN.lower()[4:], "hunter22"):
        assert secret not in (str(served) + copies).lower()
    assert served[3]["note"]["text"] == "Deploy with [redacted]"
    assert "hunter22" in (folder / "project.md").read_text()


@pytest.mark.parametrize("unit", ["password ", "| key" + " " * 800, "aB3x", "://a:", '{"token":"a",', "mysql -"])
def test_a_secret_is_found_at_the_end_of_a_hostile_megabyte(unit):
    # Were any rule quadratic, this would run for hours. scripts/measure_filter.py has the times.
    assert TOKEN not in redact(unit * (1_000_000 // len(unit)) + f" {TOKEN}")


def in_a_new_process(before, after=""):
    """Runs code around the first use of a pattern that only detect-secrets knows."""
    use = "from notewell.notes.privacy.secrets import redact\n"
    use += 'assert redact("9f8e7d6c5b4a3921" * 2 + "-us12") == "[redacted]"'
    script = "\n".join([dedent(before), use, dedent(after)])
    done = subprocess.run([sys.executable, "-c", script], cwd=ROOT / "tests", capture_output=True, text=True)
    assert done.returncode == 0, done.stderr


def test_the_filter_connects_to_nothing_and_looks_up_no_name():
    # Importing urllib3 binds a socket to the loopback address, to learn whether there is IPv6.
    before = """
        import os, sys
        reaching = ("socket.connect", "socket.send", "socket.getaddrinfo", "socket.gethostby", "socket.getnameinfo")
        sys.addaudithook(lambda event, _: event.startswith(reaching) and os._exit(3))
    """
    after = """
        from data.secrets_corpus import secret_cases
        for _, text, _ in secret_cases():
            redact(text)
    """
    in_a_new_process(before, after)


def test_a_thread_that_imports_requests_meanwhile_gets_the_real_one():
    before = """
        import sys
        from concurrent.futures import ThreadPoolExecutor
        imported = []

        def meanwhile(event, arguments):
            if event == "import" and arguments[0].startswith("detect_secrets.core") and not imported:
                imported.append(ThreadPoolExecutor().submit(__import__, "requests").result())

        sys.addaudithook(meanwhile)
    """
    after = """
        assert imported[0].get
        assert imported[0] is sys.modules["requests"]
    """
    in_a_new_process(before, after)


@pytest.mark.parametrize("is_captured", [False, True])
def test_the_hosts_logging_and_warnings_stay_as_they_were(is_captured):
    before = f"""
        import logging, warnings
        logging.captureWarnings({is_captured})
        shown_by = warnings.showwarning
    """
    after = """
        assert warnings.showwarning is shown_by
        assert not logging.root.handlers
        assert logging.root.level == logging.WARNING
    """
    in_a_new_process(before, after)


def test_a_key_that_names_a_password_gives_its_first_word_away(memory):
    with refused("secret"):
        memory.remember("Xk29fjq0Lm7 on staging", key="admin_password")
    assert memory.remember("Rotates monthly in the vault", key="admin_password").status == "saved"


def test_a_restored_note_says_that_its_secret_is_gone(memory, folder):
    fill(folder, [("ci", f"CI uses {TOKEN} to push")])
    memory.forget("ci")
    assert "[redacted] stands where" in memory.undo().warnings[0]
