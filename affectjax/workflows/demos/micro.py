"""The micro-expression demo: three classes of movement, each of a pixel or two."""

from pathlib import Path

import numpy as np
import pandas as pd

from affectjax.models import graphs
from affectjax.report import figures
from affectjax.report.page import Section
from affectjax.tasks.micro.examples import chosen_frames, strengths
from affectjax.tasks.micro.records import ClipRecords, FaceClip
from affectjax.vision import Footage, track
from affectjax.workflows.demos import Demo, Results
from data_prep.synthetic.micro import CLASSES, write_micro_clip
from data_prep.synthetic.portrait import Portrait

_FPS = 60


def _film(stem: Path, portrait: Portrait, held_out: bool, rng: np.random.Generator) -> pd.DataFrame:
    # Twice as many smiles, so that the other classes get magnified copies.
    return pd.DataFrame(
        write_micro_clip(Path(f"{stem}-{n}.avi"), portrait, label, rng.uniform(0.8, 2), _FPS, rng)
        for n, label in enumerate(["smile", *CLASSES])
    )


def _before_and_after(video: Path, settings: ClipRecords, alpha: float) -> dict[float, np.ndarray]:
    tracked = list(track(Footage.at(video).frames()))
    clip = FaceClip.begin(tracked[0].faces[0], onset=1, offset=len(tracked))
    for one in tracked:
        clip.add(one.frame)
    return dict(clip.magnified(settings.model_copy(update={"alphas": (0.0, alpha)})))


def _sections(results: Results) -> list[Section]:
    model, data, config = results.model, results.data, results.model.inference.config
    label = data.labels.set_index("name").loc[results.video.name]
    own = data.read(model.scoring.records_of(data, [results.subject]))
    (record,) = (one for one in own if one["video"] == label["video"])
    (prediction,) = model.predictor().push(record)
    assert isinstance(model.preprocessing, ClipRecords)
    clips = _before_and_after(results.video, model.preprocessing, config.alpha)

    moved = strengths(record, config.graph)
    frames, apex = chosen_frames(record, config.graph), int(moved.argmax())
    nodes = record["nodes"][0]
    senders, receivers = graphs.clip_edges(len(frames))
    edges = pd.DataFrame(prediction.attention["edges"].mean(axis=1).T, columns=["location", "flow"])
    edges["in frame"] = senders // graphs.NODES == receivers // graphs.NODES
    edges[["from", "to"]] = np.c_[senders, receivers] % graphs.NODES
    spatial = edges[edges["in frame"]].drop(columns="in frame").groupby(["from", "to"]).mean()
    return [
        Section(
            "Confusion",
            "A row for each true class, and a column for each predicted one.",
            table=pd.DataFrame(results.scores["confusion"]).T,
        ),
        Section(
            "One clip",
            f"What predict wrote for {results.video.name}, whose true class is {label['output']}.",
            table=results.predictions.set_index("label"),
        ),
        Section(
            "Magnification",
            "That clip with the head's motion removed: its apex; the change since the onset; and "
            "one column of pixels, through a lip corner, over time.",
            figures.magnification(clips, apex, column=round(float(nodes[22, 0]))),
        ),
        Section(
            "Frame selection",
            "The mean flow, less its drift, and the frames in the graph.",
            figures.frame_selection(moved, frames),
        ),
        Section(
            "The graph and its edge attention",
            "The 51 nodes of one frame; each is also joined to itself in the frames before and "
            "after. Each half of an edge shows the attention that its node pays along it, averaged "
            "over layers and frames.",
            figures.edge_attention(clips[0][0], nodes, graphs.FACE_EDGES, spatial),
        ),
        Section("Training", "The cross-entropy.", figures.history(results.log, ["loss"])),
    ]


DEMO = Demo("Micro-expressions", {}, _film, _sections)
