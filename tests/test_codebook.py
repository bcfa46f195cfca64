"""The table behind the coding page, its server's guards, and two coders' agreement."""

import contextlib
import http.client
import json
import shutil
import threading
from concurrent.futures import ThreadPoolExecutor
from urllib.parse import urlsplit

import numpy as np
import pandas as pd
import pytest
from helpers import command

import affectjax
from affectjax import InputError, tasks
from affectjax.coding import timeline
from affectjax.coding.codebook import Cell, Codebook, Track
from affectjax.coding.server import Server
from affectjax.workflows.coding import open_desk


@pytest.fixture
def file(tmp_path):
    (tmp_path / "a.mp4").write_bytes(b"a")
    return tmp_path / "labels.csv"


def cell(file, frame, au="AU12", video="a.mp4", face_id=0):
    return Cell(Track(file.parent / video, face_id), frame, au)


def test_one_cell_changes_and_all_else_stays(file):
    lines = [
        "Étude 3",
        "Note;Frame;Video;au 12;Subject;;My score",
        '"a;b";1;A.MP4;C;José;kept;1,5',
        "",
        "=1+1;9;gone.mp4;?;007;;",
    ]
    file.write_text("\r\n".join([*lines, ""]), "cp1252", newline="")
    file.chmod(0o600)
    Codebook(file).set(cell(file, 1), "4", was="3")
    lines[1] += ";face_id"
    lines[2], lines[4] = lines[2].replace(";C;", ";4;") + ";", lines[4] + ";"
    assert file.read_bytes() == "\r\n".join([*lines, ""]).encode("utf-8-sig")
    assert file.stat().st_mode & 0o777 == 0o600


def test_a_spreadsheets_edit_is_kept_and_never_replaced_unseen(file):
    book = Codebook(file)
    book.set(cell(file, 1), "2", "", "anna")
    file.write_text("frame,video,subject,AU12,Note\n1,a.mp4,anna,5,mine\n")
    with pytest.raises(InputError, match="meanwhile changed to 5"):
        book.set(cell(file, 1), "3", was="2")
    book.set(cell(file, 4), "x", "")
    assert file.read_text().splitlines()[1:] == ["1,a.mp4,anna,5,mine,", "4,a.mp4,anna,x,,0"]


def test_a_table_that_cannot_be_read_is_left_alone(file):
    book = Codebook(file)
    book.set(cell(file, 1), "2", "", "anna")
    good = file.read_text()
    file.write_text(bad := good.replace(",2\n", ",7\n"))
    with pytest.raises(InputError, match="row 2: au12: '7' is not an intensity"):
        book.set(cell(file, 2), "1", "")
    assert file.read_text() == bad
    file.write_text(good)
    book.set(cell(file, 2), "1", "")
    assert Codebook(file).codes(cell(file, 1).track) == {"AU12": {1: "2", 2: "1"}}


def test_two_servers_lose_nothing_of_each_others(file):
    def give(first):
        book = Codebook(file)
        for frame in range(first, 21, 2):
            book.set(cell(file, frame), "1", "", "anna")

    with ThreadPoolExecutor(2) as pool:
        list(pool.map(give, [1, 2]))
    assert sorted(pd.read_csv(file)["frame"]) == list(range(1, 21))


def test_any_edits_read_back(file):
    rng, book, expected = np.random.default_rng(0), Codebook(file), {}
    for _ in range(150):
        one = cell(file, int(rng.integers(1, 9)), str(rng.choice(["AU01", "AU12"])))
        code = str(rng.choice(["", "", "0", "5", "x"]))
        book.set(one, code, expected.get(one, ""), "anna")
        expected[one] = code
    table = pd.read_csv(file, dtype=str).melt("frame", ["AU01", "AU12"]).dropna()
    found = {cell(file, int(frame), au): code for frame, au, code in table.to_numpy()}
    assert found == {one: code for one, code in expected.items() if code}


def test_a_subject_is_text_with_one_spelling(file):
    book = Codebook(file)
    for face_id, name in enumerate(["S007", "s 7", "=1+1"]):
        book.set(cell(file, 1, face_id=face_id), "1", "", name)
    assert pd.read_csv(file)["subject"].tolist() == ["S007", "S007", "'=1+1"]


def test_the_lines_are_those_that_prepare_joins():
    present = np.ones(600, bool)
    present[100:140] = False
    codes = {1: "0", 20: "3", 30: "1", 40: "x", 50: "2", 150: "0", 160: "1", 500: "4", 510: "?"}
    lines = timeline.implied_lines({"AU12": codes}, present, np.arange(600) / 25)
    assert lines == {"AU12": [[1, 20], [30, 20], [150, 160], [50, 50], [500, 500]]}


