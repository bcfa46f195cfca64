import datetime

import openpyxl
import pandas as pd
import pytest

from affectjax import InputError
from affectjax.tasks import TASKS

CLEAN = """video,subject,frame,AU06,AU12
clips/é.mp4,007,1,0,0
clips/é.mp4,007,12,,2.5
b.mp4,NA,3,x,5
"""
EXPECTED = [
    ("b.mp4", "NA", 3, "AU06", -1),
    ("b.mp4", "NA", 3, "AU12", 5),
    ("clips/é.mp4", "007", 1, "AU06", 0),
    ("clips/é.mp4", "007", 1, "AU12", 0),
    ("clips/é.mp4", "007", 12, "AU12", 2.5),
]


@pytest.fixture
def read(tmp_path):
    """Reads a table beside videos that are empty, since none may be decoded yet."""
    (tmp_path / "clips").mkdir()
    for name in ("clips/é.mp4", "b.mp4", "c.mp4"):
        (tmp_path / name).touch()

    def read(content, column="frame"):
        if isinstance(content, list):
            book = openpyxl.Workbook()
            sheet = book.create_sheet("after an empty one")
            for row in content:
                sheet.append(row)
            book.save(path := tmp_path / "labels.xlsx")
        else:
            data = content if isinstance(content, bytes) else content.encode()
            (path := tmp_path / "labels.csv").write_bytes(data)
        rows = TASKS["au"].labelling.read(path).rows.fillna({"value": -1})
        return sorted(rows[["name", "subject", column, "output", "value"]].itertuples(index=False))

    return read


SAVED_AS = {
    "clean": CLEAN,
    "bom and crlf": CLEAN.replace("\n", "\r\n").encode("utf-8-sig"),
    "old mac": CLEAN.replace("\n", "\r"),
    "windows-1252": CLEAN.encode("cp1252"),
    "unicode text": CLEAN.replace(",", "\t").encode("utf-16"),
    "decimal commas": CLEAN.replace(",", ";").replace("2.5", "2,5"),
    "quoted decimal comma": CLEAN.replace("2.5", '"2,5"'),
    "title": f"Coding of video 1, by the lab\n\n{CLEAN}",
    "separator hint": f"sep=,\n{CLEAN}",
    "empty rows": CLEAN.replace("\n", "\n,,,,\n\n"),
    "padding": CLEAN.replace(",", " , "),
    "trailing separators": CLEAN.replace("\n", ",,\n"),
    "row names": "".join(f"{n or ''},{line}" for n, line in enumerate(CLEAN.splitlines(True))),
    "other names": CLEAN.replace(
        "video,subject,frame,AU06,AU12", "Video,SUBJECT,Frame,au 6,AU12_r"
    ),
    "facs letters": CLEAN.replace("x,5", "X,e"),
    "r's missing value": CLEAN.replace(",,", ",NA,"),
    "windows paths": CLEAN.replace("clips/", ".\\Clips\\").replace("b.mp4", "D:\\study\\B.MP4"),
    "decomposed accent": CLEAN.replace("é", "e\N{COMBINING ACUTE ACCENT}"),
    "full-width digits": CLEAN.replace(",12,", ",１２,"),  # noqa: RUF001
    "float frames": CLEAN.replace(",12,", ",12.0,"),
    "any order": "\n".join([CLEAN.splitlines()[0], *CLEAN.splitlines()[:0:-1]]),
    "repeated header": CLEAN.replace("b.mp4", CLEAN.splitlines()[0] + "\nb.mp4"),
    "spreadsheet": [
        ["A title"],
        [],
        ["video", "subject", "frame", "AU06", "AU12", "notes"],
        ["clips/é.mp4", "007", 1, 0, 0, "fine"],
        ["clips/é.mp4", "007", 12, None, 2.5],
        ["b.mp4", "NA", 3, "x", "E"],
    ],
}


@pytest.mark.parametrize("form", SAVED_AS)
def test_a_table_reads_the_same_however_it_was_saved(read, form):
    assert read(SAVED_AS[form]) == EXPECTED


@pytest.mark.parametrize(
    "time", ["62.5", "62,5", "00:01:02.5", "1:02.500", datetime.time(0, 1, 2, 500000)]
)
def test_times(read, time):
    rows = [["video", "subject", "time", "AU12"], ["b.mp4", "s", time, 1]]
    assert read(rows, "time") == [("b.mp4", "s", 62.5, "AU12", 1)]


