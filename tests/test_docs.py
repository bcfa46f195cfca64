"""Run the manual: each page's `python` blocks and `sh` commands, in order, in one folder.

A `bash` block needs a data set or an accelerator, so its commands are only parsed. A Python block
that opens with a file's name is saved as that file. Training is cut to six small steps.
"""

import os
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import click
import cv2
import pandas as pd
import pytest
from helpers import TINY_AU, command

import affectjax
from affectjax import config, tasks
from affectjax.cli import main

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
SLOW_PAGES = "accelerators", "benchmarks", "coding", "losses", "own-videos", "reference"
each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)


@pytest.fixture(scope="module")
def files(tmp_path_factory, clips, portrait):
    """What the pages suppose that their reader has."""
    folder = shutil.copytree(clips, tmp_path_factory.mktemp("docs") / "files")
    for name in ("clip.mp4", "anna.mp4", "videos/a.mp4"):
        (folder / name).parent.mkdir(exist_ok=True)
        shutil.copy(clips / "s0.mp4", folder / name)
    cv2.imwrite(str(folder / "rest.jpg"), portrait.picture[..., ::-1])
    table = pd.read_csv(clips / "labels.csv")
    others = table.query("subject < 's2'").assign(split="val")
    table.assign(split=table["split"].replace("val", "test")).query("subject >= 's2'").pipe(
        lambda rest: pd.concat([others, rest]).to_csv(folder / "demo.csv", index=False)
    )
    affectjax.prepare("au", folder / "demo.csv", out=folder / "demo" / "data")
    affectjax.prepare("au", folder / "labels.csv", out=folder / "data")
    return folder


def commands_in(block, program):
    lines = (shlex.split(line, comments=True) for line in block.replace("\\\n", "").splitlines())
    return [words[words.index(program) + 1 :] for words in lines if program in words[:3]]


def slow_if_it_trains_much(page):
    slow = page.stem in SLOW_PAGES
    return pytest.param(page, id=page.stem, marks=[pytest.mark.slow] * slow)


@pytest.mark.parametrize("page", [slow_if_it_trains_much(page) for page in PAGES])
def test_the_examples_run(page, files, tmp_path, monkeypatch):
    monkeypatch.chdir(
        shutil.copytree(files, tmp_path / "here", ignore=shutil.ignore_patterns(".lock"))
    )
    blocks, scope = (
        re.findall(r"```(\w+)\n(.*?)```", page.read_text(), re.DOTALL),
        {"__name__": "page"},
    )
    fine_tunes = any("--init" in block for _, block in blocks)  # The starter's size is fixed.
    quick = {key: value for key, value in TINY_AU.items() if "model" not in key or not fine_tunes}
    load = tasks.load_config
    monkeypatch.setattr(
        tasks,
        "load_config",
        lambda name, more, **how: load(name, {**more, **quick, "checkpoint_every": 6}, **how),
    )
    for language, block in blocks:
        if language == "python" and (name := re.match(r"# (\w+\.py)\n", block)):
            Path(name[1]).write_text(block)
        elif language == "python":
            exec(block, scope)
        elif language == "csv" and block.startswith("video,subject") and "?" not in block:
            Path("example.csv").write_text(block)
            task = {"arousal": "valence", "label": "micro"}.get(re.split("[,\n]", block)[4], "au")
            assert len(tasks.TASKS[task].labelling.read(Path("example.csv")).rows)
        for name, *arguments in commands_in(block, "affectjax") if "sh" in language else ():
            # .ci/run runs the demo, and the coding page needs a coder.
            if language == "sh" and name not in ("code", "demo"):
                result = command(name, *arguments)
                assert result.exit_code == 0, result.stderr
            main.commands[name].make_parser(click.Context(main)).parse_args(arguments)
        for arguments in commands_in(block, "benchmarks") if "--kernel" in block else ():
            line = [sys.executable, "-m", "benchmarks", *arguments, "--quick"]
            path = {"PYTHONPATH": str(ROOT)}
            assert "yours" in subprocess.check_output(line, text=True, env=os.environ | path)


def test_the_tutorials_teacher_is_short_and_trains(au_data, tmp_path):
    page = (ROOT / "docs" / "losses.md").read_text()
    (source,) = re.findall(r"```python\n(# taught.py.*?)```", page, re.DOTALL)
    assert len(source.splitlines()) < 25
    exec(source, scope := {"__name__": "taught"})
    run = affectjax.train("au", au_data, out=tmp_path, overrides=TINY_AU, loss=scope["taught"])
    first, *_, last = (line["loss/agreement"] for line in run.metrics())
    assert 0 < first < last


@each_page
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\(([^):#]*)#?([\w-]*)\)", page.read_text()):
        linked = page.parent / (target or page.name)
        assert linked.exists()
        if anchor:
            headings = re.findall(r"^#+ (.*)", linked.read_text().lower(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", one).replace(" ", "-") for one in headings]


def test_the_reference_names_every_command_and_shared_key():
    text = (ROOT / "docs" / "reference.md").read_text()
    names = [
        *main.commands,
        *affectjax.__all__,
        *(key.split(".")[-1] for key in config.keys(config.Config)),
    ]
    assert [name for name in names if not re.search(rf"[`.]{name}\b", text)] == []
