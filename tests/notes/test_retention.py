"""What is kept, and for how long: personal data and retention."""

import json

import pytest

from notewell import Memory
from notewell.notes.privacy.personal import redact_personal
from scripted import Model
from support import everything_in, refused, texts

PERSONAL = """ana.b+x@mail.example.co.uk | josé@exämple.de | +1 415 555 2671 | (415) 555-2671 | 415-555-2671
| +442079460958 | 020 7946 0958 | 078-05-1120 | 4111 1111 1111 1111 | 4111111111111111 | 3782 822463 10005
| 203.0.113.42 | 10.0.0.12 | 2001:db8::8a2e:370:7334 | 256 555 1024"""
HARMLESS = """127.0.0.1 | 0.0.0.0:8080 | ::1 | git@github.com | git@github.com:a/b.git | deploy@example.com:/srv
| 1.2.3.4 | v10.2.14.1 | version 10.2.14.1 | 120.0.6099.109 | react@18.2.0 | logo@2x.png | 1735689600 | 1735689600000
| 20261225103000 | 2026-12-25 10:30:00 | 2026-12-25T10:30:00+01:00 | 12:30:45 | 4111111111111112
| 550e8400-e29b-41d4-a716-446655440000 | std::vec::Vec | ports 3000 4000 5000 | +1000 lines | 255.255.255.0
| aa:bb:cc:dd:ee:ff | 1 000 000 000 | kernel 5.15.90.1 | Newtonsoft 13.0.1.25 | react@18.2.0-rc.next
| 20240115103002 | 256 512 1024 | 250 500 1000"""


@pytest.mark.parametrize("value", [each.strip() for each in PERSONAL.split("|")])
def test_personal_data_is_redacted(value):
    assert redact_personal(f"Use {value}. Then go on") == "Use [redacted]. Then go on"


@pytest.mark.parametrize("value", [each.strip() for each in HARMLESS.split("|")])
def test_what_only_looks_personal_stays(value):
    assert redact_personal(f"Use {value}. Then go on") == f"Use {value}. Then go on"


@pytest.mark.parametrize(
    ("words", "number"),
    [
        ("Call", "650 250 1000"),
        ("phone", "512 256 1024"),
        ("Call Ana on", "250 500 1000"),
        ("For sizes, phone", "256 512 1024"),
        ("Ana:", "650 700 8000"),
        ("SSN", "100 50 1000"),
    ],
)
def test_a_phone_number_of_round_groups_is_redacted(words, number):
    assert redact_personal(f"{words} {number}") == f"{words} [redacted]"


@pytest.mark.parametrize(
    "text",
    ["batch sizes 256 512 1024", "hidden_dims: 512 256 1024", "Call it with steps 200 500 1000", "Try 500 750 1000"],
)
def test_a_list_of_sizes_stays(text):
    assert redact_personal(text) == text


def test_with_the_setting_no_way_in_stores_personal_data(memory, repo, home, tmp_path):
    assert memory.remember("bob@example.com is kept by default").note.text.startswith("bob@")
    for name, value in {"privacy.pii": True, "model.url": "http://127.0.0.1:9"}.items():
        memory.config(name, value)
    saved = memory.remember("zoe@example.com owns billing", key="zoe@example.com")
    assert (saved.note.text, "privacy.pii" in saved.warnings[0]) == ("[redacted] owns billing", True)
    (tmp_path / "a.md").write_text("- ask_zoe_example.com_about_tax :: Ask zoe@example.com about tax")
    memory.import_(tmp_path / "a.md")
    Memory(repo, session="s").record("Mail zoe@example.com the report", "MEMORY: zoe@example.com reads reports")
    assert (memory.status().capture.queued, memory.status().digests) == (1, 1)
    assert b"zoe" not in everything_in(home)


def test_retention_is_off_until_set_and_expires_to_the_trash(memory, tmp_path):
    old = {"updated": "2020-01-01T00:00:00Z"}
    records = [
        {"key": "old", "text": "Old", **old},
        {"key": "mine", "text": "Mine", "scope": "user", **old},
        {"key": "new", "text": "New"},
        {"type": "digest", "session": "s", "summary": "Long ago", **old},
    ]
    (tmp_path / "a.jsonl").write_text("\n".join(map(json.dumps, records)))
    memory.config("scopes.user", True, global_=True)
    memory.import_(tmp_path / "a.jsonl")
    assert (memory.status().notes, memory.status().digests) == (3, 1)
    memory.config("retention.project", "90d")
    assert (sorted(texts(memory.show())), texts(memory.trash()), memory.status().digests) == (
        ["Mine", "New"],
        ["Old"],
        1,
    )
    memory.config("retention.digests", "1y")
    memory.config("retention.user", "1w", global_=True)
    assert (texts(memory.show()), memory.status().digests) == (["New"], 0)
    memory.restore("old")
    memory.restore("s")
    assert (sorted(texts(memory.show())), memory.status().digests) == (["New", "Old"], 1)


def test_what_is_older_than_the_setting_reaches_no_model(memory, repo):
    memory.remember("ana@example.com owns the invoice exporter")
    memory.remember("The invoice exporter writes CSV")
    with Model(only_with_tools=False) as model:
        memory.config("model.url", model.url)
        memory.record("Fix the invoice exporter for bo@example.com", "Fixed.", commands=["mail cy@example.com"])
        memory.config("privacy.pii", True)
        memory.flush()
    assert ("writes CSV" in model.seen(), "example.com" in model.seen()) == (True, False)


@pytest.mark.parametrize(
    ("name", "value"), [("capture.marker", "!"), ("sync.host", "https://"), ("search.model", "org/")]
)
def test_a_setting_that_lacks_its_end_is_refused(memory, name, value):
    with refused("invalid", f"{name} must be"):
        memory.config(name, value)


@pytest.mark.parametrize("name", ["capture.interval", "model.timeout", "retention.said"])
def test_a_duration_without_a_unit_is_in_seconds(memory, name):
    assert memory.config(name, "90").value == "90s"
