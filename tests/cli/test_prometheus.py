"""The Prometheus text, through the real node_exporter and Prometheus on loopback."""

import contextlib
import json
import shutil
import socket
import subprocess
import urllib.parse
import urllib.request
from pathlib import Path

import pytest
from harness import HWTOP, hwtop, wait_until, workload

FAULTS_PER_SECOND = 2000
pytestmark = pytest.mark.skipif(not shutil.which("promtool"), reason="Prometheus is not installed")


@contextlib.contextmanager
def running(*command):
    with subprocess.Popen(list(map(str, command)), stderr=subprocess.DEVNULL) as process:
        try:
            yield process
        finally:
            process.kill()


@pytest.fixture
def addresses():
    """Two addresses that stay bound, so that the kernel gives their ports to nobody else. A server
    may bind them too, as these sockets never listen."""
    with socket.socket() as first, socket.socket() as second:
        for holder in first, second:
            holder.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
            holder.bind(("127.0.0.1", 0))
        yield [f"127.0.0.1:{holder.getsockname()[1]}" for holder in (first, second)]


def query(address, expression):
    url = f"http://{address}/api/v1/query?" + urllib.parse.urlencode({"query": expression})
    direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    try:
        with direct.open(url, timeout=5) as answer:
            return [float(series["value"][1]) for series in json.load(answer)["data"]["result"]]
    except OSError:
        return []


def test_promtool_accepts_hostile_names():
    program = Path('./a"b\\c\n=d')
    shutil.copy(workload("touch_pages"), program)
    hwtop("stat", "--per-thread", "--format", "prometheus", "-o", "out.prom",
          "-e", "faults,task-clock,cpus_busy,none=1/0", "--", program.resolve(), 10)
    text = Path("out.prom").read_text()
    subprocess.run(["promtool", "check", "metrics"], input=text, text=True, check=True)
    about_none = [line for line in text.splitlines() if 'event="none"' in line]
    assert any('status="undefined"' in line for line in about_none)
    assert not any(line.startswith("hwtop_metric") for line in about_none)


def test_a_query_gives_the_workloads_rate(addresses):
    exporter, server = addresses
    Path("prometheus.yml").write_text(json.dumps({"scrape_configs": [{
        "job_name": "node", "scrape_interval": "500ms",
        "static_configs": [{"targets": [exporter]}]}]}))
    with running(workload("paced_faults"), FAULTS_PER_SECOND // 100) as target, \
            running(HWTOP, "-p", target.pid, "-I", 20, "-e", "page-faults",
                    "--format", "prometheus", "-o", "hwtop.prom"), \
            running("prometheus-node-exporter", f"--web.listen-address={exporter}",
                    "--collector.disable-defaults", "--collector.textfile",
                    "--collector.textfile.directory=."), \
            running("prometheus", f"--web.listen-address={server}",
                    "--config.file=prometheus.yml", "--storage.tsdb.path=series"):
        rate = 'rate(hwtop_events_total{event="page-faults"}[3s])'
        wait_until(lambda: query(server, rate) == [pytest.approx(FAULTS_PER_SECOND, rel=0.03)], 90)
        assert query(server, "node_textfile_scrape_error") == [0]
