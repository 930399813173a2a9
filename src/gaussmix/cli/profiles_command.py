"""The flags of `profiles`."""

from pathlib import Path
from typing import Annotated

from .flags import (
    MODEL,
    OUTPUT,
    ROLES,
    SEARCH,
    SWITCH,
    ColumnsFlag,
    DecimalFlag,
    EncodingFlag,
    FileArgument,
    HeaderFlag,
    NaFlag,
    SheetFlag,
    examples,
    option,
)
from .terminal import explained

EXAMPLES = examples(
    "profiles survey.sav --columns stress,sleep,mood --out results",
    "profiles survey.csv --covariates age,site --outcomes grade --choose 1,3 --out results",
)
Names = list[str] | None


def profiles(
    file: FileArgument,
    k: Annotated[str, option(MODEL, "The numbers of profiles to compare.", "K", "-k")] = "1-6",
    covariance: Annotated[
        str, option(MODEL, "tidyLPA's models 1, 2, 3 and 6, or families such as EEI.", "LIST")
    ] = "1,2,3,6",
    choose: Annotated[
        str | None, option(MODEL, "The model and k to describe, as in 1,3 or EEI,3. By default, least BIC.", "MODEL,K")
    ] = None,
    replicates: Annotated[int, option(MODEL, "For each bootstrap test of k against k - 1; 0 for none.", "N")] = 99,
    prior: Annotated[bool, option(MODEL, "Use a conjugate prior, with mclust's defaults.", SWITCH, "--prior")] = False,
    covariates: Annotated[Names, option(ROLES, "Columns that may predict the class.", "A,B")] = None,
    outcomes: Annotated[Names, option(ROLES, "Columns whose means may differ between classes.", "A,B")] = None,
    categorical: Annotated[Names, option(ROLES, "Those of them whose numbers are codes; '' for none.", "A,B")] = None,
    reference: Annotated[int, option(ROLES, "The class that the odds are against.", "N")] = 0,
    sample_weight: Annotated[str | None, option(ROLES, "Each row's weight.", "COLUMN")] = None,
    weight_kind: Annotated[
        str | None, option(ROLES, "frequency or sampling. By default, only whole numbers are frequencies.", "KIND")
    ] = None,
    json: Annotated[bool, option(OUTPUT, "Print one JSON object in place of the summary.", SWITCH, "--json")] = False,
    out: Annotated[
        Path | None, option(OUTPUT, "Write the report, tables, plots and labelled rows here.", "DIR")
    ] = None,
    columns: ColumnsFlag = None,
    na: NaFlag = None,
    decimal: DecimalFlag = None,
    sheet: SheetFlag = None,
    header: HeaderFlag = None,
    encoding: EncodingFlag = None,
    effort: Annotated[float, option(SEARCH, "How hard to search.", "X")] = 1,
    keep_best: Annotated[
        bool, option(SEARCH, "Take a better optimum that an independent start finds.", SWITCH, "--keep-best")
    ] = False,
    seed: Annotated[int, option(SEARCH, "The same seed gives the same result.", "N")] = 0,
    threads: Annotated[int | None, option(SEARCH, "All the processor's by default.", "N")] = None,
) -> None:
    """A latent profile analysis: compare models, then describe one with its outcomes and covariates."""
    flags = dict(locals())
    with explained():
        from .profiling import run_profiles

        run_profiles(flags)
