"""The code in each page of docs/guide runs, and every link in the manual leads somewhere."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import campaign
import pytest

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
# The tests may run as root, and on a machine that has fewer cores than the recipe has ranks.
MPI = ("OMPI_ALLOW_RUN_AS_ROOT", "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM", "OMPI_MCA_rmaps_base_oversubscribe")


def run_recipe(name, folder, monkeypatch):
    monkeypatch.chdir(folder)
    monkeypatch.setenv("PATH", str(campaign.BINARY.parent), prepend=os.pathsep)
    monkeypatch.setenv("PYTHONPATH", str(ROOT / "build/python"), prepend=os.pathsep)
    blocks = re.findall(r"^```(\w*)\n(.*?)^```", (ROOT / f"docs/guide/{name}.md").read_text(), re.M | re.S)
    assert blocks and {language for language, _ in blocks} <= {"sh", "python"}
    # One process runs the whole page, so that a block sees the names of those before it.
    program = "import subprocess\n" + "".join(
        code if language == "python" else f"subprocess.run(['bash', '-ec', {code!r}], check=True)\n"
        for language, code in blocks
    )
    done = subprocess.run(
        [sys.executable, "-W", "error::UserWarning", "-c", program],
        capture_output=True,
        text=True,
        timeout=300,
    )
    assert done.returncode == 0 and "outcore: warning" not in done.stderr, done.stdout + done.stderr


@pytest.mark.parametrize("name", ["getting-started", "gaussian-process", "sparse-spectrum"])
def test_a_recipe(name, tmp_path, monkeypatch):
    run_recipe(name, tmp_path, monkeypatch)


def test_the_recipe_for_genotypes(tmp_path, monkeypatch):
    if shutil.which("plink2") is None:
        pytest.skip("plink2 is not installed")
    run_recipe("genotype-pca", tmp_path, monkeypatch)


def test_the_recipe_for_pytorch(tmp_path, monkeypatch):
    pytest.importorskip("torch")
    run_recipe("damped-hessian", tmp_path, monkeypatch)


@pytest.mark.usefixtures("mpirun")
def test_the_recipe_for_a_cluster(tmp_path, monkeypatch):
    for variable in MPI:
        monkeypatch.setenv(variable, "1")
    run_recipe("cluster-job", tmp_path, monkeypatch)


def test_no_recipe_is_left_out():
    assert all(f'"{page.stem}"' in Path(__file__).read_text() for page in (ROOT / "docs/guide").iterdir())


def prose_of(page):
    return re.sub(r"^```.*?^```", "", page.read_text(), flags=re.M | re.S)


def anchors_in(page):
    headings = re.findall(r"^#+ (.*)", prose_of(page), re.M)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_every_link_leads_somewhere(page):
    for path, anchor in re.findall(r"\]\(([^)#:]*)(?:#([^)]*))?\)", re.sub(r"`[^`\n]*`", "", prose_of(page))):
        target = page.parent / path if path else page
        assert target.exists() and (not anchor or anchor in anchors_in(target)), f"{path}#{anchor}"
