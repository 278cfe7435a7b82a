"""The 1,040 features of table A.1 in Panthaplackel, Benton and Dredze, "Updated Headline Generation" (2022)."""

from __future__ import annotations

from collections.abc import Sequence

from monitor.detector.paper.topics import Topics, cosine
from monitor.text.diff import Change, diff_tokens
from monitor.text.sentences import Sentence

WIRES = 5
_LEADS = (1, 3, 5)
_TOPIC_TEXTS = ("headline", "old", "new", "removed", "inserted")


def paper_features(
    headline: Sentence, change: Change, source: str | None, topics: Topics, wires: Sequence[str]
) -> dict[str, float]:
    old, new = _tokens(change.old), _tokens(change.new)
    features: dict[str, float] = {}
    title = set(headline.tokens)
    views = {"body": (old, new, change.edits)}
    for n in _LEADS:
        before, after = _tokens(change.old[:n]), _tokens(change.new[:n])
        views[f"lead{n}"] = (before, after, diff_tokens(before, after))
        features[f"changed.lead{n}"] = before != after
    for name, (before, after, edits) in views.items():
        removed = {token for edit in edits if edit.action != "keep" for token in edit.old}
        added = {token for edit in edits if edit.action != "keep" for token in edit.new}
        features[f"headline_removed.{name}"] = _share(len(title & removed), len(title))
        features[f"headline_edited.{name}"] = _share(len(title & (removed | added)), len(title))
        features[f"unique_removed.{name}"] = _share(len(removed), len(set(before)))
        features[f"unique_added.{name}"] = _share(len(added), len(set(after)))

    sizes = _sizes(change.old, old, change.old_body), _sizes(change.new, new, change.new_body)
    features |= {f"ratio.{name}": (sizes[0][name] + 1) / (sizes[1][name] + 1) for name in sizes[0]}

    changes = [edit for edit in change.edits if edit.action != "keep"]
    edited = {
        "insert": [token for edit in changes if edit.action == "insert" for token in edit.new],
        "delete": [token for edit in changes if edit.action == "delete" for token in edit.old],
        "replace_old": [token for edit in changes if edit.action == "replace" for token in edit.old],
        "replace_new": [token for edit in changes if edit.action == "replace" for token in edit.new],
    }
    total = sum(map(len, edited.values()))
    features |= {f"edited.{name}": _share(len(tokens), total) for name, tokens in edited.items()}

    texts = (
        headline.tokens,
        old,
        new,
        edited["delete"] + edited["replace_old"],
        edited["insert"] + edited["replace_new"],
    )
    vectors = [topics.tfidf(text) for text in texts]
    weights = topics.weights(vectors)
    to_old, to_new = cosine(vectors[0], vectors[1]), cosine(vectors[0], vectors[2])
    features |= {
        "cosine.bodies": cosine(vectors[1], vectors[2]),
        "cosine.headline_old": to_old,
        "cosine.headline_new": to_new,
        "cosine.headline_shift": abs(to_old - to_new),
        "cosine.topics": cosine(weights[1], weights[2]),
    }
    features |= {f"wire.{index}": source in wires[index : index + 1] for index in range(WIRES)}
    for name, row in zip(_TOPIC_TEXTS, weights.tolist(), strict=True):
        features |= {f"topic.{name}.{index}": weight for index, weight in enumerate(row)}
    return features


def _tokens(sentences: Sequence[Sentence]) -> list[str]:
    return [token for sentence in sentences for token in sentence.tokens]


def _sizes(sentences: Sequence[Sentence], tokens: list[str], text: str) -> dict[str, int]:
    return {
        "tokens": len(tokens),
        "types": len(set(tokens)),
        "sentences": len(sentences),
        "capitals": sum(map(str.isupper, text)),
        "punctuation": sum(not token[-1].isalnum() for token in tokens),
        "characters": len(text),
        "numbers": sum(token[0].isdigit() for token in tokens),
    }


def _share(part: int, whole: int) -> float:
    return part / whole if whole else 0.0
