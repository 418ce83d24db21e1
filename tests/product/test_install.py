"""The package installed from a wheel or a git URL. Its dependencies are those of the test environment."""

import os
import re
import subprocess
import sys

import httpx
import pytest

from tests.conftest import ROOT

pytestmark = pytest.mark.slow

PIP = [sys.executable, "-m", "pip", "--quiet"]


@pytest.mark.parametrize("source_type", ["wheel", "git"])
def test_installed_package_runs_demo_ablate_and_serve(source_type, tmp_path):
    source = f"git+{ROOT.as_uri()}"
    if source_type == "wheel":
        subprocess.run([*PIP, "wheel", "--no-deps", "-w", tmp_path, ROOT], check=True)
        (source,) = tmp_path.glob("*.whl")
    site = tmp_path / "site"
    subprocess.run([*PIP, "install", "--no-deps", "--target", site, source], check=True)
    program, run_options = site / "bin" / "pseudosiamese", {"cwd": tmp_path, "text": True}
    run_options["env"] = os.environ | {"PYTHONPATH": str(site)}

    print_paths = "import db, etl, pseudosiamese; print(db.__file__, etl.__file__, pseudosiamese.__file__)"
    assert subprocess.check_output([sys.executable, "-c", print_paths], **run_options).count(str(site)) == 3
    assert "duplicate" in subprocess.check_output([program, "demo", "--db", "demo.db"], **run_options)
    if source_type == "wheel":
        subprocess.run([program, "ablate", "--db", "demo.db", "--out", "report"], check=True, **run_options)
        assert "<img" in (tmp_path / "report" / "ablation.html").read_text()
    else:
        assert (site / "pseudosiamese/ablation/templates/ablation.html").is_file()

    serve_command = [program, "serve", "--db", "demo.db", "--port", "0"]
    with subprocess.Popen(serve_command, stdout=subprocess.PIPE, **run_options) as server:
        try:
            url = re.search(r"http://127\.0\.0\.1:\d+", server.stdout.readline())[0]
            with httpx.Client(base_url=url, follow_redirects=True, timeout=60, trust_env=False) as client:
                stylesheet = re.search(r'href="([^"]+\.css[^"]*)"', client.get("/").text)[1]
                assert client.get(stylesheet).status_code == 200
        finally:
            server.kill()
