"""Corrupted headlines, and the verifier that learns from them. The stories are made up."""

import re
from dataclasses import replace
from random import Random
from unittest.mock import ANY

import pytest

from export.checkpoint import Checkpoint
from monitor.errors import InputError
from monitor.generator.bart import load_bart
from monitor.generator.representations import InputFormat
from tests.research.test_training import command
from training.corruptions import Corrupter, Variant
from training.examples import Example, with_variants
from training.pairs import Pair, read_split
from training.roles import word_pairs
from training.verdicts import read_verdicts, verdict_line

READS = InputFormat("lead-changes-2")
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


def test_the_papers_inputs_have_no_verifier():
    with pytest.raises(InputError, match="lead-changes"):
        with_variants([], InputFormat("h1+b2"), 0)


@pytest.mark.parametrize(("false_from", "token"), [(0, "by"), (1, "Ġsinks"), (2, "</s>")])
def test_a_variant_is_false_from_the_last_token_of_its_wrong_word(tiny_bart, false_from, token):
    from transformers import AutoTokenizer

    from training.encoding import encode

    tokenizer = AutoTokenizer.from_pretrained(tiny_bart)
    (encoded,) = encode([Example(" a", " b", variants=(Variant(" Ternby sinks", false_from),))], tokenizer, 8)
    (judged,) = encoded.variants
    assert tokenizer.convert_ids_to_tokens(judged.tokens[judged.false_from]) == token


def test_a_verifier_is_learned_exported_and_trained_further(tiny_bart, tmp_path):
    from training.bart import Recipe, train_bart

    true, false = " the ship sails", " the ship never sinks"
    examples = [Example(" a ship", true, variants=(Variant(false, 2),))] * 4
    recipe = Recipe(str(tiny_bart), None, READS, batch_size=4, epochs=200, learning_rate=0.003, verifier=True)

    def doubts(name, recipe):
        train_bart(recipe, examples, examples, tmp_path / name)
        model = load_bart(tmp_path / name / "best", tmp_path, "cpu", 1, "float32")
        source = model.encode([model.tokenizer.encode(text).ids for text in ("another, longer story", " a ship")])
        return model.doubts(source, 1, [model.tokenizer.encode(text).ids[1:-1] for text in (true, false)])

    first = doubts("first", recipe)
    assert first[0] < -2 < 2 < first[1]
    further = replace(recipe, start_from=str(tmp_path / "first" / "best"), epochs=1, learning_rate=0)
    assert doubts("further", further) == pytest.approx(first, abs=0.01)
    assert doubts("without", replace(further, verifier=False)) == [None, None]
    with pytest.raises(InputError, match="another rank"):
        doubts("wider", replace(further, rank=32))
    with pytest.raises(InputError, match="not an adapter"):
        doubts("whole", replace(further, start_from=str(tiny_bart)))


PAIR = Pair("gazette", OLD, "Orlby has warned Ternby.", HEADLINE, LEAD)


def test_a_file_of_verdicts_has_none_of_the_story_and_reads_back_whole(tmp_path):
    true, false = "Orlby Sues Ternby Over Ferry #Contract", "Skarra’s 40 boats sink"
    lines = verdict_line(PAIR, true, is_true=True) + verdict_line(PAIR, false, is_true=False)
    assert re.findall(r"[A-Za-z]+", re.sub(r"(?m)^\w+\t\w+", "", lines)) == ["Sues", "s", "sink"]
    (tmp_path / "verdicts.tsv").write_text(lines + "\n")
    (example,) = read_verdicts(tmp_path / "verdicts.tsv", [PAIR], READS)
    assert example.variants == (Variant(f" {true}", None), Variant(" Skarra's 40 boats sink", 4))
    assert (example.target, OLD in example.prompt) == ("", True)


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
        read_verdicts(tmp_path / "verdicts.tsv", [PAIR], READS)


def test_the_command_learns_verdicts_even_in_a_batch_with_nothing_to_write(corpus, tiny_bart, tmp_path):
    pair = read_split(corpus, "train")[0]
    (tmp_path / "verdicts.tsv").write_text(verdict_line(pair, pair.old_headline, is_true=False))
    flags = ["--verdicts", tmp_path / "verdicts.tsv", "--batch-size", 1, "--output", tmp_path]
    assert "5 training" in command("train", "bart", "--data", corpus, "--base", tiny_bart, *flags)
    layer = Checkpoint.at(str(tmp_path / "best")).verifier()
    assert 0 < abs(layer["weight"]).max() < 1
