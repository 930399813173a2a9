"""An interrupted fit resumes from its checkpoint, and no other fit does."""

import numpy as np
import pytest
from large_cases import known_labels, sorted_rows

import gaussmix as gm
from gaussmix.sources import files
from gaussmix.verbs import checkpoint

ROWS = sorted_rows()
RESUMED = "Resumed from the checkpoint."


@pytest.fixture
def path(tmp_path, monkeypatch):
    monkeypatch.setattr(checkpoint, "_SECONDS_BETWEEN_SAVES", 0)
    monkeypatch.setattr(files, "LARGE_BYTES", 1000)  # a streamed fit comes back to Python at every step
    np.save(tmp_path / "rows.npy", ROWS)
    monkeypatch.chdir(tmp_path)
    return tmp_path / "model.json"


def interrupt(update):
    if update.stage == "Fitting" and update.done == 2:
        raise KeyboardInterrupt


@pytest.mark.parametrize(
    "options",
    [{}, {"noise": True}, {"covariance": "diag"}, {"labels": known_labels(len(ROWS))}, {"start": ROWS[::17_999]}],
    ids=lambda options: "-".join(options),
)
def test_an_interrupted_fit_goes_on_from_where_it_was(path, options):
    whole = gm.fit("rows.npy", 3, **options)
    with pytest.raises(KeyboardInterrupt):
        gm.fit("rows.npy", 3, checkpoint=path, progress=interrupt, **options)
    stages = set()
    resumed = gm.fit("rows.npy", 3, checkpoint=path, progress=lambda update: stages.add(update.stage), **options)
    assert stages == {"Fitting"}
    assert RESUMED in resumed.notes
    assert resumed.trace[0] == pytest.approx(whole.trace[2], rel=1e-12)
    assert resumed.loglik == pytest.approx(whole.loglik, abs=1e-3)
    assert gm.Mixture.load(path) == resumed.mixture


def test_a_fit_that_ran_out_of_steps_can_be_extended_from_another_source(path):
    short = gm.fit(ROWS, 3, max_iter=1, checkpoint=path)
    longer = gm.fit("rows.npy", 3, checkpoint=path)
    assert (short.converged, longer.converged) == (False, True)
    assert longer.trace[0] == pytest.approx(short.loglik, rel=1e-12)


@pytest.mark.parametrize(
    "other",
    [
        {"k": 3},
        {"seed": 1},
        {"steps": 1},
        {"covariance": "tied"},
        {"start": [[0, 0, 0], [0, 0, 1]]},
        {"data": np.roll(ROWS[::100], 1, axis=1)},
        {"sample_weight": np.tile([0.5, 1.5], 180)},
        {"labels": [1] + [None] * 359},
    ],
    ids=lambda other: "-".join(other),
)
def test_the_checkpoint_of_another_job_is_not_resumed(path, other):
    job = {"data": ROWS[::100], "k": 2}
    gm.fit(**job | other, checkpoint=path)
    fit = gm.fit(**job, checkpoint=path)
    assert RESUMED not in fit.notes
    assert fit.mixture == gm.fit(**job).mixture


def test_a_file_that_is_not_a_model_is_left_alone(path):
    path.write_text("a year's work")
    with pytest.raises(gm.GaussmixError, match="not a saved model"):
        gm.fit(ROWS, 2, checkpoint=path)
    assert path.read_text() == "a year's work"


def test_a_path_that_cannot_be_written(path):
    with pytest.raises(gm.GaussmixError, match="Cannot write"):
        gm.fit("rows.npy", 2, checkpoint=path.parent / "absent" / "model.json")
