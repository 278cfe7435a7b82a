"""Human evaluation: write a blind rating sheet, and read the filled sheets into the papers' tables."""

from __future__ import annotations

import csv
import itertools
import json
from collections.abc import Mapping, Sequence
from pathlib import Path
from random import Random
from typing import Any, Literal

from monitor.errors import InputError
from monitor.generator.paper.treebank import treebank_tokens
from monitor.newsroom.desk.export import spreadsheet_row
from monitor.text.diff import Change
from monitor.text.marking import mark_change
from training.corpus.files import read_lines
from training.corpus.pairs import Pair
from training.evaluation.tables import Table

Scheme = Literal["updates", "hmm"]
ITEMS: dict[Scheme, tuple[str, ...]] = {
    "updates": ("factual", "focus", "minimal edits", "headlinese", "grammatical"),
    "hmm": ("fluency", "accuracy"),
}

_SHOWN_SENTENCES = 12


def write_sheet(
    pairs: Sequence[Pair], systems: Mapping[str, Sequence[str]], scheme: Scheme, sheet: Path, seed: int
) -> Path:
    """Returns the key, which raters must not see. Systems that wrote the same headline share a row."""
    tasks: dict[tuple[int, str], list[str]] = {}
    for system, headlines in systems.items():
        for example, headline in enumerate(headlines):
            # As in the paper, so that letter case and spacing give no system away.
            tasks.setdefault((example, " ".join(treebank_tokens(headline))), []).append(system)
    rng = Random(seed)
    key, key_path = {}, sheet.with_suffix(".key.json")
    rows = [spreadsheet_row(["task", "old headline", "story", "headline", *ITEMS[scheme], "comment"])]
    for number, (example, headline) in enumerate(rng.sample(list(tasks), len(tasks)), start=1):
        pair, task = pairs[example], f"task-{number}"
        group = "Filtered positives" if scheme == "updates" and pair.updated and pair.passed else "Unfiltered"
        key[task] = {"example": example, "systems": tasks[example, headline], "group": group}
        shown = [pair.old_headline, _diff(pair)] if scheme == "updates" else ["", pair.new_body[:2000]]
        rows.append(spreadsheet_row([task, *shown, headline, *[""] * (len(ITEMS[scheme]) + 1)]))
    if sheet.exists():
        raise InputError(f"{sheet} already exists, and may hold ratings; choose another name")
    sheet.parent.mkdir(parents=True, exist_ok=True)
    sheet.write_text("".join(rows), encoding="utf-8-sig", newline="")
    key_path.write_text(json.dumps({"items": ITEMS[scheme], "tasks": key}))
    return key_path


def _diff(pair: Pair) -> str:
    """The story's opening, with ⟦−what was cut⟧ and ⟦+what was added⟧."""
    change = Change(pair.old_body, pair.new_body)
    earlier = {new: old for old, new in change.rewrites if new is not None}
    lines = [
        f"⟦−{change.old[old].text}⟧" for old, new in change.rewrites if new is None and old is not None and old < 3
    ]
    for index, sentence in enumerate(change.new[:_SHOWN_SENTENCES]):
        old = earlier.get(index)
        before, after = mark_change("" if old is None else change.old[old].text, sentence.text)
        cut = "".join(f"⟦−{run.text}⟧ " for run in before if run.changed and run.text)
        marked = "".join(f"⟦+{run.text}⟧" if run.changed else run.text for run in after)
        lines.append(cut + marked if index in earlier else sentence.text)
    return "\n".join(lines)


def read_ratings(key_path: Path, sheets: Sequence[Path]) -> tuple[Any, list[str]]:
    """One row for each system, task and rater, with a column for each item. Each sheet is one rater's."""
    import pandas

    try:
        key = json.loads("".join(read_lines(key_path)))
        items, tasks = key["items"], key["tasks"]
    except (ValueError, KeyError, TypeError):
        raise InputError(f"{key_path} is not the key that `evaluate sheet` wrote beside the sheet") from None
    rows = []
    for rater, path in enumerate(sheets, start=1):
        seen = set()
        for line, cells in _filled_rows(path, ["task", *items]):
            task = cells["task"].lower()
            if task not in tasks or task in seen:
                raise InputError(
                    f"{path}, row {line}: {task[:40]!r} is {'repeated' if task in seen else 'not in the key'}"
                )
            seen.add(task)
            ratings = {item: _rating(cells[item], f"{path}, row {line}, {item}") for item in items}
            shared = {"task": task, "rater": rater, "example": tasks[task]["example"], "group": tasks[task]["group"]}
            rows += [shared | ratings | {"system": system} for system in tasks[task]["systems"]]
    frame = pandas.DataFrame(rows, columns=["task", "rater", "example", "group", "system", *items])
    if frame[items].isna().all(axis=None):
        raise InputError("the sheets have no ratings in them")
    return frame.astype(dict.fromkeys(items, float)), items


