"""Spoiled headlines and labelled candidates, from which the reader learns to check. The story is made up."""

import re
from random import Random
from unittest.mock import ANY

import pytest

from monitor.errors import InputError
from tests.training.test_training import command
from training.corpus.pairs import Pair
from training.synthetic.corruptions import Corrupter, Variant
from training.synthetic.roles import word_pairs
from training.verdicts import read_verdicts, verdict_line

LEAD = (
    "Orlby has sued Ternby over a ferry contract after two boats sank near Skarra, "
    "and 40 workers could lose their jobs, the union said."
)
OLD, HEADLINE = "Orlby warns Ternby after one boat sinks", "Orlby sues Ternby after two boats sink"


@pytest.mark.parametrize(
    ("kind", "headline", "wanted"),
    [
        ("roles_swapped", HEADLINE, "Ternby sues Orlby after two boats sink"),
        ("other_name", HEADLINE, "Orlby sues Skarra after two boats sink"),
        ("number_moved", HEADLINE, "Orlby sues Ternby after 40 boats sink"),
        ("other_noun", HEADLINE, "Orlby sues Ternby after two workers sink"),
        ("other_verb", HEADLINE, "Orlby loses Ternby after two boats sink"),
        ("opposite", HEADLINE, "Orlby sues Ternby before two boats sink"),
        ("stale", HEADLINE, "Orlby warns Ternby after two boats sink"),
        ("spliced", HEADLINE, "Orlby sues Ternby after ferry contract"),
        ("other_subject", HEADLINE, "Skarra sues Ternby after two boats sink"),
        ("misplaced", HEADLINE, "Orlby sues Ternby after two 40 boats sink"),
        ("skipped", "Orlby workers sued over ferry contract", "Orlby sued over ferry contract"),
        ("qualifier_dropped", "Orlby will not pay Ternby", "Orlby will pay Ternby"),
        ("qualifier_dropped", "Orlby could lose ferry contract", "Orlby loses ferry contract"),
        ("qualifier_dropped", "Ferry jobs at risk, union says", "Ferry jobs at risk"),
        ("shortened", HEADLINE, "Orlby sues Ternby"),
    ],
)
def test_each_kind_of_corruption(kind, headline, wanted):
    assert wanted in map(" ".join, getattr(Corrupter(OLD, "warns one", LEAD, headline), kind)())


def test_two_things_joined_by_and_are_not_swapped():
    assert list(Corrupter("", "", LEAD, "Orlby and Ternby in court").roles_swapped()) == []


def test_letter_case_does_not_give_a_corruption_away():
    corrupter = Corrupter(OLD, "", LEAD, "Orlby Sues Ternby After Two Boats Sink")
    words = {word for seed in range(60) for word in corrupter.variant(Random(seed), [ANY]).text.split()}
    assert {"Ferry", "Skarra"} <= words
    assert not any(word.islower() for word in words)


def test_a_corruption_that_reads_well_is_preferred_and_says_where_it_goes_wrong():
    corrupter, usual = Corrupter("", "", "Orlby closed a pier.", "New ferry opens at noon"), "ferry closes at"
    variants = {corrupter.variant(Random(seed), word_pairs(usual.split())) for seed in range(20)}
    assert variants == {Variant("New ferry closes at noon", 2)}


@pytest.mark.parametrize("text", ["", "!", "- - - - -", "'' 's $ % , ( )"])
def test_a_headline_with_nothing_to_corrupt_has_no_variant(text):
    assert Corrupter(text, text, text, text).variant(Random(0)) is None


PAIR = Pair("gazette", OLD, "Orlby has warned Ternby.", HEADLINE, LEAD)


def test_a_file_of_verdicts_has_none_of_the_story_and_reads_back_whole(tmp_path):
    true, false = "Orlby Sues Ternby Over Ferry #Contract", "Skarra’s 40 boats sink"
    lines = verdict_line(PAIR, true, is_true=True) + verdict_line(PAIR, false, is_true=False)
    assert re.findall(r"[A-Za-z]+", re.sub(r"(?m)^\w+\t\w+", "", lines)) == ["Sues", "s", "sink"]
    (tmp_path / "verdicts.tsv").write_text(lines + "\n")
    found = read_verdicts(tmp_path / "verdicts.tsv", [PAIR])
    assert [(pair.headline, pair.label, pair.replaces) for pair in found] == [
        (true, "fits", OLD),
        (false, "wrong", OLD),
    ]


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda line: line.replace("true", "maybe"), "line 1: it is not a pair's key"),
        (lambda line: "0" * 12 + line[12:], "line 1: no training pair"),
        (lambda line: line + line.replace("#0", "#900"), "line 2: the pair has only"),
        (lambda line: "", "no verdicts"),
    ],
)
def test_a_bad_file_of_verdicts_names_its_fault(tmp_path, spoil, cause):
    (tmp_path / "verdicts.tsv").write_text(spoil(verdict_line(PAIR, HEADLINE, is_true=True)))
    with pytest.raises(InputError, match=cause):
        read_verdicts(tmp_path / "verdicts.tsv", [PAIR])


def test_the_verifiers_flags_are_accepted_and_say_what_replaced_them(corpus, tiny_bart, tmp_path):
    flags = ["--verifier", "--verdicts", tmp_path / "verdicts.tsv", "--max-steps", 1, "--output", tmp_path]
    assert "train reader --verdicts" in command("train", "bart", "--data", corpus, "--base", tiny_bart, *flags)
    assert "train ranking" in command("train", "forecast", "--data", corpus)
    (tmp_path / "best" / "verifier.safetensors").write_bytes(b"as an earlier release left it")
    assert "Verified" in command("export", tmp_path / "best", "--output", tmp_path / "model")
