import pkgutil
import subprocess
import sys

import pytest
from helpers import TINY_AU, command

import affectjax
from affectjax import InputError, presets, storage, tasks
from affectjax.report import page


def modules_after(code):
    script = f"import sys\n{code}\nprint(*sys.modules)"
    return set(subprocess.check_output([sys.executable, "-c", script], text=True).split())


def test_help_imports_nothing_heavy():
    code = "from affectjax.cli import main; main(['train', '--help'], standalone_mode=False)"
    assert not modules_after(code) & {"jax", "numpy", "pandas"}


def test_the_models_and_the_step_import_without_the_data_libraries():
    loaded = modules_after("import affectjax.models, affectjax.losses, affectjax.training.step")
    assert not loaded & {"ai_edge_litert", "cv2", "grain", "tensorflow_datasets"}


def test_every_command_is_a_public_function():
    from affectjax.cli import main

    assert all(callable(getattr(affectjax, name)) for name in main.commands)
    assert all(hasattr(affectjax, name) for name in dir(affectjax))


@pytest.mark.parametrize("preset", presets.names())
def test_every_preset_has_the_shared_keys(preset):
    loaded = tasks.load_config(preset, {"seed": 3, "steps": 7, "loss.name": "mine:loss"})
    assert (loaded.seed, loaded.steps, loaded.loss.name) == (3, 7, "mine:loss")


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ("step=5", "did you mean 'steps'"),
        ("model.widht=5", "did you mean 'model.width'"),
        ("modle.width=5", "did you mean 'model.width'"),
        ("augment.blurr=0", "did you mean 'augment.blur'"),
        ("loss.ordr=1", "did you mean 'loss.order'"),
        ("loss.name=cfl", "did you mean 'cflf'"),
        ("loss.name=nowhere:loss", "cannot be imported"),
        ("loss.order=high", "not a number"),
        ("steps=-1", "steps=-1: Input should be greater than 0"),
        ("steps.x=1", "steps is a value"),
        ("loss=keyframes", "loss is a section"),
        ("steps", "key=value"),
    ],
)
def test_a_bad_override_gets_a_short_message(au_data, tmp_path, change, message):
    result = command("train", "au", au_data.folder, "--out", tmp_path / "run", "--set", change)
    assert result.exit_code == 1
    assert message in result.stderr
    assert len(result.stderr.splitlines()) == 1
    assert not (tmp_path / "run").exists()


def test_a_file_extends_a_preset(tmp_path):
    (tmp_path / "mine.toml").write_text('extends = "au"\r\n[model]\r\nwidth = 12', "utf-8-sig")
    assert tasks.load_config(tmp_path / "mine.toml", {}) == tasks.load_config(
        "au", {"model.width": 12}
    )
    (tmp_path / "loop.toml").write_text('extends = "loop.toml"')
    with pytest.raises(InputError, match="extends itself"):
        tasks.load_config(tmp_path / "loop.toml", {})


def test_a_url_is_never_taken_for_a_local_path():
    assert str(storage.any_path("gs://bucket/run")) == "gs://bucket/run"
    with pytest.raises(InputError, match="URL"):
        storage.any_path("https://example.org/run")


def test_an_interrupted_write_leaves_the_old_file(tmp_path):
    def fail_halfway():
        with storage.whole_file(tmp_path / "a.csv") as partial:
            partial.write_text("ne")
            raise OSError("disk full")

    (tmp_path / "a.csv").write_text("old")
    with pytest.raises(OSError, match="disk full"):
        fail_halfway()
    assert [file.read_text() for file in tmp_path.iterdir()] == ["old"]


def test_text_stays_text_on_a_page():
    html = page.render("<script>a</script>", "<b>", [page.Section("<i>", '"<u>')]).decode()
    assert not any(tag in html for tag in ("<script>", "<b>", "<i>", "<u>"))


@pytest.mark.slow
@pytest.mark.parametrize(
    ("task", "overrides"), [("au", TINY_AU), ("valence", {"steps": 6}), ("micro", {"steps": 6})]
)
def test_the_demo_writes_a_report_that_loads_nothing(tmp_path, task, overrides):
    html = affectjax.demo(task, out=tmp_path, overrides=overrides).read_text()
    assert "synthetic" in html
    assert html.count("src=") == html.count('src="data:image/png') >= 3
    assert affectjax.load(tmp_path / "run").config.task == task


@pytest.mark.parametrize(
    "name",
    [
        *(f"kernels.{name}" for name in ("convolve", "convolve_3x3", "max_pool", "gru")),
        *(f"models.{name}" for name in ("CFLF", "STAN", "GACNN", "Augmentation", "cut_patches")),
        *(f"records.{name}" for name in ("Dataset", "decode_crop")),
    ],
)
def test_the_first_releases_names_still_import(name):
    assert callable(pkgutil.resolve_name(f"affectjax.{name}"))
