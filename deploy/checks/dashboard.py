"""Every query of the dashboard, on a real Prometheus that scrapes two real sessions and one that is down."""

import contextlib
import json
import math
import time
from pathlib import Path

from tests.support.agent import until
from tests.support.fleet import SECRET, busy_turn, pod, server, web
from wrapper.scripted.script import call, script

DASHBOARD = json.loads((Path(__file__).parents[1] / "dashboard.json").read_text())
PROMETHEUS = "http://127.0.0.1:9090"
TARGETS = ["127.0.0.2:8080", "127.0.0.3:8080", "127.0.0.4:8080"]
# As Grafana fills them in.
VARIABLES = {"$instance": ".*", "$__rate_interval": "5m", "$__range": "3600s"}
QUIET = {"relaunches", "stalls", "events for stdout", "callbacks", "journal not written", "mod not loaded"}


def query(expression, **variables):
    for name, value in (VARIABLES | {f"${name}": value for name, value in variables.items()}).items():
        expression = expression.replace(name, value)
    answer = web.get(f"{PROMETHEUS}/api/v1/query", params={"query": expression}).json()
    assert answer["status"] == "success" and not answer.get("warnings"), (expression, answer)
    return [(series["metric"], float(series["value"][1])) for series in answer["data"]["result"]]


def scraped_again():
    now = time.time()
    until(lambda: query(f"count(timestamp(up) > {now}) == {len(TARGETS)}"), "a scrape")


def test_every_query_shows_what_happened(own_network, cache, tmp_path, model):
    job = {"job_name": "ccw", "scrape_interval": "1s", "static_configs": [{"targets": TARGETS}]}
    (tmp_path / "prometheus.yml").write_text(json.dumps({"scrape_configs": [job]}))
    command = [cache / "prometheus/bin/prometheus", "--web.listen-address=127.0.0.1:9090"]
    environ = {"DEPLOY_TOKEN": SECRET, "CCW_TRACES": "on"}  # with no collector, so that spans wait
    with contextlib.ExitStack() as running:
        running.enter_context(
            server(command, tmp_path / "prometheus.log", f"{PROMETHEUS}/-/ready", cwd=tmp_path)
        )
        first, second = (
            running.enter_context(contextlib.closing(pod(tmp_path / address[8], model, address, environ)))
            for address in TARGETS[:2]
        )
        scraped_again()
        for _ in range(2):  # a rate needs a series that existed before
            busy_turn(first)
            scraped_again()
        second.ask(script({"error": 400, "text": "No."}))
        second.submit(script(call("Write", file_path=str(second.work / "new.txt"), content="new")))
        second.submit("next", queue=True)
        second.until_session(state="waiting")
        scraped_again()

        stats = {}
        for panel in DASHBOARD["panels"]:
            for target in panel["targets"]:
                series, legend = query(target["expr"]), target.get("legendFormat", "")
                print(panel["title"], legend, series)
                assert series and all(math.isfinite(value) for _, value in series), target
                assert legend in QUIET or any(value > 0 for _, value in series), target
                assert "{{" not in legend or all(legend.strip("{}") in labels for labels, _ in series), target
                stats[panel["title"]] = series[0][1]
        counts = (
            "Agents up",
            "Agents down",
            "Waiting for a person",
            "Queued turns",
            "Failed turns in this range",
        )
        assert [stats[title] for title in counts] == [2, 1, 1, 1, 1]
        spent = first.session()["costUsd"] + second.session()["costUsd"]
        assert math.isclose(stats["Cost in this range"], spent, rel_tol=0.3)  # `increase` extrapolates

        agents = DASHBOARD["templating"]["list"][1]["query"]
        selector, label = agents.removeprefix("label_values(").removesuffix(")").rsplit(", ", 1)
        assert sorted(labels[label] for labels, _ in query(selector)) == TARGETS
        assert query(DASHBOARD["panels"][0]["targets"][0]["expr"], instance=TARGETS[0]) == [({}, 1)]
