"""Muting made-up stories."""

import json

import pytest

from monitor.messages import Mute
from monitor.newsroom.desk.board import Board
from monitor.newsroom.desk.queue import Filters, Queue
from monitor.newsroom.desk.verdicts import Verdicts
from monitor.newsroom.reports import Reports
from tests.support.stories import decide, mill


@pytest.mark.parametrize(("name", "is_muted"), [("Éire", True), ("éire", True), ("Eire", True), ("Sport", False)])
def test_the_desk_and_the_alerts_agree_on_a_muted_section(database, name, is_muted):
    desk = Verdicts(Board(database), Reports(database), lambda _: [], {})
    proposal = decide(mill(1, section="Éire"), mill(2, "Six", section="Éire"))[1].proposal
    desk.board.record(proposal)
    desk.mute(Mute(scope="section", name=name))
    shown = json.loads(Queue(desk).look(Filters(), 0, []))
    assert (desk.reports.is_muted(proposal), shown["muted"], len(shown["cards"])) == (is_muted, is_muted, not is_muted)
