import re
import subprocess

import pytest
import yaml

from tests.support.paths import PROJECT
from wrapper import __version__
from wrapper.scripted.scratch import bundled_binary

ROOT = PROJECT


def test_chart_image_and_package_share_one_version():
    chart = yaml.safe_load((ROOT / "deploy/chart/Chart.yaml").read_text())
    assert chart["version"] == chart["appVersion"] == __version__
    job = yaml.safe_load((ROOT / "deploy/job.yaml").read_text())
    assert job["spec"]["template"]["spec"]["containers"][0]["image"] == f"ccw:{__version__}"
    build = subprocess.check_output(["make", "-nf", "deploy/targets.mk", "image"], cwd=ROOT, text=True)
    assert f":{__version__} --label org.opencontainers.image.version={__version__} " in build


@pytest.mark.claude
def test_the_image_pins_the_claude_that_the_tests_run(tmp_path):
    pinned = re.search(r"^ARG CLAUDE_CODE_VERSION=(.*)", (ROOT / "Dockerfile").read_text(), re.MULTILINE)[1]
    tested = subprocess.check_output([bundled_binary(), "--version"], env={"HOME": tmp_path}, text=True)
    assert tested.split()[0] == pinned
