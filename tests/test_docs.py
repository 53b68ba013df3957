"""Runs the guides as a reader would: in an empty folder, each named file saved and each `sh` block typed."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

CHECKOUT = Path(__file__).parents[1]
PAGES = sorted([CHECKOUT / "README.md", *CHECKOUT.glob("docs/*.md")])
BLOCK = re.compile(
    r"(?:^`(?P<file>[\w./]+)`:\n\n)?^```(?P<language>\w+)\n(?P<text>.*?)^```", re.MULTILINE | re.DOTALL
)


@pytest.mark.parametrize(
    ("page", "expected"),
    [
        ("README.md", r"^unknown .*SB1_1.*^slack belt .*SB1_3"),
        ("docs/guide.md", r"^slack belt +\d+\.\d\d "),
        pytest.param("docs/sweeps.md", "4 done", marks=pytest.mark.slow),
        ("docs/extending.md", "Accuracy: 100.00%"),
    ],
)
def test_a_guide_runs_as_written(page, expected, tmp_path):
    script = []
    for block in BLOCK.finditer((CHECKOUT / page).read_text()):
        if block["file"]:
            (tmp_path / block["file"]).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / block["file"]).write_text(block["text"])
        elif block["language"] == "sh" and not block["text"].startswith("make "):  # make is what runs this.
            script.append(block["text"])
    # Exit code 1 is an alarm, which the guides bring about on purpose.
    stop_on_errors = "trap 'code=$?; [ $code -eq 1 ] || exit $code' ERR\n"
    environment = os.environ | {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}
    command = ["bash", "-c", stop_on_errors + "".join(script) + "true"]
    result = subprocess.run(
        command, cwd=tmp_path, env=environment, capture_output=True, text=True, timeout=400
    )
    assert result.returncode == 0, result.stderr
    assert not re.search("Traceback|ERROR|failed", result.stderr), result.stderr
    assert re.search(expected, result.stdout, re.MULTILINE | re.DOTALL), result.stdout


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\((?!https?:)([^)#]+)", page.read_text())
    assert [target for target in targets if not (page.parent / target).exists()] == []