def _filled_rows(path: Path, columns: list[str]) -> list[tuple[int, dict[str, str]]]:
    lines = list(read_lines(path))
    for delimiter in ",;\t":
        try:
            rows = list(csv.reader(lines, delimiter=delimiter, skipinitialspace=True))
        except csv.Error:
            continue
        for start, row in enumerate(rows[:30]):
            names = [" ".join(name.lower().replace("_", " ").split()) for name in row]
            if set(columns) <= set(names):
                return [
                    (number, dict.fromkeys(columns, "") | dict(zip(names, map(str.strip, cells), strict=False)))
                    for number, cells in enumerate(rows[start + 1 :], start=start + 2)
                    if any(map(str.strip, cells))
                ]
    raise InputError(f"{path} has no row with the columns {', '.join(columns)}; save the sheet as CSV")


def _rating(text: str, place: str) -> int | None:
    whole, _, fraction = text.replace(",", ".").partition(".")
    if text and (whole not in tuple("12345") or fraction.strip("0")):
        raise InputError(f"{place}: a rating is a whole number from 1 to 5, not {text[:20]!r}")
    return int(whole) if text else None


def rating_tables(frame: Any, items: list[str]) -> list[Table]:
    """Tables 4 and A.8 for each group of examples, then agreement as in tables C.9 and C.10."""
    tables = []
    for group, part in frame.groupby("group"):
        rows = [
            [system, *(f"{of[item].mean():.2f} ({100 * (of[item].dropna() < 4).mean():.1f}%)" for item in items)]
            for system, of in part.groupby("system")
        ]
        notes = ["Mean rating, and the share of ratings below 4.", *(_significance(part, item) for item in items)]
        tables.append(Table(f"{group}: {part['example'].nunique()} examples", ["", *items], rows, notes))
    return [*tables, *[_agreement(frame, items)] * (frame["rater"].nunique() > 1)]


def _significance(part: Any, item: str) -> str:
    """An ANOVA over system, example and rater; where the system matters, Tukey's HSD says between which."""
    from statsmodels.formula.api import ols
    from statsmodels.stats.anova import anova_lm
    from statsmodels.stats.multicomp import pairwise_tukeyhsd

    rated = part.rename(columns={item: "rating"}).dropna(subset="rating")
    factors = [name for name in ("system", "example", "rater") if rated[name].nunique() > 1]
    if "system" not in factors or rated["rating"].nunique() < 2:
        return f"{item}: nothing to compare."
    fitted = ols("rating ~ " + " + ".join(f"C({name})" for name in factors), rated).fit()
    if fitted.df_resid < 1:
        return f"{item}: too few ratings to compare."
    p = anova_lm(fitted, typ=2).loc["C(system)", "PR(>F)"]
    if not p < 0.05:
        return f"{item}: ANOVA p = {p:.2g}."
    tukey = pairwise_tukeyhsd(rated["rating"], rated["system"])
    found = zip(itertools.combinations(tukey.groupsunique, 2), tukey.meandiffs, tukey.reject, strict=True)
    leads = [f"{b} > {a}" if difference > 0 else f"{a} > {b}" for (a, b), difference, is_real in found if is_real]
    return f"{item}: ANOVA p = {p:.2g}; Tukey's HSD: {'; '.join(leads) or 'no pair differs'}."


def _agreement(frame: Any, items: list[str]) -> Table:
    from scipy.stats import kendalltau

    rows = []
    for item in items:
        by_rater = frame.drop_duplicates(["task", "rater"]).pivot(index="task", columns="rater", values=item)
        for a, b in itertools.combinations(by_rater.columns, 2):
            if len(both := by_rater[[a, b]].dropna()) > 1:
                same, binned = (both[a] == both[b]).mean(), ((both[a] >= 4) == (both[b] >= 4)).mean()
                rows.append(
                    [item, f"{a} & {b}", 100 * same, 100 * binned, f"{kendalltau(both[a], both[b]).statistic:.3f}"]
                )
    return Table("Agreement", ["Item", "Sheets", "Same rating, %", "Same side of 4, %", "Kendall's tau"], rows)
