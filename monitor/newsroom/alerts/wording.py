"""What an alert says. It is plain text, and nothing that came from an article can act as anything else."""

from __future__ import annotations

import re
from typing import NamedTuple
from urllib.parse import quote

from monitor.messages import Proposal, title_label
from monitor.text.marking import Run, mark_change

_LONGEST_SENTENCE = 400
# Chat services have no common escape, so what they would act on becomes a character that only looks like it.
_LOOKALIKES = str.maketrans("<>*_~`|[]\\", "‹›∗‗∼ˋ∣［］∖")
_JOINER = "\u2060"
_LIVE = re.compile(r"@(?=\S)|:(?=//)|(?<=\bwww)\.|&(?=#?\w+;)|:(?=[a-z_+-]+:)", re.IGNORECASE)


class Alert(NamedTuple):
    """The text that a channel is sent."""

    title: str
    body: str


def compose(proposal: Proposal, desk_url: str | None, *, for_chat: bool = True) -> Alert:
    def safe(text: str) -> str:
        text = " ".join(text.split())
        return _LIVE.sub(rf"\g<0>{_JOINER}", text.translate(_LOOKALIKES)) if for_chat else text

    current, proposed = proposal.current_headline, proposal.proposed_headline
    label = title_label(proposal.title)
    lines = [f"{label[0].upper()}{label[1:]}: {current}"] if current else []
    if proposed:
        lines.append(f"Proposed: {_marked(mark_change(current, proposed)[1]) if current else proposed}")
        lines += ["This is more than a small edit: check every word against the story."] * (proposal.edit == "rewrite")
    else:
        lines.append("Proposed: nothing that the story safely supports")
    lines += ["", f"Why{f' it is {proposal.kind}' * bool(proposal.kind)}: {_cut(proposal.finding)}"]
    for evidence in proposal.evidence[:1]:
        sides = zip(("Story was", "Story is"), mark_change(evidence.old, evidence.new), strict=True)
        lines += [f"{name}: {_cut(_marked(runs))}" for name, runs in sides if any(run.text for run in runs)]
    links = {"Story": story_link(proposal.url), "Desk": desk_link(desk_url, proposal)}
    body = [*map(safe, lines), "", *(f"{name}: {link}" for name, link in links.items() if link)]
    title = f"Stale {label}: {current}" if current else f"No headline: {proposed or proposal.article_id}"
    return Alert(safe(_cut(title, 150)), "\n".join(body).strip())


def story_link(url: str | None) -> str | None:
    """Only a web address, with every character that could end a link or start a mention encoded."""
    return quote(url, "%/:=&?#+,;") if url and re.match(r"https?://[^/@\\]+(?:/|$)", url, re.IGNORECASE) else None


def desk_link(desk_url: str | None, proposal: Proposal) -> str | None:
    return f"{desk_url.rstrip('/')}/#story={quote(proposal.article_id, '')}" if desk_url else None


def _marked(runs: list[Run]) -> str:
    return "".join(f"⟦{run.text}⟧" if run.changed and len(runs) > 1 else run.text for run in runs)


def _cut(text: str, length: int = _LONGEST_SENTENCE) -> str:
    return text if len(text) <= length else text[: length - 1] + "…"