def test_the_server_answers_only_its_own_page(clips, tmp_path):
    video, labels = shutil.copy(clips / "s0.mp4", tmp_path), tmp_path / "labels.csv"
    with contextlib.closing(open_desk([video], labels)) as desk, contextlib.ExitStack() as end:
        server = Server(desk)
        threading.Thread(target=server.run).start()
        end.callback(server.stop)
        address, once = urlsplit(server.address), urlsplit(server.single_use_address).path

        def status(path, body=None, **headers):
            with contextlib.closing(http.client.HTTPConnection(address.netloc)) as connection:
                connection.request(
                    "POST" if body else "GET", path, body and json.dumps(body), headers
                )
                return connection.getresponse().status

        own, edit = address.path, {"frame": 1, "au": "AU12", "code": "6", "was": "", "subject": "a"}
        assert address.hostname == "127.0.0.1"
        assert [status(own), status(own + "main.js")] == [200, 200]
        assert [status(path) for path in ("/", "/main.js", own[:-2] + "/")] == [403] * 3
        assert status(own, Host="elsewhere.example") == 400
        assert [status(own + path) for path in ("videos/1/frames/1", "../server.py")] == [404] * 2
        assert [status(once), status(once)] == [302, 403]
        assert status(own + "videos/0/faces/0/codes", edit) == 400
        assert status("/wrong/videos/0/faces/0/codes", edit | {"code": "1"}) == 403
        assert not labels.exists()


@pytest.mark.parametrize(
    ("text", "out", "message"),
    [
        ("video,frame\na.mp4,1\n", "labels.xlsx", "names a .csv file"),
        ("video,time,AU12\na.mp4,1,1\n", "out.csv", "has no frame column"),
        ("video,frame\ngone.mp4,1\n", "out.csv", "gone.mp4 does not exist"),
    ],
)
def test_code_refuses_at_once_what_it_could_not_save(file, text, out, message):
    file.write_text(text)
    result = command("code", file, "--out", file.parent / out, "--no-browser")
    assert (result.exit_code, message in result.stderr) == (1, True)


def test_a_subject_named_once_serves_that_face(file):
    rows = "video,subject,face_id,frame,AU12\na.mp4,?,0,1,0\na.mp4,anna,,2,1\na.mp4,,0,3,0\n"
    file.write_text(rows)
    assert tasks.TASKS["au"].labelling.read(file).rows["subject"].tolist() == ["anna"] * 3
    file.write_text(rows + "a.mp4,?,1,1,0\na.mp4,?,1,2,0\n")
    with pytest.raises(
        InputError, match=r"labels.csv: row 5: subject: none is named for face_id 1"
    ):
        tasks.TASKS["au"].labelling.read(file)


def test_prepare_says_before_decoding_that_nobody_is_held_out(file):
    (file.parent / "b.mp4").write_bytes(b"b")
    file.write_text("video,subject,frame,AU12\na.mp4,anna,1,0\nb.mp4,bo,1,2\n")
    result = command("prepare", "au", file, "--out", file.parent / "data")
    assert result.stderr.index("affectjax crossval au") < result.stderr.index("Tracking")


def test_agreement_by_hand(file):
    file.write_text("video,frame,AU12,AU04\na.mp4,1,0,?\na.mp4,30,1,1\na.mp4,60,2,\na.mp4,90,5,\n")
    (other := file.parent / "theirs").mkdir()
    (other / "copy.mp4").write_bytes(b"a")
    rows = ["90;E", "60;B", "30;C", "1;A", "7;A", "8;x"]
    (other / "b.csv").write_text("Video;Frame;au12\n" + "".join(f"copy.mp4;{x}\n" for x in rows))
    scores, differences, _ = affectjax.agree(file, other / "b.csv")
    smile = scores.set_index("au").loc["AU12"]
    # The sums of squares are 14 and 8.75, and that of the products 10.
    assert smile["icc"] == pytest.approx(2 * 10 / (14 + 8.75))
    assert smile[["frames", "unmatched", "same", "mae", "bias"]].tolist() == [4, 1, 0.5, 0.75, 0.75]
    assert smile["low"] < smile["icc"] < smile["high"]
    assert differences.to_numpy().tolist() == [
        ["a.mp4", 0, 30, "AU12", 1, 3],
        ["a.mp4", 0, 1, "AU12", 0, 1],
    ]
    assert "Cells that differ: 2" in command("agree", file, other / "b.csv").stdout
    (other / "copy.mp4").write_bytes(b"other footage")
    with pytest.raises(InputError, match="no AU in the same frame of the same footage"):
        affectjax.agree(file, other / "b.csv")
