"""The flags of `cluster` and `train`."""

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

CLUSTER_EXAMPLES = examples("cluster cells.csv --out results", "cluster penguins.csv -k 3 --truth label")
TRAIN_EXAMPLES = examples("train penguins.csv --labels label --out species", "predict species/model.json new.csv")

Transform = Annotated[
    str, option(MODEL, "auto, none, log, logit, asinh or power; or by column: a=log,b=logit.", "NAME")
]
Weight = Annotated[str | None, option(ROLES, "Each row's weight.", "COLUMN")]
WeightKind = Annotated[
    str | None, option(ROLES, "frequency or sampling. By default, only whole numbers are frequencies.", "KIND")
]
Json = Annotated[bool, option(OUTPUT, "Print one JSON object in place of the summary.", SWITCH, "--json")]
Out = Annotated[Path | None, option(OUTPUT, "Write the model, labelled rows, plots and report here.", "DIR")]
Seed = Annotated[int, option(SEARCH, "The same seed gives the same result.", "N")]
Threads = Annotated[int | None, option(SEARCH, "All the processor's by default.", "N")]


def cluster(
    file: FileArgument,
    k: Annotated[int | None, option(MODEL, "The number of groups; by default the clearest.", "K", "-k")] = None,
    transform: Transform = "auto",
    truth: Annotated[str | None, option(ROLES, "True classes, to compare with the result.", "COLUMN")] = None,
    sample_weight: Weight = None,
    weight_kind: WeightKind = None,
    json: Json = False,
    out: Out = None,
    columns: ColumnsFlag = None,
    na: NaFlag = None,
    decimal: DecimalFlag = None,
    sheet: SheetFlag = None,
    header: HeaderFlag = None,
    encoding: EncodingFlag = None,
    seed: Seed = 0,
    threads: Threads = None,
) -> None:
    """Find groups of any shape, and how many there are."""
    flags = dict(locals())
    with explained():
        from .grouping import run_cluster

        run_cluster(flags)


def train(
    file: FileArgument,
    labels: Annotated[str, option(ROLES, "Each row's class; blank if unknown.", "COLUMN")],
    priors: Annotated[
        str | None, option(MODEL, "The classes' probabilities in new data: equal, or a=0.9,b=0.1.", "LIST")
    ] = None,
    transform: Transform = "auto",
    sample_weight: Weight = None,
    weight_kind: WeightKind = None,
    json: Json = False,
    out: Out = None,
    columns: ColumnsFlag = None,
    na: NaFlag = None,
    decimal: DecimalFlag = None,
    sheet: SheetFlag = None,
    header: HeaderFlag = None,
    encoding: EncodingFlag = None,
    seed: Seed = 0,
    threads: Threads = None,
) -> None:
    """Learn known classes, so that predict can classify new rows."""
    flags = dict(locals())
    with explained():
        from .grouping import run_train

        run_train(flags)
