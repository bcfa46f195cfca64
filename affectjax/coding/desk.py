"""All that the page can ask for, or change."""

import collections
import threading
from collections.abc import Mapping, Sequence
from typing import Any

from affectjax import action_units
from affectjax.coding import timeline
from affectjax.coding.clip import Clip
from affectjax.coding.codebook import Cell, Codebook, Track
from affectjax.inference.model import Model
from affectjax.labels.codes import TO_CODE
from affectjax.vision.footage import Footage

_MOST_OPEN = 2


class Desk:
    """Videos are known by their place in the list, so that no request can name a file."""

    def __init__(
        self, videos: Mapping[str, Footage], book: Codebook, aus: Sequence[str], model: Model
    ) -> None:
        self.book, self.aus, self._model = book, aus, model
        self.names, self._footage = list(videos), list(videos.values())
        self._paths = [one.path.resolve() for one in self._footage]
        self._open: collections.OrderedDict[int, Clip] = collections.OrderedDict()
        self._lock = threading.Lock()

    def clip(self, video: int) -> Clip:
        with self._lock:
            if video not in self._open:
                self._open[video] = Clip(self._footage[video], self._model)
            self._open.move_to_end(video)
            if len(self._open) > _MOST_OPEN:
                threading.Thread(target=self._open.popitem(last=False)[1].close).start()
            return self._open[video]

    def track(self, video: int, face_id: int) -> Track:
        return Track(self._paths[video], face_id)

    def overview(self) -> dict[str, Any]:
        tracks, subjects = collections.defaultdict(list), self.book.subjects()
        for track, counts in sorted(self.book.counts(self.aus).items()):
            if counts:
                to_code = counts[TO_CODE]
                tracks[track.video].append(
                    {"face": track.face_id, "coded": counts.total() - to_code, "toCode": to_code}
                )
        return {
            "table": self.book.path.name,
            "aus": [{"au": au, **action_units.describe(au)._asdict()} for au in self.aus],
            "videos": [
                {"name": name, "tracks": tracks[path]}
                for name, path in zip(self.names, self._paths, strict=True)
            ],
            "subjects": sorted(set(subjects.values())),
            "lost": len(self.book.lost()),
        }

    def codes(self, video: int, face_id: int) -> dict[str, Any]:
        """Quick, and needs no picture."""
        track = self.track(video, face_id)
        return {"codes": self.book.codes(track), "subject": self.book.subjects().get(track)}

    def timeline(self, video: int, face_id: int) -> dict[str, Any]:
        clip, codes = self.clip(video), self.book.codes(self.track(video, face_id))
        survey, sure, times = clip.survey, clip.knows_length, clip.timestamps()
        present = timeline.in_view(survey, face_id, len(times))
        return {
            "frames": len(times),
            "sure": sure,
            "several": clip.has_several_faces,
            "surveyed": survey.latest,
            "done": survey.done,
            "warning": "; ".join(filter(None, [clip.problem, *survey.warnings])),
            "absences": timeline.absences(present),
            "lines": timeline.implied_lines(codes, present, times),
            "rest": timeline.resting_frame(survey.guesses(face_id)),
        }

    def guesses(self, video: int, face_id: int, au: str) -> dict[Any, float]:
        """By frame. Empty for an AU that the model lacks."""
        table = self.clip(video).survey.guesses(face_id)
        return table[f"{au}_r"].dropna().round(1).to_dict() if f"{au}_r" in table else {}

    def set(self, video: int, cell: Cell, code: str, was: str, subject: str | None) -> None:
        if code not in ("", TO_CODE):
            self.clip(video).require_codable(cell.frame)
        self.book.set(cell, code, was, subject)

    def close(self) -> None:
        for clip in self._open.values():
            clip.close()
