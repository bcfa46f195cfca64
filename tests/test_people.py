"""Names that mean one person, cells that mean nothing, and labels that teach nothing."""

import openpyxl
import pandas as pd
import pytest
from helpers import TINY_AU, command, settings

import affectjax
from affectjax import InputError, storage, tasks
from affectjax.labels.table import person_key
from affectjax.report.text import format_scores

read = tasks.task_named("au").labelling.read


@pytest.mark.parametrize("name", ["S0", "s00", "s0.", "s-0", "s_0", "s 0", "\uff53\uff10"])
def test_a_second_spelling_is_refused(name, au_table, clips, tmp_path):
    rows = au_table.query("subject == 's4'").drop(columns="split")
    both = pd.concat([rows.assign(subject=name), rows.assign(subject="s0", video=clips / "s0.mp4")])
    both.to_csv(tmp_path / "both.csv", index=False)
    with pytest.raises(InputError, match="'s0' is written"):
        read(tmp_path / "both.csv")


def test_different_people_stay_different():
    names = ["s1", "s10", "s1.1", "s11", "1", "hoa", "hòa", "李", "林", "+", "-"]
    assert len(set(map(person_key, names))) == len(names)


def test_a_person_under_another_spelling_is_not_scored_as_unseen(au_run, au_table, tmp_path):
    rows = au_table.query("subject == 's4'").assign(subject="S00.")
    rows.to_csv(tmp_path / "later.csv", index=False)
    data = affectjax.prepare("au", tmp_path / "later.csv", out=tmp_path / "data")
    with pytest.raises(InputError, match="has seen every subject"):
        affectjax.evaluate(au_run, data)
    assert affectjax.evaluate(au_run, data, split="test")["in_sample"]


@pytest.mark.parametrize("column", ["subject", "frame", "AU12"])
@pytest.mark.parametrize("error", ["#DIV/0!", "#REF!"])
def test_a_failed_formula_is_refused_with_its_row(clips, tmp_path, column, error):
    book, row = openpyxl.Workbook(), {"video": str(clips / "s0.mp4"), "subject": "s", "AU12": 1}
    rows = [row | {"frame": 1}, row | {"frame": 2, column: error}]
    for cells in (rows[0], *(one.values() for one in rows)):
        book.active.append(list(cells))
    book.save(tmp_path / "labels.xlsx")
    pd.DataFrame(rows).to_csv(tmp_path / "labels.csv", index=False)
    for name in ("labels.xlsx", "labels.csv"):
        with pytest.raises(InputError, match=f"row 3: {column.lower()}: {error} is a formula"):
            read(tmp_path / name)


def test_the_shared_tables(shared):
    with pytest.raises(InputError, match=r"row 5: subject 'anna\.' is written 'anna'"):
        read(shared / "faults/dot.csv")
    with pytest.raises(InputError, match=r"row \d+: .*#DIV/0!"):
        read(shared / "faults/error_cell.xlsx")
    assert set(read(shared / "faults/au_as_float.csv").rows["output"]) == {"AU06", "AU12"}


@pytest.mark.slow
def test_a_label_that_never_varies_is_named_at_each_step(au_table, tmp_path):
    rows = au_table.query("subject in ['s0', 's4']")
    rows.assign(AU02=rows["AU02"] * 0).to_csv(tmp_path / "labels.csv", index=False)
    data, run = tmp_path / "data", tmp_path / "run"
    assert (
        "AU02 never varies"
        in command("prepare", "au", tmp_path / "labels.csv", "--out", data).stderr
    )
    assert (
        "AU02 never varies" in command("train", "au", data, "--out", run, *settings(TINY_AU)).stderr
    )
    said = command("evaluate", run, data).stdout
    assert "never varies here, so agreement with it means nothing: AU02\n" in said


def test_an_undefined_score_says_which_mean_leaves_it_out(au_run, au_data):
    scores = affectjax.evaluate(au_run, au_data)
    scores["outputs"]["AU02"]["icc"], scores["undefined"] = float("nan"), ["AU02", "AU45"]
    assert format_scores(scores).splitlines()[-2:] == [
        "icc is undefined for AU02, so the mean icc leaves it out",
        "No label to score, so left out of every mean: AU45",
    ]


def test_data_of_an_earlier_release_stays_until_it_is_overwritten(au_table, tmp_path):
    au_table.query("subject == 's0'").to_csv(labels := tmp_path / "labels.csv", index=False)
    data = affectjax.prepare("au", labels, out=tmp_path / "data")
    del data.manifest["recipe"]["tracking"], data.manifest["index"]["videos"]
    storage.write_json(data.folder / storage.MANIFEST, data.manifest)
    result = command("prepare", "au", labels, "--out", data.folder)
    assert (result.exit_code, "An earlier release prepared" in result.stderr) == (0, True)
    again = affectjax.prepare("au", labels, out=data.folder, overwrite=True)
    assert again.fingerprint == data.fingerprint
