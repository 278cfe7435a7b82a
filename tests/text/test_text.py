import time
from random import Random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from monitor.generator.paper.treebank import from_treebank, treebank_tokens
from monitor.text.diff import Change, diff_tokens, edit_sequence
from monitor.text.marking import mark_change
from monitor.text.normalise import normalise_body
from monitor.text.numbers import find_numbers, spell
from monitor.text.sentences import Sentence, split_sentences
from scripts.made_up_news import sentence
from tests.support.stories import HEADLINE, body, update

prose = st.lists(st.sampled_from(["The", "mill", "fire", "4", "not", "Dr.", "said.", "\n", "“so”"]), max_size=40).map(
    " ".join
)


@given(prose, prose)
def test_applying_the_diff_gives_the_new_body(old, new):
    change = Change(old, new)
    tokens = [token for part in change.old for token in part.tokens]
    for edit in reversed(change.edits):
        assert tokens[edit.old_start : edit.old_start + len(edit.old)] == list(edit.old)
        tokens[edit.old_start : edit.old_start + len(edit.old)] = edit.old if edit.action == "keep" else edit.new
    assert tokens == [token for part in change.new for token in part.tokens]


def test_the_papers_edit_notation():
    edits = diff_tokens("a man is held".split(), "a man admits theft today".split())
    assert (
        edit_sequence(edits)
        == "<KEEP> a man <KEEP_END> <REPLACE_OLD> is held <REPLACE_NEW> admits theft today <REPLACE_END>"
    )
    assert (
        edit_sequence(diff_tokens(["a", "b"], ["b", "c"]), changes_only=True)
        == "<DELETE> a <DELETE_END> <INSERT> c <INSERT_END>"
    )


@given(st.text(max_size=200))
def test_splitting_loses_no_text(text):
    normalised = normalise_body(text)
    assert "".join("".join(part.text for part in split_sentences(normalised)).split()) == "".join(normalised.split())


@given(prose, prose)
def test_marked_runs_join_back_into_their_texts(old, new):
    assert ["".join(run.text for run in side) for side in mark_change(old.strip(), new.strip())] == [
        old.strip(),
        new.strip(),
    ]


def test_a_terminals_colour_code_is_not_a_word():
    assert normalise_body("\x1b[1;31mSix\x1b[0m hurt [31m away]") == "Six hurt [31m away]"


def test_abbreviations_and_decimals_end_no_sentence():
    text = 'Dr. Pell paid £1.5m to the U.S. Navy. "It sank." Nobody knows why.'
    assert [part.text for part in split_sentences(text)] == [
        "Dr. Pell paid £1.5m to the U.S. Navy.",
        '"It sank."',
        "Nobody knows why.",
    ]


@given(st.integers(2, 19))
def test_a_number_has_one_value_however_it_is_spelled(number):
    values = [
        [found.value for found in find_numbers(Sentence(f"{text} boats").tokens)] for text in (number, spell(number))
    ]
    assert values == [[str(number)]] * 2


def test_treebank_tokens_and_back():
    headline = "Orlby's mayor won't pay $40 fine"
    tokens = treebank_tokens(headline)
    assert tokens == ["orlby", "'s", "mayor", "wo", "n't", "pay", "$", "40", "fine"]
    assert from_treebank(tokens, ["The mayor of Orlby was fined."]) == headline


def _long(kind, words, seed):
    rng = Random(seed)
    if kind == "one word":
        return "fire " * words + str(seed)
    lines = [sentence(rng if kind == "rewrite" else Random(n)) for n in range(words // 24)]
    return body(("Four", "Six")[seed % 2], "\n".join(lines))


@pytest.mark.parametrize("kind", ["small edit", "rewrite", "one word"])
def test_time_grows_in_step_with_length(kind):
    def seconds(words, seed):
        old, new, started = _long(kind, words, seed), _long(kind, words, seed + 1), time.process_time()
        assert update(HEADLINE, old, new, generator="copy").outcome in ("stale", "fits")
        return time.process_time() - started

    seconds(100, 0)
    # Ten times the words would take a hundred times as long if any step were quadratic.
    assert seconds(20_000, 4) < 35 * max(seconds(2000, 2), 0.02)
