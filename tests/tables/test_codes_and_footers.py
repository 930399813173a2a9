"""Missing-value codes and summary rows are not data, however the file is read; real extremes are."""

import io
import json

import numpy as np
import polars as pl
import pytest
import xlsxwriter
from numpy.testing import assert_allclose, assert_array_equal
from typer.testing import CliRunner

import gaussmix as gm
from gaussmix.cli.app import app
from gaussmix.sources import files
from gaussmix.tables import binary, delimited, text
from gaussmix.tables.files import scan

N = 200
ROWS = np.random.default_rng(0).normal([50, 30], 2, (N, 2)).round(2)
COLUMNS = {
    "normal": lambda rng: rng.normal(50, 2, N).round(2),
    "centred": lambda rng: rng.normal(0, 9, N).round(1),
    "ratings": lambda rng: rng.integers(1, 6, N),
    "ages": lambda rng: rng.integers(18, 90, N),
    "masses": lambda rng: rng.uniform(2700, 6300, N).round(),
    "skewed": lambda rng: rng.lognormal(2, 1, N).round(),
}


@pytest.fixture(autouse=True)
def small_batches(monkeypatch):
    monkeypatch.setattr(text, "BLOCK_BYTES", 300)
    monkeypatch.setattr(delimited, "_FIRST_BLOCK_BYTES", 300)
    monkeypatch.setattr(binary, "BATCH_CELLS", 60)


def csv(rows, foot=""):
    return ("name,a,b\n" + "".join(f"s{i},{a},{b}\n" for i, (a, b) in enumerate(rows)) + foot).encode()


def read(source, **options):
    """The whole table, which a pass in batches must match."""
    whole, scanned = gm.read(source, **options), scan(source, **options)
    sheets = list(scanned)
    assert_array_equal(np.vstack([sheet.table.values for sheet in sheets]), whole.values)
    assert sum(len(sheet.frame) for sheet in sheets) == len(whole.values)
    assert scanned.notes == whole.notes
    return whole


@pytest.mark.parametrize(
    ("column", "codes"),
    [
        ("normal", [-999]),
        ("normal", [-99, -88, -88]),
        ("normal", [998, 999, 999]),
        ("normal", [-200, -200]),
        ("normal", [-99, 999]),
        ("centred", [-99.9]),
        ("centred", [-9999, 9999.99]),
        ("ratings", [97, 98, 99]),
        ("ratings", [-9] * 9),
        ("ages", [999]),
        ("masses", [-99]),
        ("masses", [9999] * 3),
        ("skewed", [99999]),
        ("centred", [-3.4028235e38, 9.96921e36]),
    ],
)
@pytest.mark.parametrize("seed", range(3))
def test_codes_are_missing_wherever_they_lie(column, codes, seed):
    rng = np.random.default_rng(seed)
    rows, places = np.c_[COLUMNS[column](rng), ROWS[:, 1]], rng.choice(N, len(codes), replace=False)
    rows[places, 0] = codes
    data, kept = csv(rows), rows.copy()
    rows[places, 0] = np.nan
    assert_array_equal(read(data).values, rows)
    assert f"{codes[0]:.7g} lies apart" in " ".join(read(data).notes)
    assert_array_equal(read(data, na=[]).values, kept)


@pytest.mark.parametrize(
    "draw",
    [
        lambda rng: np.r_[rng.normal(50, 2, N - 1), 5000],
        lambda rng: np.r_[rng.integers(18, 80, N - 1), 99],
        lambda rng: np.r_[rng.normal(20, 2, N - 30), [100] * 30],
        lambda rng: np.r_[rng.normal(500, 20, N - 30), [0] * 30],
        lambda rng: np.r_[rng.normal(500, 20, N - 30), [65535] * 30],
        lambda rng: np.r_[rng.normal(5, 10, N - 5), [-100] * 5],
        lambda rng: np.minimum(rng.lognormal(5, 1, N).round(), 999),
        lambda rng: np.minimum(rng.pareto(1.5, N) * 20, 99.9),
        lambda rng: np.maximum(rng.normal(-75, 15, N).round(), -99),
        lambda rng: rng.negative_binomial(1, 0.05, N),
        lambda rng: rng.integers(-1, 2, N),
        lambda rng: rng.choice([-1, 1], N),
        lambda rng: rng.integers(-2, 30, N) * 100,
        lambda rng: rng.choice([199, 299, 499, 999], N),
    ],
)
def test_real_extremes_ceilings_and_piles_stay(draw):
    for seed in range(5):
        rows = np.c_[draw(np.random.default_rng(seed)), ROWS[:, 1]]
        assert_array_equal(gm.read(csv(rows)).values, rows)


def test_listed_numbers_replace_the_guess_and_listed_words_do_not():
    data = csv([*ROWS, (-999, 9999), ("ND", 30)])
    assert np.isnan(read(data, na="ND").values).sum() == 3
    listed = read(data, na=["ND", -999])
    assert_array_equal(listed.values[-2], [np.nan, 9999])
    assert "na=[9999]" in listed.notes[-1]


