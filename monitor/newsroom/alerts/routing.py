"""Say from a channel's settings which messages it takes."""

from __future__ import annotations

from monitor.messages import Proposal
from monitor.newsroom.alerts.channels import format_of
from monitor.settings import Channel, passes_filter


def takes_alert(channel: Channel, proposal: Proposal, *, only_urgent: bool) -> bool:
    """For an open proposal. With `only_urgent`, one that can wait is kept from channels that interrupt a person."""
    if only_urgent and proposal.urgency == "later" and _interrupts(channel):
        return False
    if proposal.writing and _is_webhook(channel):  # a program expects a whole proposal, not the evidence alone
        return False
    return _passes_filters(channel, proposal)


def takes_fixes(channel: Channel) -> bool:
    """Whether the channel is told when a stale title has been fixed."""
    return channel.fixes and not channel.digest


def takes_outages(channel: Channel) -> bool:
    """Whether the channel is told when a source goes down or comes back."""
    return not _is_webhook(channel) if channel.notices is None else channel.notices


def _is_webhook(channel: Channel) -> bool:
    return format_of(channel) == "json"


def _interrupts(channel: Channel) -> bool:
    """Whether each alert reaches a person at once. A channel that lists its `kinds` has asked for all of those."""
    return not (channel.kinds or channel.digest or _is_webhook(channel))


def _passes_filters(channel: Channel, proposal: Proposal) -> bool:
    """An untitled story has no score and no kind, so it passes any `min_score` and fails any list of `kinds`."""
    return (
        passes_filter(proposal.source, channel.sources)
        and passes_filter(proposal.section, channel.sections)
        and passes_filter(proposal.author, channel.authors)
        and passes_filter(proposal.kind, channel.kinds)
        and (proposal.score is None or proposal.score >= channel.min_score)
    )
