"""The commands and their flags. Each imports its work when it runs, so that help is quick."""

from pathlib import Path
from typing import Annotated

import typer

from .. import __version__
from . import groups_commands, profiles_command
from .flags import (
    MODEL,
    OUTPUT,
    ROLES,
    SEARCH,
    SWITCH,
    ColumnsFlag,
    CsvFlag,
    DecimalFlag,
    EncodingFlag,
    ErrorsFlag,
    FileArgument,
    HeaderFlag,
    IntervalsFlag,
    ModelArgument,
    NaFlag,
    SheetFlag,
    TruncationFlag,
    examples,
    option,
)
from .terminal import explained

app = typer.Typer(add_completion=False, no_args_is_help=True, pretty_exceptions_enable=False)


def _show_version(wanted: bool) -> None:
    if wanted:
        print(f"gaussmix {__version__}")
        raise typer.Exit


@app.callback(epilog=examples("fit data.xlsx --out results", "predict results/model.json new.csv", "fit --help"))
def gaussmix(
    version: Annotated[bool, typer.Option("--version", callback=_show_version, help="Show the version.")] = False,
) -> None:
    """Gaussian mixtures: from a table to clusters, thresholds and a report."""


@app.command(
    epilog=examples(
        "fit data.xlsx --out results",
        "fit penguins.csv -k 3 --truth label",
        "fit coins.csv --start 0,1 --sds 1,1 --bootstrap 999",
        "fit titres.csv -k 2 --columns igg --by site --json",
        "fit histogram.csv -k 2 --intervals lower,upper --sample-weight count",
    )
)
def fit(
    file: FileArgument,
    k: Annotated[str | None, option(MODEL, "Components: 3, or a choice such as 1-9 (the default).", "K", "-k")] = None,
    covariance: Annotated[
        str | None,
        option(
            MODEL,
            "full, tied, diag, spherical, lowrank, an mclust code, a list, or all. Full for one k, else all.",
            "NAME",
        ),
    ] = None,
    distribution: Annotated[
        str | None, option(MODEL, "normal (the default), t for heavy tails, or both: normal,t.", "NAME")
    ] = None,
    df: Annotated[str | None, option(MODEL, "Degrees of freedom of t: a number, or equal. Else one each.", "X")] = None,
    transform: Annotated[
        str | None,
        option(MODEL, "log, logit, asinh or power; a choice such as none,log; or by column: a=log,b=logit.", "NAME"),
    ] = None,
    rank: Annotated[
        int | None, option(MODEL, "Factors of a low-rank covariance. Else chosen from the data.", "N")
    ] = None,
    truncation: TruncationFlag = None,
    criterion: Annotated[str | None, option(MODEL, "Choose by bic (the default), icl, aic or sabic.", "NAME")] = None,
    weights: Annotated[str | None, option(MODEL, "Fixed mixing weights: 0.3,0.7 or equal.", "LIST")] = None,
    means: Annotated[str | None, option(MODEL, "Fixed or shared means: 0,free or -a,a or '0,0;5,5'.", "LIST")] = None,
    sds: Annotated[str | None, option(MODEL, "Fixed or shared standard deviations: 1,1 or a,2a.", "LIST")] = None,
    covariances: Annotated[str | None, option(MODEL, "Fixed variances, or matrices as JSON.", "LIST")] = None,
    noise: Annotated[bool, option(MODEL, "Add a uniform component for outliers.", SWITCH, "--noise")] = False,
    prior: Annotated[bool, option(MODEL, "Use a conjugate prior, with mclust's defaults.", SWITCH, "--prior")] = False,
    truth: Annotated[str | None, option(ROLES, "True classes, to compare with the result.", "COLUMN")] = None,
    labels: Annotated[
        str | None, option(ROLES, "Known classes that guide the fit; blank if unknown.", "COLUMN")
    ] = None,
    sample_weight: Annotated[str | None, option(ROLES, "Each row's weight.", "COLUMN")] = None,
    weight_kind: Annotated[
        str | None, option(ROLES, "frequency or sampling. By default, only whole numbers are frequencies.", "KIND")
    ] = None,
    errors: ErrorsFlag = None,
    intervals: IntervalsFlag = None,
    by: Annotated[str | None, option(ROLES, "Fit each group of rows separately.", "COLUMN")] = None,
    each: Annotated[bool, option(ROLES, "Fit each column separately.", SWITCH, "--each")] = False,
    json: Annotated[bool, option(OUTPUT, "Print one JSON object in place of the summary.", SWITCH, "--json")] = False,
    out: Annotated[Path | None, option(OUTPUT, "Write the model, labelled rows, plots and report here.", "DIR")] = None,
    bootstrap: Annotated[int | None, option(OUTPUT, "Standard errors from N replicates.", "N")] = None,
    parametric: Annotated[bool, option(OUTPUT, "Draw the replicates from the fit.", SWITCH, "--parametric")] = False,
    certainty: Annotated[float | None, option(OUTPUT, "Needed outside the grey zone; 0.95 by default.", "P")] = None,
    columns: ColumnsFlag = None,
    na: NaFlag = None,
    decimal: DecimalFlag = None,
    sheet: SheetFlag = None,
    header: HeaderFlag = None,
    encoding: EncodingFlag = None,
    start: Annotated[
        str | None, option(SEARCH, "No search: start from a saved model, or from means: 0,1 or '0,0;5,5'.", "START")
    ] = None,
    steps: Annotated[int | None, option(SEARCH, "Take exactly this many textbook EM steps.", "N")] = None,
    effort: Annotated[float | None, option(SEARCH, "How hard to search; 1 by default.", "X")] = None,
    tol: Annotated[float | None, option(SEARCH, "Stop this close to the limit of the log-likelihood.", "X")] = None,
    max_iter: Annotated[int | None, option(SEARCH, "The most steps of the final run.", "N")] = None,
    seed: Annotated[int, option(SEARCH, "The same seed gives the same result.", "N")] = 0,
    threads: Annotated[int | None, option(SEARCH, "All the processor's by default.", "N")] = None,
    checkpoint: Annotated[
        Path | None, option(SEARCH, "Keep the current model here, and resume from it.", "FILE")
    ] = None,
    scheduler: Annotated[str | None, option(SEARCH, "Fit on this Dask cluster.", "ADDRESS")] = None,
) -> None:
    """Fit a mixture. Without -k, choose the number of components and the family."""
    flags = dict(locals())
    with explained():
        from .fitting import run_fit

        run_fit(flags)


