"""The run folder. It holds JSON, safetensors and orbax files only, and works after being moved.

run.json             what was trained, on whom, and how the faces were prepared
metrics.jsonl        a line for each logged step and each validation
checkpoints/STAGE/   the latest and the best training states
weights.safetensors  the model that predicts
manifest.json        written after the weights: the run is finished
report.html          how training went
"""

import contextlib
import dataclasses
import json
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np
import safetensors.numpy
from flax import traverse_util

from affectjax import devices, migrations, storage
from affectjax.errors import InputError
from affectjax.inheritance import Role

STAMP = storage.stamp("run", 2)

REPORT = "report.html"
DESCRIPTION = "run.json"
_METRICS = "metrics.jsonl"
_WEIGHTS = "weights.safetensors"
_CHECKPOINTS = "checkpoints"


@dataclasses.dataclass(frozen=True)
class Description:
    """Everything about a run but its weights. A run resumes only if none of it has changed."""

    config: dict[str, Any]
    preprocessing: dict[str, Any]
    outputs: Sequence[str]
    data: str
    """The fingerprint of the prepared data."""
    borrowed: str | None
    """The fingerprint of the data that it borrowed examples from."""
    loss_code: str | None
    """The fingerprint of a custom loss."""
    train_subjects: Sequence[str]
    validation_subjects: Sequence[str]
    videos: Sequence[str]
    """Fingerprints of all the footage that it saw."""
    statistics: dict[str, Any]
    """What the task fitted on the training subjects."""
    started_from: dict[str, Any] | None = None
    """If it was fine-tuned: that model's ``fingerprint``, and the ``subjects`` and ``videos`` that
    it or its own forebears saw."""

    @property
    def seen(self) -> dict[str, list[str]]:
        """All the ``subjects`` and ``videos`` that have shaped the weights."""
        own = {"subjects": [*self.train_subjects, *self.validation_subjects], "videos": self.videos}
        inherited = self.started_from or {}
        return {kind: sorted({*names, *inherited.get(kind, ())}) for kind, names in own.items()}


@dataclasses.dataclass(frozen=True)
class Run:
    folder: storage.AnyPath
    description: Description
    version: int
    """Of its format. A run that an older release began is finished in that format."""

    def __fspath__(self) -> str:
        return str(self.folder)

    @classmethod
    @contextlib.contextmanager
    def writing(
        cls, folder: storage.AnyPath, description: Description, overwrite: bool
    ) -> Iterator["Run"]:
        """Begin a run, or take up the same one where it stopped, as its only writer."""
        products = storage.MANIFEST, REPORT, _WEIGHTS, _METRICS, _CHECKPOINTS
        recipe = STAMP | dataclasses.asdict(description)
        with contextlib.ExitStack() as held:
            if devices.leads():
                held.enter_context(storage.sole_writer(folder, marks=[DESCRIPTION]))
                storage.claim(folder / DESCRIPTION, recipe, products, overwrite)
            devices.wait_for_all("claimed")
            yield cls(folder, description, storage.read_json(folder / DESCRIPTION)["version"])
            devices.wait_for_all("finished")

    @classmethod
    def open(cls, location: storage.Location) -> "Run":
        folder = storage.any_path(location)
        if not (folder / DESCRIPTION).exists():
            state = (
                f"is not a run: it has no {DESCRIPTION}" if folder.exists() else "does not exist"
            )
            raise InputError(f"{location} {state}")
        stored = storage.read_stamped(folder / DESCRIPTION, STAMP)
        names = (field.name for field in dataclasses.fields(Description))
        description = Description(**{name: stored[name] for name in names if name in stored})
        return cls(folder, description, stored["version"])

    @property
    def finished(self) -> bool:
        return (self.folder / storage.MANIFEST).exists()

    def checkpoints(self, stage: str) -> storage.AnyPath:
        return self.folder / _CHECKPOINTS / stage

    def metrics(self) -> list[dict[str, Any]]:
        file = self.folder / _METRICS
        return (
            [json.loads(line) for line in file.read_bytes().splitlines()] if file.exists() else []
        )

    def write_metrics(self, lines: Sequence[Mapping[str, Any]]) -> None:
        """Replace the log. Buckets cannot append, and a whole write leaves no torn last line."""
        text = "".join(f"{storage.to_json(line)}\n" for line in lines)
        if devices.leads():
            storage.write_bytes(self.folder / _METRICS, text.encode())

    def finish(self, variables: Mapping[str, Any], inherited: Sequence[Role] = ()) -> None:
        if not devices.leads():
            return
        flat = traverse_util.flatten_dict(migrations.downgrade(variables, self.version), sep="/")
        weights = safetensors.numpy.save({str(k): np.array(v, order="C") for k, v in flat.items()})
        storage.write_bytes(self.folder / _WEIGHTS, weights)
        manifest = STAMP | {"version": self.version, "weights": storage.fingerprint(weights)}
        if inherited:
            manifest["inherited"] = [role._asdict() for role in inherited]
        storage.write_json(self.folder / storage.MANIFEST, manifest)

    def inherited(self) -> list[Role]:
        """What each network does that its weights keep from the model that it started from."""
        return [Role(**role) for role in self._manifest().get("inherited", ())]

    def weights_fingerprint(self) -> str:
        return self._manifest()["weights"]

    def _manifest(self) -> dict[str, Any]:
        if not self.finished:
            raise InputError(
                f"{self.folder} has not finished training; run `train` again to resume"
            )
        return storage.read_stamped(self.folder / storage.MANIFEST, STAMP)

    def variables(self) -> dict[str, Any]:
        expected, file = self.weights_fingerprint(), self.folder / _WEIGHTS
        weights = file.read_bytes()
        if storage.fingerprint(weights) != expected:
            raise InputError(f"{file} is damaged: it is not the file that training wrote")
        stored = traverse_util.unflatten_dict(safetensors.numpy.load(weights), sep="/")
        return migrations.upgrade(stored, self.version)
