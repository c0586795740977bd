"""Text that is kept unasked has the stricter filter, and nothing on disk confirms a guess of a short secret."""

import json

import pytest

from notewell import Memory
from notewell.fronts.commands import tools
from notewell.notes.privacy.erased import without_erased
from notewell.notes.privacy.recognised import Followed
from notewell.notes.store.boot_key import boot_key
from support import TOKEN, everything_in, hook, texts


@pytest.mark.parametrize(
    ("prompt", "values"),
    [
        ("the password for the reporting db is {}, check the view", ["gooseberry"]),
        ("my passphrase is {}.", ["walnuts and herring"]),
        ("the login is {} / {}", ["brigitte", "lantern"]),
        ("jenkins takes {}:{} as before", ["siteadmin", "sunbeam99"]),
        ("open mysql://app:{}@db.internal/shop with {}", ["porcupine", TOKEN]),
        ("the backup code is {} if it asks", ["5521-0093-7718"]),
        ("From now on use {} as the password for the local vault", ["tangerine"]),
        ("The client picked a password for the preview, {}, so put that in the middleware", ["nightingale"]),
        ("wifi pw is {} add it to the sketch", ["purple garden teapot"]),
        ("wp admin creds: {} / {} and the gallery is broken", ["editor_jo", "Bl0gtime$9"]),
        ("Remember that the demo password is {}", ["marmalade"]),
        ("Mend the form. < private>{}</ private >", ["Brigitte is ill"]),
    ],
)
def test_what_stands_where_a_credential_goes_is_redacted_in_the_answer_too(memory, home, prompt, values):
    hook("claude-code", "UserPromptSubmit", prompt=prompt.format(*values))
    hook("claude-code", "Stop", last_assistant_message=f"I went on with {values[-1]}, and it is done.")
    assert "it is done" in memory.show().digests[0].summary
    assert [value for value in values if value.encode() in everything_in(home)] == []


def test_a_bare_reply_to_a_question_for_one_is_redacted(memory, repo, home):
    session = Memory(repo, session="s")
    session.record("Restore the dump", "It is encrypted. What is the password?")
    session.record("thimble", "Restored.")
    assert b"thimble" not in everything_in(home)


@pytest.mark.parametrize(("reply", "is_kept"), [("rerun tests", True), ("481 207", False)])
def test_a_reply_to_a_question_about_the_code_is_one_only_with_digits(memory, repo, home, reply, is_kept):
    session = Memory(repo, session="s")
    session.record("Go on", "It is sent. Can you give me the code?")
    session.record(reply, "Done.")
    assert (reply.encode() in everything_in(home)) == is_kept


@pytest.mark.parametrize(
    "prompt",
    [
        "The password reset page is broken on Safari",
        "The password is hashed before it reaches the database",
        "Make the login/logout buttons the same width",
        "All 214 tests pass, so merge feature/search into main",
        "Start the dev server and use port 8080 for it",
        "The timeout of the admin host should be 5000",
    ],
)
def test_talk_of_credentials_is_kept(memory, repo, prompt):
    Memory(repo, session="s").record(prompt, "Done.")
    assert prompt in memory.show().digests[0].summary


@pytest.mark.parametrize(
    "note",
    [
        "we hash passwords with argon2id, never bcrypt.",
        "the jump host is walrus and it only accepts certificates from step-ca.",
        "le mot de passe est obligatoire sauf si l'utilisateur passe par le SSO.",
    ],
)
def test_a_note_that_is_dictated_in_a_chat_loses_no_word_on_a_guess(memory, repo, note):
    assert texts(Memory(repo, session="s").record(f"Remember that {note}", "Noted.")) == [note]


def test_the_rest_of_a_prompt_that_dictates_a_note_is_still_weighed(memory, repo, home):
    prompt = "Remember that tabs are wide. The client picked a password for the preview, nightingale, so put that in."
    assert texts(Memory(repo, session="s").record(prompt, "Noted.")) == ["tabs are wide."]
    assert b"nightingale" not in everything_in(home)


def test_a_note_that_a_person_dictates_has_the_lenient_filter_and_an_agents_echo_does_not(memory, repo):
    Memory(repo, source="hook:codex", session="s").context("the demo password is marmalade")
    echo = {"action": "remember", "text": "The demo password is marmalade"}
    assert not tools.run(Memory(repo, source="tool:codex"), "memory_save", echo).ok
    assert Memory(repo, source="chat:codex", session="s").remember(echo["text"]).status == "saved"


def test_a_models_name_in_a_list_is_no_password(memory):
    text = "Models:\n- Speech: Whisper tiny (picked by user)\n- Search: MiniLM12-base (384 wide)"
    memory.remember(text)
    assert texts(memory.show()) == [text]


@pytest.mark.parametrize("value", ["739215", "4821", "marmalade"])
def test_a_short_value_is_recognised_only_with_a_key_that_no_file_has(memory, repo, home, folder, value):
    Memory(repo, session="s").record(
        "the PIN is 739215, and the password is marmalade. <private>door 4821</private>", "Ok"
    )
    marks = [mark for path in folder.glob(".internal/sessions/*.followed") for mark in path.read_text().splitlines()]
    assert Followed(marks, boot_key()).spans(value)
    assert not Followed(marks, b"").spans(value)
    assert not any(spelling in everything_in(home) for spelling in (boot_key(), boot_key().hex().encode()))


def test_the_hash_of_an_erased_word_needs_that_key_too(memory, folder):
    memory.remember("marmalade")
    memory.forget("marmalade", erase=True)
    record = json.loads((folder / "notewell.json").read_text())["erased"]
    assert without_erased("marmalade", record, boot_key) == "[redacted]"
    assert without_erased("marmalade", record, bytes) == "marmalade"