@app.command(
    epilog=examples("predict results/model.json new.csv", "predict results/model.json big.parquet --out labels.csv")
)
def predict(
    model: ModelArgument,
    file: FileArgument,
    out: CsvFlag = None,
    errors: ErrorsFlag = None,
    truncation: TruncationFlag = None,
    intervals: IntervalsFlag = None,
    columns: ColumnsFlag = None,
    na: NaFlag = None,
    decimal: DecimalFlag = None,
    sheet: SheetFlag = None,
    header: HeaderFlag = None,
    encoding: EncodingFlag = None,
) -> None:
    """Add the label, posteriors, uncertainty and log-density to each row, as CSV."""
    flags = dict(locals())
    with explained():
        from .applying import run_predict

        run_predict(model, file, out, flags)


@app.command(epilog=examples("sample results/model.json -n 1000 --seed 1 --out simulated.csv"))
def sample(
    model: ModelArgument,
    n: Annotated[int, option(OUTPUT, "The number of rows.", "N", "-n")] = 100,
    seed: Annotated[int | None, option(OUTPUT, "Makes the draw repeatable.", "N")] = None,
    out: CsvFlag = None,
) -> None:
    """Draw rows from a model, each with the component that it came from, as CSV."""
    with explained():
        from .applying import run_sample

        run_sample(model, n, seed, out)


app.command(epilog=groups_commands.CLUSTER_EXAMPLES)(groups_commands.cluster)
app.command(epilog=groups_commands.TRAIN_EXAMPLES)(groups_commands.train)
app.command(epilog=profiles_command.EXAMPLES)(profiles_command.profiles)
