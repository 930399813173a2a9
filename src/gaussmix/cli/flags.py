"""The flags that several commands share, and the makings of the others."""

from pathlib import Path
from typing import Annotated, Any

import typer

READ, ROLES, MODEL, SEARCH, OUTPUT = "Reading the file", "Columns with a role", "Model", "Search", "Output"
SWITCH = " "  # takes no value, so the help should show none


def option(panel: str, help: str, metavar: str, *names: str) -> Any:
    return typer.Option(*names, help=help, metavar=metavar, rich_help_panel=panel)


def examples(*lines: str) -> str:
    return "\n\n".join(["[bold]Examples[/bold]", "\n".join(f"gaussmix {line}" for line in lines)])


FileArgument = Annotated[
    Path,
    typer.Argument(
        metavar="FILE", help="CSV, TSV, aligned text, gzip, Excel, Parquet, SPSS, Stata or .npy; - for stdin."
    ),
]
ModelArgument = Annotated[Path, typer.Argument(metavar="MODEL", help="A model.json written by --out.")]
ColumnsFlag = Annotated[list[str] | None, option(READ, "The columns to use.", "A,B")]
NaFlag = Annotated[
    list[str] | None,
    option(
        READ, "A value that means missing; may be repeated. '' keeps codes such as -999, and summary rows.", "VALUE"
    ),
]
DecimalFlag = Annotated[str | None, option(READ, "The decimal mark: . or ,", "MARK")]
SheetFlag = Annotated[str | None, option(READ, "A workbook's sheet, by name or by number from 1.", "NAME")]
HeaderFlag = Annotated[
    bool | None, option(READ, "Whether the first row names the columns.", SWITCH, "--header/--no-header")
]
EncodingFlag = Annotated[str | None, option(READ, "The text's encoding, such as gbk.", "NAME")]
IntervalsFlag = Annotated[
    str | None, option(ROLES, "The bounds of binned or censored values. A blank is an open end.", "LOWER,UPPER")
]
ErrorsFlag = Annotated[str | None, option(ROLES, "The sds of the measurements' errors, in their order.", "A,B")]
TruncationFlag = Annotated[
    list[str] | None, option(MODEL, "Rows outside were never recorded: 5,9 or 0,inf or 'a=5,9;b=0,inf'.", "BOUNDS")
]
CsvFlag = Annotated[Path | None, option(OUTPUT, "Write the CSV here, not to standard output.", "FILE")]
