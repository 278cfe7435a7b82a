"""Files of labelled candidates. The story is made up."""

import re

import pytest

from monitor.errors import InputError
from tests.training.test_training import command
from training.corpus.labelled import LabelledPair
from training.corpus.pairs import Pair
from training.verdicts import label_line, read_verdicts, verdict_line

LEAD = (
    "Orlby has sued Ternby over a ferry contract after two boats sank near Skarra, "
    "and 40 workers could lose their jobs, the union said."
)
OLD, HEADLINE = "Orlby warns Ternby after one boat sinks", "Orlby sues Ternby after two boats sink"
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


def test_a_true_candidate_for_a_labelled_pair_can_be_good_or_weak(tmp_path):
    pair = LabelledPair(headline=OLD, new_body=LEAD, label="wrong")
    lines = (verdict_line(pair, HEADLINE, is_true=True, is_good=is_good) for is_good in (True, False, None))
    (tmp_path / "verdicts.tsv").write_text("".join(lines))
    found = [(p.label, p.may_be_behind) for p in read_verdicts(tmp_path / "verdicts.tsv", [pair])]
    assert found == [("fits", False), ("behind", False), ("fits", True)]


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


@pytest.mark.parametrize(
    "fields",
    [
        {"label": "fits"},
        {"label": "behind", "mended": HEADLINE},
        {"label": "wrong", "stale_words": ("warns",)},
        {"label": "wrong", "mended": HEADLINE, "stale_words": ("warns", "one boat sinks")},
    ],
)
def test_a_pairs_own_label_reads_back_whole_without_quoting_the_story(tmp_path, fields):
    pair = LabelledPair(headline=OLD, old_body=PAIR.old_body, new_body=LEAD, **fields)
    (tmp_path / "labels.tsv").write_text(line := label_line(pair))
    assert "Orlby" not in line and "warns" not in line
    assert read_verdicts(tmp_path / "labels.tsv", [PAIR]) == [pair]
