"""English word forms, from lemminflect's dictionary, which is loaded on first use."""

from __future__ import annotations

from functools import lru_cache


@lru_cache(maxsize=50_000)
def lemmas(word: str) -> dict[str, tuple[str, ...]]:
    """The lower-case word's lemmas by part of speech (NOUN, VERB, ADJ, ADV, AUX); none for a name."""
    import lemminflect

    return dict(lemminflect.getAllLemmas(word))


@lru_cache(maxsize=50_000)
def verb_forms(word: str) -> dict[str, str]:
    """The verb's forms by Penn tag (VB, VBZ, VBD, VBN, VBG); none if the word is no verb."""
    import lemminflect

    verbs = lemmas(word).get("VERB")
    if not verbs:
        return {}
    return {tag: lemminflect.getInflection(verbs[0], tag)[0] for tag in ("VB", "VBZ", "VBD", "VBN", "VBG")}


def noun_forms(word: str) -> list[str]:
    """The singular and the plural; none if the word is no noun."""
    import lemminflect

    return [
        lemminflect.getInflection(noun, tag)[0] for noun in lemmas(word).get("NOUN", ())[:1] for tag in ("NN", "NNS")
    ]


@lru_cache(maxsize=50_000)
def variants(word: str) -> tuple[str, ...]:
    """The forms of a lower-case word, itself first."""
    if not word.isalpha() or "AUX" in lemmas(word):
        return (word,)
    return tuple(dict.fromkeys([word, *verb_forms(word).values(), *noun_forms(word)]))
