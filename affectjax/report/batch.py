"""The index page of a results folder, which leads with the videos that need a look."""

from collections.abc import Mapping

import pandas as pd

from affectjax.report import page

_ENOUGH = 0.8


def concerns(rows: pd.DataFrame) -> list[str]:
    """From one video's rows of the summary."""
    found = [*rows["error"].dropna().unique(), *rows["warning"].dropna().unique()]
    if rows["error"].notna().any():
        return found
    if not (faces := rows["face_id"].nunique()):
        return [*found, "No face was found."]
    main = rows[rows["share_tracked"] == rows["share_tracked"].max()]
    if (tracked := main["share_tracked"].max()) < _ENOUGH:
        found.append(f"No face is in view for more than {tracked:.0%} of it.")
    if (measured := main["share_measured"].min() / tracked) < _ENOUGH:
        found.append(f"Part of the face is covered for {1 - measured:.0%} of its time in view.")
    if faces > 1:
        found.append(f"It has {faces} face ids: check whose they are.")
    return found


def index(summary: pd.DataFrame, reports: Mapping[str, str]) -> bytes:
    """``reports`` has the file of each video that has one."""
    videos = [
        {
            "name": name,
            "report": reports.get(str(name)),
            "seconds": rows["seconds"].max(),
            "tracked": rows["share_tracked"].max(),
            "concerns": concerns(rows),
            "failed": rows["error"].notna().any(),
        }
        for name, rows in summary.groupby("video")
    ]
    videos.sort(key=lambda video: (not video["failed"], -len(video["concerns"])))
    count = sum(bool(video["concerns"]) for video in videos)
    notice = f"{count} of {len(videos)} videos need a look. summary.csv has the figures."
    return page.render("Results", notice, [], "batch.html", videos=videos)
