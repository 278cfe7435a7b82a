"""The compose file's own commands, outside containers, scraped by a real Prometheus."""

import json
import shutil
import subprocess
from pathlib import Path

import httpx
import pytest
import yaml

from scripts.local_kafka import free_port
from tests.support.processes import eventually, succeed, unavailable
from tests.support.servers import rss
from tests.support.stories import mill

ROOT = Path(__file__).parents[3]
PROMETHEUS = ROOT / "deploy" / "prometheus"
SERVICES = yaml.safe_load((ROOT / "docker-compose.yml").read_text())["services"]


@pytest.fixture(autouse=True)
def _needs_prometheus():
    if not shutil.which("promtool") or not shutil.which("prometheus"):
        unavailable("Prometheus is not installed")


def test_the_configuration_is_valid_and_each_alert_fires_only_when_it_should():
    subprocess.run(["promtool", "check", "config", "prometheus.yml"], cwd=PROMETHEUS, check=True)
    subprocess.run(["promtool", "test", "rules", "alerts.test.yml"], cwd=PROMETHEUS, check=True)


def test_the_compose_commands_run_and_every_dashboard_query_has_data(on_kafka, start, site, tmp_path):
    site.pages |= {"/feed": rss(), "/hook": (200, {}, "")}
    given = on_kafka | {
        "token": "sesame",
        "feeds": f"{site.url}/feed",
        "notify": f"{site.url}/hook",
        "generator": "auto",
        "max_headline_length": 40,  # so that the guard has a candidate to refuse
    }
    succeed(*SERVICES["topics"]["command"], **given)
    roles = ("detector", "generator", "notifier", "ingest", "desk")
    workers = {role: start(*SERVICES[role]["command"], **given) for role in roles}
    for role, worker in workers.items():
        _, _, flag, code = SERVICES[role]["healthcheck"]["test"]
        subprocess.run(["python3", flag, code.replace("http://127.0.0.1:8470", worker.ready().url)], check=True)

    targets = [worker.url.removeprefix("http://") for worker in workers.values()]
    scrape = {"job_name": "monitor", "scrape_interval": "1s", "static_configs": [{"targets": targets}]}
    (config := tmp_path / "prometheus.yml").write_text(yaml.dump({"scrape_configs": [scrape]}))
    address = f"127.0.0.1:{free_port()}"
    flags = [f"--config.file={config}", f"--storage.tsdb.path={tmp_path / 'tsdb'}", f"--web.listen-address={address}"]
    dashboard = json.loads((ROOT / "deploy" / "grafana" / "dashboards" / "headline-monitor.json").read_text())
    waiting = {
        target["expr"].replace("$__rate_interval", "1m") for panel in dashboard["panels"] for target in panel["targets"]
    }
    names, token = map(str, range(1000)), {"Authorization": "Bearer sesame"}

    def all_have_data():
        name = next(names)
        workers["ingest"].post(
            "/v1/revisions", [mill(1, article_id=name), mill(2, "Six", article_id=name)], headers=token
        )
        eventually(lambda: len(site.seen("/hook")) > int(name))
        for query in list(waiting):
            found = httpx.get(f"http://{address}/api/v1/query", params={"query": query}).json()["data"]["result"]
            if any(series["value"][1] != "NaN" for series in found):
                waiting.remove(query)
        print(waiting)
        return not waiting

    with subprocess.Popen(["prometheus", *flags], stderr=subprocess.PIPE, text=True) as prometheus:
        try:
            assert any("ready to receive" in line for line in prometheus.stderr)
            eventually(all_have_data)
        finally:
            prometheus.kill()
    assert workers["desk"].get("/v1/proposals", headers=token).json()[0]["generator"] == "bart"
