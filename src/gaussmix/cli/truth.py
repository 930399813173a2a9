"""`--truth`: how the labels compare with known classes."""

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from ..agreement import Confusion, confusion
from ..display import Listing
from ..groups import Classifier, Grouped
from ..model.mixture import Mixture
from ..tables.categories import categories
from .inputs import Input
from .labelling import observed

_MOST_KINDS = 12  # of disagreement in a summary
_MOST_ROWS = 10  # of each kind


class Comparison(NamedTuple):
    confusion: Confusion
    disagreeing: pl.DataFrame
    """Each such row's number in the file, its class and its label."""

    def summary(self) -> list[str | Listing]:
        wrong, compared = len(self.disagreeing), int(self.confusion.counts.sum())
        parts: list[str | Listing] = [
            self.confusion.table,
            f"ARI {self.confusion.ari:.4f}. Rows that disagree: {wrong:,} of {compared:,}.",
        ]
        if not wrong:
            return parts
        first_rows = pl.col("row").head(_MOST_ROWS).cast(pl.String).str.join(", ")
        more = pl.when(pl.len() > _MOST_ROWS).then(pl.lit(", ...")).otherwise(pl.lit(""))
        kinds = self.disagreeing.group_by("class", self.confusion.noun, maintain_order=True)
        table = kinds.agg(count=pl.len(), rows=first_rows + more).sort("count", descending=True, maintain_order=True)
        cut_short = len(table) > _MOST_KINDS or table["count"][0] > _MOST_ROWS
        return [
            *parts,
            Listing(table.head(_MOST_KINDS).to_dict(as_series=False)),
            f"Rows are numbered as a spreadsheet shows the file{'; --json lists them all' * cut_short}.",
        ]

    def document(self) -> dict[str, Any]:
        names = ("ari", "accuracy", "classes", "components", "counts")
        return {name: getattr(self.confusion, name) for name in names} | {
            "disagreeing": self.disagreeing["row"].to_numpy()
        }


def compare(model: Mixture | Grouped, source: Input) -> Comparison:
    """Keeps three numbers for each row, and none of its measurements."""
    parts, code_of = [], dict[str, int]()
    for sheet in source.sheets:
        rows = source.measurements(sheet)
        classes, codes = categories(source.classes(sheet, "truth"), "--truth")
        # As text, since a class is read as a number only in a batch that has no other kind.
        shared = np.array([*(code_of.setdefault(str(name), len(code_of)) for name in classes), -1])
        labels = model.predict(rows, errors=source.errors(sheet))
        parts.append((sheet.rows, np.where(observed(rows), shared[codes], -1), labels))
    numbers, codes, labels = map(np.concatenate, zip(*parts, strict=True))
    whole = all(name.removeprefix("-").isdecimal() and str(int(name)) == name for name in code_of)
    found = confusion(np.array([*map(int if whole else str, code_of), None], object)[codes], labels)
    if isinstance(model, Classifier):  # whose labels are right only if they are the classes themselves
        missed = (codes >= 0) & (np.array([*code_of, ""])[codes] != labels.astype(str))
        found = replace(found, disagreeing=np.flatnonzero(missed))
    noun = "component" if isinstance(model, Mixture) else "label" if isinstance(model, Classifier) else model.noun
    wrong = found.disagreeing
    columns = {
        "row": numbers[wrong],
        "class": pl.Series(list(code_of)).gather(codes[wrong]),
        noun: pl.Series(labels[wrong].tolist(), strict=False),
    }
    return Comparison(replace(found, noun=noun), pl.DataFrame(columns))