@pytest.mark.parametrize(
    "foot",
    [
        "Total,10000,6000\n",
        "Mean,50,30\nSD,2,2\nn,200,200\n",
        "Mean,50,30\nSD,2,2\nSkewness,0.1,0.2\n",
        "count,200,200\nmean,50,30\nstd,2,2\nmin,44,24\n25%,49,29\n50%,50,30\n75%,51,31\nmax,56,36\n",
        "Total,10000,6000\nSource: our lab, 2020\n",
        "Min,44,24\nMax,56,36\n",
        "\nGrand total (all sites):,10000\n",
        "合计,10000,6000\n",
        "Mean ± SD,50 ± 2,30 ± 2\n",
        "Total,10000,6000\nSource: our lab,,\n",
        "\nMeasured by us, in spring, at dawn, twice\n",
        "```\n",
        ",{},{}\n".format(*ROWS.sum(axis=0).round(1)),
        "Keskiarvo,{},{}\n".format(*ROWS.mean(axis=0).round(3)),
        "SD,{},{}\n".format(*ROWS.std(axis=0, ddof=1).round(3)),
        ",{},{}\n,{},{}\n".format(*ROWS.mean(axis=0).round(3), *ROWS.std(axis=0).round(3)),
    ],
)
def test_a_footer_is_left_out_wherever_a_block_ends(foot, monkeypatch):
    data = csv(ROWS, foot)
    for size in range(len(data) - len(foot) - 8, len(data) + 8, 5):
        monkeypatch.setattr(text, "BLOCK_BYTES", size)
        table = read(data)
        assert_array_equal(table.values, ROWS)
        assert table.notes[-1].startswith("Left out the rows from 20")


@pytest.mark.parametrize("foot", ["Max,50,30\n", "SD,50,30\n", "Total Recall,50,30\n", "New York,,\n", "s,5000,30\n"])
def test_a_last_row_of_data_stays(foot):
    assert len(read(csv(ROWS, foot)).values) == N + 1


@pytest.mark.parametrize("seed", range(5))
def test_a_last_row_that_could_be_the_mean_by_chance_stays(seed):
    rng = np.random.default_rng(seed)
    for rows in (rng.integers(1, 6, (N, 2)), rng.normal(0, 1, (N, 2)).round(1), rng.choice([-500, 500], (N, 2))):
        rows = np.r_[rows, 2 * rows.mean(axis=0).round() - rows, [rows.mean(axis=0).round()]]
        assert_array_equal(read(csv(rows)).values, rows)


@pytest.mark.parametrize("row", ["Total,10000,6000", "-,-,-", ",-,-", ",mm Hg,-"])
def test_a_total_or_units_under_the_header_are_skipped(row):
    assert_array_equal(read(csv(ROWS).replace(b"s0,", f"{row}\ns0,".encode())).values, ROWS)


@pytest.mark.parametrize("cell", ["{} mm Hg", "{}bpm", "{} m s-1", "R$ {}", "USD {}"])
def test_any_unit_that_every_cell_has_is_dropped(cell):
    assert_array_equal(read(csv((cell.format(a), b) for a, b in ROWS)).values, ROWS)


def test_a_row_called_total_above_other_data_stays():
    assert len(read(csv(ROWS).replace(b"s195,", b"Total,")).values) == N


def test_a_class_called_average_is_no_summary():
    assert len(read(csv(ROWS, "average,50,30\n").replace(b"s7,", b"average,")).values) == N + 1


def test_a_summary_does_not_hide_the_row_numbers():
    for label in ("Total", ""):
        data = csv(ROWS, "{},{},{}\n".format(label, *ROWS.sum(axis=0))).replace(b"\ns", b"\n")
        assert_array_equal(read(data).values, ROWS)


def test_a_row_cut_short_is_still_an_error():
    with pytest.raises(gm.GaussmixError, match="Row 202 has 2 cells"):
        read(csv(ROWS, "s200,49"))


@pytest.mark.parametrize("streamed", [False, True])
@pytest.mark.parametrize("kind", ["csv", "xlsx", "parquet"])
def test_every_way_in_gives_the_same_rows(kind, streamed, tmp_path, monkeypatch):
    monkeypatch.setattr(files, "LARGE_BYTES", 100 if streamed else 1 << 20)
    monkeypatch.setattr("gaussmix.plot.overview", lambda *args, **options: {})
    clean = ROWS.copy()
    clean[[3, 150], 0] = np.nan
    frame = pl.read_csv(csv(np.nan_to_num(clean, nan=-999), "Total,10000,6000\n"))
    path = tmp_path / f"rows.{kind}"
    if kind == "xlsx":
        with xlsxwriter.Workbook(path) as book:
            frame.write_excel(book)
    else:
        getattr(frame, f"write_{kind}")(path)

    def command(*words):
        return CliRunner().invoke(app, list(map(str, words)), catch_exceptions=False).stdout

    assert_array_equal(read(path).values, clean)
    assert_array_equal(read(path, na=[]).values, frame["a", "b"].to_numpy())
    fit = gm.fit(path, 1)
    assert fit.loglik == pytest.approx(gm.fit(clean, 1).loglik)
    assert_allclose(fit.mixture.logpdf(path), fit.mixture.logpdf(clean))
    found = json.loads(command("fit", path, "-k", 1, "--json", "--out", tmp_path / "out"))
    assert found["loglik"] == pytest.approx(fit.loglik)
    assert sum("--na ''" in note for note in found["notes"]) == 2
    assert pl.read_csv(tmp_path / "out" / "labels.csv")["name", "a", "b"].equals(frame[:N])
    predicted = pl.read_csv(io.StringIO(command("predict", tmp_path / "out" / "model.json", path)))
    assert_allclose(predicted["log_density"], fit.mixture.logpdf(clean), rtol=1e-4)
    kept = json.loads(command("fit", path, "-k", 1, "--json", "--na", ""))
    assert_allclose(kept["means"][0], frame["a", "b"].mean().row(0))