@pytest.mark.parametrize(
    "time", ["1:02", "1,250", datetime.time(1, 2), datetime.date(2024, 5, 1), "-1"]
)
def test_ambiguous_times_are_refused(read, time):
    with pytest.raises(InputError, match="row 2: time"):
        read([["video", "subject", "time", "AU12"], ["b.mp4", "s", time, 1]])


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ("gone.mp4,s,1,0,0", "row 5: video: gone.mp4 does not exist"),
        ("https://example.org/b.mp4,s,1,0,0", "row 5: video: .* not a URL"),
        ("b.mp4,NA,9,0,7", "row 5: AU12: '7' is not an intensity"),
        ("b.mp4,NA,9,0,?", "row 5: AU12: '.' is still to code"),
        ("b.mp4,NA,9,0,inf", "row 5: AU12: 'inf' is not a number"),
        ("b.mp4,NA,3,,4", "row 5: AU12 is 4 here, but 5 in row 4"),
        ("./b.mp4,NA,3,1,", "row 5: AU06 is 1 here, but x in row 4"),
        ("b.mp4,NA,0,0,0", "row 5: frame: '0' is not a whole number counted from 1"),
        ("b.mp4,NA,1.000,0,0", "row 5: frame: '1.000' could be 1 or 1000"),
        ("c.mp4,,9,0,0", "row 5: subject: none is named for c.mp4"),
        ("b.mp4,7,9,0,0", "row 5: subject '7' is written '007' in row 2"),
        ("b.mp4,NA,9,0,2,5", "row 5: has more cells than the header"),
    ],
)
def test_a_bad_row_is_named(read, row, message):
    with pytest.raises(InputError, match=f"(?i){message}"):
        read(CLEAN + row)


def test_all_bad_rows_are_reported_at_once_as_an_editor_numbers_them(read):
    with pytest.raises(InputError, match=r"(?s)2 problems.*row 7: .*row 8: "):
        read(f"Title\n\n{CLEAN}gone.mp4,s,1,0,0\nb.mp4,NA,9,0,7")


def test_a_subject_in_two_splits(read):
    table = "video,subject,split,frame,AU12\nb.mp4,s,train,1,0\nclips/é.mp4,s,Test,1,0"
    with pytest.raises(InputError, match="row 3: subject s is in test, but in train in row 2"):
        read(table)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "no header row"),
        ("video,subject,frame,AU12\n", "no rows"),
        ("video,frame,AU12\nb.mp4,1,0", "no column subject"),
        ("video,subject,AU12\nb.mp4,s,0", "no column frame or time"),
        ("video,subject,frame,smile\nb.mp4,s,1,0", "no column AU"),
        ("video,subject,frame,AU12,au12_r\nb.mp4,s,1,0,0", "two columns for AU12"),
        ("video,subject,frame,AU12L\nb.mp4,s,1,0", "like AU12"),
        ("video,subject,frame,AU12\nb.mp4,s,1,", "no coded cell"),
    ],
)
def test_a_bad_table(read, content, message):
    with pytest.raises(InputError, match=message):
        read(content)


def test_among_decimal_commas_a_point_groups_thousands(read):
    assert read("video;subject;frame;AU12\nb.mp4;s;1.250;2,5") == [
        ("b.mp4", "s", 1250, "AU12", 2.5)
    ]
    with pytest.raises(InputError, match=r"could be 1250 or 1\.25"):
        read("video;subject;time;AU12\nb.mp4;s;1.250;2,5")


def test_a_short_utf8_table_is_never_taken_for_another_encoding(tmp_path):
    (tmp_path / "b.mp4").touch()
    text = "video,subject,time,valence\nb.mp4,s1,0.04,-0.25\nb.mp4,s1,1.25,-1"
    (tmp_path / "labels.csv").write_text(text.replace("-", "\N{MINUS SIGN}"), "utf-8")
    assert TASKS["valence"].labelling.read(tmp_path / "labels.csv").rows["value"].tolist() == [
        -0.25,
        -1,
    ]


def test_a_file_that_is_no_spreadsheet(tmp_path):
    pd.DataFrame({"video": ["a"]}).to_csv(tmp_path / "labels.xlsx")
    with pytest.raises(InputError, match="cannot be read as a table"):
        TASKS["au"].labelling.read(tmp_path / "labels.xlsx")
