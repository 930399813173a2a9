"""Model files and pickles."""

import json
import pickle
from pathlib import Path

import naive
import numpy as np
import pandas as pd
import pytest

import gaussmix as gm

VERSION_1 = Path(__file__).with_name("model_version_1.json")
ROWS, CLASSES = naive.draw(0, naive.random_mixture(0, 2, 3, spread=5), 150)
FRAME = pd.DataFrame({"密度": ROWS[:, 0], "same": 2.5, "b": ROWS[:, 1], "sum": ROWS[:, 0] + ROWS[:, 1]})
CALLS = {
    **{family: (ROWS, {"covariance": family}) for family in ["VVV", "EEE", "VII", "VVE", "VEV"]},
    "t": (FRAME, {"distribution": "t"}),
    "low rank": (FRAME, {"covariance": "lowrank", "distribution": "t"}),
    "transforms": (np.exp(ROWS), {"transform": {0: "power", 2: "asinh"}}),
    "one column": (ROWS[:, 0], {}),
    "tiny": (ROWS * 1e-100, {}),
    "noise": (np.vstack([ROWS, [[40, 40, 40]]]), {"noise": True}),
    "set aside and named": (FRAME, {"labels": np.array(["é", "ß"])[CLASSES], "noise": True}),
}


@pytest.mark.parametrize("call", CALLS)
def test_saved_and_pickled_models_give_the_same_bits(call, tmp_path):
    data, options = CALLS[call]
    mixture = gm.fit(data, 2, **options).mixture
    mixture.save(tmp_path / "model.json")
    assert [path.name for path in tmp_path.iterdir()] == ["model.json"]
    for copy in [gm.Mixture.load(tmp_path / "model.json"), pickle.loads(pickle.dumps(mixture))]:
        assert (copy, hash(copy), repr(copy)) == (mixture, hash(mixture), repr(mixture))
        for name in ["weights", "means", "covariances"]:
            assert getattr(copy, name).tobytes() == getattr(mixture, name).tobytes()
        assert copy.logpdf(data).tobytes() == mixture.logpdf(data).tobytes()
        assert copy.posterior(data).tobytes() == mixture.posterior(data).tobytes()


def test_file_of_the_first_version_keeps_opening():
    mixture = gm.Mixture.load(VERSION_1)
    assert (mixture.columns, mixture.component_names) == (("x", "total", "y"), ("low", "high"))
    assert mixture.means.tolist() == [[0, 1, 1], [4, 7, 3]]
    gaussians = naive.Parameters(*(np.array(json.loads(VERSION_1.read_text())[f]) for f in naive.Parameters._fields))
    assert mixture.pdf([[1, 3, 2]]) == pytest.approx(np.exp(naive.logpdf([[1, 2]], gaussians)) + 0.1 / 150)


def test_any_number_and_any_name_reads_back_whichever_library_wrote_it(tmp_path):
    means = np.frombuffer(np.random.default_rng(0).bytes(8 * 3000), np.float64)
    means = np.append(means[np.isfinite(means)], [-0.0, 5e-324, 1.7976931348623157e308, 1e22, 2.0**64])
    for names in [None, ["café 密"]]:
        mixture, path = gm.Mixture(means=means, sds=1, columns=names), tmp_path / "model.json"
        mixture.save(path)
        document, copies = json.loads(path.read_bytes()), [gm.Mixture.load(path)]
        for encoding in ["utf-8", "utf-8-sig"]:
            path.write_text(json.dumps(document), encoding)
            copies.append(gm.Mixture.load(path))
        assert {(copy.means.tobytes(), copy.columns) for copy in copies} == {(means.tobytes(), mixture.columns)}


def test_a_name_that_is_not_text_is_refused_and_leaves_the_old_file(tmp_path):
    (path := tmp_path / "model.json").write_text("old")
    with pytest.raises(gm.GaussmixError, match="not valid text"):
        gm.Mixture(means=[0, 1], sds=1, columns=["caf\udce9"]).save(path)
    assert path.read_text() == "old"


DAMAGE = [None, "text", [], [[]], {}, -1, 1e999, [1e999, 0], [[1, 2], [3]], [0.5, 0.5, 0.5], [None, None], True]


@pytest.mark.parametrize(
    "field", ["format", "version", "weights", "means", "covariances", "noise", "set_aside", "columns"]
)
def test_damaged_field_is_refused(field, tmp_path):
    document, path = json.loads(VERSION_1.read_text()), tmp_path / "model.json"
    del document[field]
    for damage in [
        {},
        *({field: value} for value in DAMAGE if (field, value) not in [("columns", None), ("version", 1)]),
    ]:
        path.write_text(json.dumps(document | damage))
        with pytest.raises(gm.GaussmixError, match=r"model\.json"):
            gm.Mixture.load(path)


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("[[1.0, 0.5], [0.5, 2.0]]", "[[1.0, 5], [5, 2.0]]", "positive definite"),
        ("[[1.0, 0.5], [0.5, 2.0]]", "[[1.0, 0.5], [0.1, 2.0]]", "symmetric"),
        ('"kept": [0, 2]', '"kept": [0, 9]', "set aside"),
        ('"version": 1', '"version": 3', "Upgrade"),
        ("]}\n}", "", "damaged"),
    ],
)
def test_damage_is_named(old, new, cause, tmp_path):
    (tmp_path / "model.json").write_text(VERSION_1.read_text().replace(old, new))
    with pytest.raises(gm.GaussmixError, match=cause):
        gm.Mixture.load(tmp_path / "model.json")


def test_missing_file_and_missing_folder_are_named(tmp_path):
    with pytest.raises(gm.GaussmixError, match="absent"):
        gm.Mixture.load(tmp_path / "absent.json")
    (tmp_path / "file").touch()
    with pytest.raises(gm.GaussmixError, match="file"):
        gm.Mixture.load(VERSION_1).save(tmp_path / "file" / "model.json")


def test_every_result_pickles_and_prints():
    fit = gm.fit(ROWS, 2, prior=gm.Prior(), constraints=gm.Constraints(weights="equal"))
    errors = gm.bootstrap(fit, ROWS, 5)
    results = [fit, errors, gm.select(ROWS, [1, 2], "full"), gm.fit_each([ROWS, [1, 1]], 2)]
    for result in [*results, gm.likelihood_ratio_test(ROWS, 1, 3), gm.confusion(CLASSES, fit.predict(ROWS))]:
        copy = pickle.loads(pickle.dumps(result))
        assert (repr(copy), copy._repr_html_()) == (repr(result), result._repr_html_())
    np.testing.assert_array_equal(pickle.loads(pickle.dumps(errors.interval())).means, errors.interval().means)


def test_fit_is_immutable_and_holds_no_rows():
    fit = gm.fit(naive.groups(0, [5000, 5000], [0, 9])[0], 2)
    assert len(pickle.dumps(fit)) < 5000
    with pytest.raises(AttributeError):
        fit.loglik = 0
    with pytest.raises(ValueError, match="read-only"):
        fit.trace[0] = 0
