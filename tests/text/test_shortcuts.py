"""The quick ways through the text code give what the long ways give."""

import sys

from bs4.dammit import UnicodeDammit
from hypothesis import given
from hypothesis import strategies as st

from monitor.intake.validate import field_name
from monitor.text.caching import memoize
from monitor.text.encoding import decode
from monitor.text.normalise import _INVISIBLE
from monitor.text.sentences import Sentence, split_sentences


@given(st.text(st.characters(codec="utf-8", exclude_characters="\x00\ufeff"), min_size=1))
def test_valid_utf_8_is_read_as_that_whatever_is_declared(text):
    assert decode(text.encode(), "cp1252") == UnicodeDammit(text.encode(), user_encodings=["utf-8"]).unicode_markup


def test_a_printable_line_has_nothing_invisible_to_remove():
    assert not _INVISIBLE.search("".join(filter(str.isprintable, map(chr, range(sys.maxunicode)))))


def test_each_sentence_works_out_its_own_tokens_once():
    first, second = Sentence("Two hurt"), Sentence("Six hurt")
    assert first.tokens is first.tokens
    assert (first.tokens, second.tokens) == (["two", "hurt"], ["six", "hurt"])


def test_a_field_name_that_is_too_long_to_remember_is_still_read():
    assert field_name("Article ID") == field_name("Article" + " " * 500 + "ID") == "article_id"


def test_a_full_memo_starts_again():
    asked = []
    upper = memoize(size=2)(lambda word: asked.append(word) or word.upper())
    assert "".join(map(upper, "ababca")) == "ABABCA"
    assert asked == list("abca")


def test_changing_a_list_of_sentences_does_not_change_the_next_one():
    split_sentences("Two were hurt. The mill is shut.").pop()
    assert len(split_sentences("Two were hurt. The mill is shut.")) == 2
