import json
import subprocess
import sys
from pathlib import Path

import jsonschema
import pytest

import monitor
from monitor.errors import SettingsError
from monitor.infra.database import DATABASE, Database
from monitor.settings import Settings, load_settings
from scripts.write_schemas import FOLDER, schemas
from tests.support.processes import json_lines, parsed, run
from tests.support.stories import HEADLINE, body, decide, mill


def test_verdicts_from_both_runtimes_are_one_table(tmp_path):
    for path in (tmp_path / DATABASE, Settings(data_dir=tmp_path).worker_database_path("desk")):
        with Database(path):
            pass
    assert run("feedback", "--as", "csv", data_dir=tmp_path).stdout.count("proposal_id") == 1


def test_replay_reports_each_bad_line_and_finishes_the_rest(tmp_path):
    path = tmp_path / "day.jsonl"
    bad = [{"body": "No id."}, mill(5, body=7), mill(6, body="word " * 70_000)]
    path.write_text(json_lines([mill(1)]) + "{oops\n" + json_lines([*bad, mill(2, "Six")]))
    result = run("replay", path, "--all", "--generator", "substitution")
    assert result.returncode == 1
    assert [d["outcome"] for d in parsed(result.stdout)] == ["first_seen", *["rejected"] * 4, "stale"]
    for line, cause in enumerate(
        ("not JSON", "article_id is missing", "body must be text", "body is too long"), start=2
    ):
        assert f"{path}, line {line}: {cause}" in result.stderr


@pytest.mark.slow
def test_the_demo_shows_each_kind_of_alert_and_leaves_a_restyled_lead_alone():
    result = run("demo", "--once", "--json", detector="auto")
    opened = {p["article_id"]: p for p in parsed(result.stdout) if p["status"] == "open"}
    assert "made up" in result.stderr
    assert [opened[name]["kind"] for name in ("tram-vote", "cliff-fall", "harbour-gale")] == [
        "wrong",
        "wrong",
        "behind",
    ]
    assert (opened["tram-vote"]["generator"], "reject" in opened["tram-vote"]["proposed_headline"]) == ("bart", True)
    assert opened["cliff-fall"]["evidence"][0]["new"].startswith("UPDATE")
    assert "library-hours" not in opened


def test_the_python_api():
    decision = monitor.check({"headline": HEADLINE, "body": body()}, {"body": body("Six"), "status": "draft"})
    assert decision.proposal.proposed_headline == "Six injured in fire at Orlby flour mill"
    with pytest.raises(monitor.InputError, match="new: body is missing"):
        monitor.check({"headline": HEADLINE, "body": body()}, {})


def test_help_and_a_word_level_detector_load_no_model():
    code = (
        "import sys, monitor.cli; assert not {'numpy', 'pydantic'} & set(sys.modules);"
        "from monitor.runtime.kafka.worker import *; build_detector(Settings());"
        "assert not {'onnxruntime', 'torch', 'tokenizers'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", code], check=True)


def test_flags_beat_variables_which_beat_the_file(tmp_path, monkeypatch):
    (path := tmp_path / "settings.toml").write_text("port = 1\npartitions = 2\nbeams = 3")
    monkeypatch.setenv("HEADLINE_MONITOR_PORT", "10")
    monkeypatch.setenv("HEADLINE_MONITOR_PARTITIONS", "20")
    settings = load_settings(path, port=100)
    assert (settings.port, settings.partitions, settings.beams) == (100, 20, 3)
    path.write_text("prot = 1")
    with pytest.raises(SettingsError, match="prot in .*: there is no such setting"):
        load_settings(path)


def test_every_setting_is_documented():
    text = (Path(__file__).parents[2] / "docs" / "settings.md").read_text()
    assert [name for name in Settings.model_fields if f"`{name}`" not in text] == []


def test_the_published_schemas_are_current_and_hold_for_real_messages():
    assert {path.name: json.loads(path.read_text()) for path in FOLDER.glob("*.json")} == schemas(), (
        "run `make schemas`"
    )
    for decision in decide(mill(1), mill(2, "Six"), mill(3), {}):
        jsonschema.validate(json.loads(decision.encode()), schemas()["decision.json"])
    jsonschema.validate(mill(1), schemas()["revision.json"])
