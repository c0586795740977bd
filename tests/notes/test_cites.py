"""What a note's text names in a repository."""

import pytest

from notewell.notes.staleness.cites import mentions


@pytest.mark.parametrize("suffix", ["", ".", "...", ":", ":12", ":12:3.", ":12-30:", "::Test::test_one", "#L4."])
def test_a_path_is_read_without_its_line_symbol_or_full_stop(suffix):
    assert mentions(f"See src/app.py{suffix} for more").paths == ("src/app.py",)


@pytest.mark.parametrize("unit", [".", ":", ".:"])
def test_a_path_is_found_after_a_long_run_of_punctuation(unit):
    # Were a rule quadratic, these notes would take many minutes.
    for number in range(200):
        text = f"{unit * (19_900 // len(unit))}a{number} src/app.py"
        assert "src/app.py" in mentions(text).paths
