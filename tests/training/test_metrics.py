import csv
import json
import math

import numpy as np
import pytest
import sacrebleu
from rouge_score.rouge_scorer import RougeScorer

from monitor.errors import InputError
from training.corpus.pairs import Pair
from training.evaluation import metrics
from training.papers.ratings import ITEMS, rating_tables, read_ratings, write_sheet

OLD, GUESS, GOLD = "man held over theft of van", "man admits theft of van in town", "man admits theft of red van"


def test_rouge_l_agrees_with_googles():
    expected = RougeScorer(["rougeL"]).score(GOLD, GUESS)["rougeL"].fmeasure
    assert metrics.rouge_l(GUESS.split(), GOLD.split()) == pytest.approx(expected)


def test_bleu_agrees_with_sacrebleu():
    sentence = sacrebleu.sentence_bleu(GUESS, [GOLD], smooth_method="add-k", smooth_value=1).score
    assert 100 * metrics.bleu(GUESS.split(), GOLD.split()) == pytest.approx(sentence)
    corpus = sacrebleu.corpus_bleu([GUESS, OLD], [[GOLD, GOLD]]).score
    assert 100 * metrics.corpus_bleu([GUESS.split(), OLD.split()], [GOLD.split()] * 2) == pytest.approx(corpus)


def test_meteor_worked_example():
    # 3 matches (one by stem) in 2 chunks, from 3 words against 4: P = 1, R = 3/4.
    mean = 0.75 / (0.9 + 0.1 * 0.75)
    assert metrics.meteor("man admitted theft".split(), "man admits van theft".split()) == pytest.approx(
        mean * (1 - 0.5 * (2 / 3) ** 3)
    )


def test_gleu_worked_example():
    # The guess keeps "x", which the editor removed. Matches less such n-grams: 5 − 1 of 6, 4 − 1 of 5, 3 − 1 of 4, 2 − 1 of 3.
    old, gold = "a b c d e x".split(), "a b c d e y".split()
    assert metrics.gleu(old, old, gold) == pytest.approx(math.prod((4 / 6, 3 / 5, 2 / 4, 1 / 3)) ** 0.25)
    assert metrics.gleu(old, gold, gold) == 1


def test_sari_worked_example():
    # Unigrams: add 0, keep 1, delete 1. Bigrams: add 0, nothing to keep, delete 1. Longer ones: nothing to do.
    assert metrics.sari(["a", "b"], ["a", "c"], ["a", "d"]) == pytest.approx(10 / 12)
    assert metrics.sari(OLD.split(), GOLD.split(), GOLD.split()) == 1


def test_the_bootstrap_tells_a_lead_from_noise():
    noise = np.random.default_rng(1).normal(size=200)
    noise -= noise.mean()
    assert metrics.paired_bootstrap(noise + 0.3, np.zeros(200)) < 0.001
    # One standard error ahead: the normal tail is 0.16.
    assert metrics.paired_bootstrap(noise + noise.std() / 200**0.5, np.zeros(200)) == pytest.approx(0.16, abs=0.02)


def test_a_sheet_is_blind_and_reads_back_into_the_papers_tables(tmp_path):
    """The ratings here are made up."""
    pairs = [
        Pair("", f"={n} sink", f"{n} boats sank.", f"{n + 20} sink", f"{n + 20} boats sank.", True) for n in range(12)
    ]
    systems = {"Copier": [p.old_headline for p in pairs], "Editor": [p.new_headline for p in pairs]}
    key = write_sheet(pairs, systems | {"Twin": systems["Editor"]}, "updates", tmp_path / "sheet.csv", 0)
    text = (tmp_path / "sheet.csv").read_text("utf-8-sig")
    header, *rows = csv.reader(text.splitlines(keepends=True))
    tasks = json.loads(key.read_text())["tasks"]
    assert len(rows) == 24 and "Copier" not in text and "⟦+" in rows[0][2] and rows[0][1].startswith("'=")
    assert [task["example"] for task in tasks.values()][:12] != list(range(12))

    sheets = [tmp_path / "one.csv", tmp_path / "two.csv"]
    for rater, (path, delimiter, encoding) in enumerate(zip(sheets, ",;", ("utf-8", "utf-16"), strict=True)):
        with path.open("w", encoding=encoding, newline="") as file:
            writer = csv.writer(file, delimiter=delimiter)
            writer.writerow(map(str.upper, header))
            for row in rows:
                task = tasks[row[0]]
                factual = (2 if task["systems"] == ["Copier"] else 5) - rater * (task["example"] % 2)
                writer.writerow([*row[:4], factual, *[5] * (len(ITEMS["updates"]) - 1)])
    means, agreement = rating_tables(*read_ratings(key, sheets))
    assert [row[:2] for row in means.rows] == [
        ["Copier", "1.75 (100.0%)"],
        ["Editor", "4.75 (0.0%)"],
        ["Twin", "4.75 (0.0%)"],
    ]
    assert means.notes[1].endswith("Tukey's HSD: Editor > Copier; Twin > Copier.")
    assert agreement.rows[0][:4] == ["factual", "1 & 2", 50, 100]

    sheets[0].write_text(sheets[0].read_text().replace(",5,5,5,5", ",6,5,5,5", 1))
    with pytest.raises(InputError, match="row 2, .*from 1 to 5"):
        read_ratings(key, sheets)
