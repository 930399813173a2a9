"""`profiles`: read, compare the models, describe one, write, tell."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from ..checks import whole_number
from ..display import Listing
from ..errors import GaussmixError
from ..model.prior import Prior
from ..model.structure.table import find_family
from ..notes import Note, Option
from ..results import Fit
from ..search.grid import Key
from ..tables import Table
from ..tables.files import Sheet
from ..tables.variables import Variable, check_categorical, read_with_variables
from ..verbs.bootstrap import Bootstrap, bootstrap
from ..verbs.latent_profiles.assignment import Classification, classification
from ..verbs.latent_profiles.covariates import CovariateEffects, covariate_effects
from ..verbs.latent_profiles.outcomes import OutcomeMeans, outcome_means
from ..verbs.latent_profiles.study import Profiles, parse_models, profiles, title
from ..verbs.options import Options
from ..verbs.selection import Request
from . import values
from .findings import Findings, data_section, distinct, fit_document, narrowed, without_notes
from .folder import LABELS, MODEL, REPORT, Folder
from .inputs import STDIN, on_disk, row_weights
from .terminal import flag, show, tell

_ERROR_REPLICATES = 499
_TABLES = {
    None: ["models", "classes", "profiles"],
    "outcomes": ["outcomes", "outcome_tests", "outcome_pairs"],
    "covariates": ["covariates", "covariate_tests"],
}


class Questionnaire(NamedTuple):
    sheet: Sheet
    answers: Table
    weighting: dict[str, Any]
    outcomes: list[Variable]
    covariates: list[Variable]


class Analysis(NamedTuple):
    study: Profiles
    key: Key
    quality: Classification
    errors: Bootstrap | None
    means: OutcomeMeans | None
    effects: CovariateEffects | None
    notes: list[str]

    @property
    def fit(self) -> Fit:
        return self.study.fits[self.key]

    @property
    def tables(self) -> dict[str, Listing]:
        """By the stem of each one's file."""
        means, effects = self.means, self.effects
        parts = {
            None: [self.study.table, self.quality.table, (self.errors or self.fit.mixture).table],
            "outcomes": [means.table, means.tests, means.pairwise] if means else [],
            "covariates": [effects.table, effects.tests] if effects else [],
        }
        return {stem: table for role in parts for stem, table in zip(_TABLES[role], parts[role], strict=False)}


def run_profiles(flags: Mapping[str, Any]) -> None:
    request = _request(flags["k"], flags["covariance"], "--covariance")
    choice = None if flags["choose"] is None else _choice(flags["choose"], request)
    options = {name: flags[name] for name in ("effort", "seed", "threads", "weight_kind")}
    Options(**options)
    whole_number(flags["reference"], Option("reference"), 0)
    stems = [stem for role, stems in _TABLES.items() if role is None or flags[role] for stem in stems]
    names = [MODEL, LABELS, REPORT, *(f"{stem}.csv" for stem in stems)]
    folder = flags["out"] and Folder(flags["out"], names, [flags["file"]])
    with on_disk(flags["file"]) as path:
        data = _read(path, flags)
        options |= data.weighting | {"prior": Prior() if flags["prior"] else None, "replicates": flags["replicates"]}
        options["keep_best"] = flags["keep_best"]
        study = profiles(data.answers, request.ks, request.covariances or "all", progress=True, **options)
        analysis = _analyse(study, choice, data, flags)
        found = _findings(analysis, data.answers, choice is None)
        if folder:
            name = "standard input" if flags["file"] == STDIN else flags["file"].absolute().name
            _write(folder, name, found, analysis, data)

    show(found.as_json() if flags["json"] else found.as_text())
    tell(found.notes if flags["json"] else found.further_notes)
    if folder:
        tell([str(folder.path / REPORT)], "Report")


def _request(k: str, models: str, name: str) -> Request:
    listed = [int(model) if model.isdecimal() else model for model in values.names([models], name)]
    return parse_models(values.component_counts(k), listed)


def _choice(text: str, request: Request) -> Key:
    model, _, k = text.rpartition(",")
    if not (model and k.strip().isdecimal() and int(k)):
        raise GaussmixError(f"--choose {text} is not understood. Give a model and its k, as in 1,3 or EEI,3.")
    chosen = _request(k, model, "--choose").families(2)
    if len(chosen) > 1 or chosen[0] not in request.families(2) or int(k) not in request.ks:
        raise GaussmixError(f"--choose {text} is not among the models that are compared. Widen -k or --covariance.")
    return chosen[0].code, int(k)


def _read(path: Any, flags: Mapping[str, Any]) -> Questionnaire:
    outcomes, covariates, columns, categorical = (
        values.names(flags[name], flag(name)) if any(flags[name] or ()) else []
        for name in ("outcomes", "covariates", "columns", "categorical")
    )
    names, weight = list(dict.fromkeys(outcomes + covariates)), flags["sample_weight"]
    check_categorical(categorical, names, "covariate or outcome")
    if flags["weight_kind"] and weight is None:
        raise GaussmixError("--weight-kind describes the rows' weights. Name their column with --sample-weight.")
    sheet, answers, found = read_with_variables(
        path,
        names,
        categorical if flags["categorical"] else None,
        keep=[] if weight is None else [weight],
        labelled=covariates,
        columns=columns or None,
        na=values.missing_codes(flags["na"]) if flags["na"] else None,
        **{name: flags[name] for name in ("decimal", "sheet", "header", "encoding")},
    )
    weighting = {"sample_weight": row_weights(sheet, weight), "weight_kind": flags["weight_kind"]}
    return Questionnaire(sheet, answers, weighting, [found[n] for n in outcomes], [found[n] for n in covariates])


def _analyse(study: Profiles, choice: Key | None, data: Questionnaire, flags: Mapping[str, Any]) -> Analysis:
    if choice is None:
        key = next(iter(study.selection.fits))
    else:
        key = choice if choice[0] in study.table["covariance"] else (find_family(choice[0], 1).code, choice[1])
    if key not in study.fits:
        raise GaussmixError(f"The chosen {title(key)} could not be fitted. ", study.rejected[key])
    fit, rows, weighting, notes = study.fits[key], data.answers, data.weighting, list[str]()
    try:
        options = {name: flags[name] for name in ("seed", "threads")}
        errors = bootstrap(fit, rows, _ERROR_REPLICATES, progress=True, **weighting, **options)
    except GaussmixError as error:
        errors = None
        notes.append(Note("The profiles have no intervals. ", error.note))
    means = effects = None
    if fit.k == 1 and (data.outcomes or data.covariates):
        notes.append("There is one profile, so outcomes and covariates have nothing to compare. See --choose.")
    if fit.k > 1 and data.outcomes:
        means = outcome_means(fit, rows, data.outcomes, **weighting)
    if fit.k > 1 and data.covariates:
        effects = covariate_effects(fit, rows, data.covariates, reference=flags["reference"], **weighting)
    return Analysis(study, key, classification(fit, rows, **weighting), errors, means, effects, notes)


def _findings(analysis: Analysis, answers: Table, by_bic: bool) -> Findings:
    study, key, quality, errors, means, effects, own_notes = analysis
    fit, columns = analysis.fit, answers.names or ()
    notes = [note for part in (study, fit, errors, means, effects) if part for note in part.notes] + own_notes
    heading = f"The rest describes {title(key)}{'; --choose picks another' * by_bic}."
    sections = {
        "Data": data_section(columns, study.notes),
        "Models compared": without_notes(study.summary()),
        "Model": [heading, *map(narrowed, without_notes(fit.summary()))],
    }
    for name, part in {"Classification": quality, "Outcomes": means, "Covariates": effects}.items():
        sections |= {name: without_notes(part.summary())} if part else {}
    return Findings(sections, distinct(notes), fit_document(fit, columns) | analysis.tables)


def _write(folder: Folder, name: str, found: Findings, analysis: Analysis, data: Questionnaire) -> None:
    from .. import plot  # Matplotlib takes a while to import
    from ..plot.figures import SIZE, FittedFigure
    from .labelling import scores
    from .outputs import saved_picture, with_scores, write_table
    from .report import render

    study, mixture, tables = analysis.study, analysis.fit.mixture, analysis.tables
    with folder.writing() as create:
        mixture.save(create(MODEL))
        write_table(create(LABELS), with_scores([(data.sheet.frame, scores(mixture, data.answers))], found.notes))
        for stem, table in tables.items():
            write_table(create(f"{stem}.csv"), [table.to_polars().fill_nan(None)])
        pictures, drawn = [], analysis.errors or analysis.fit
        for stem, standardise, caption in [
            ("profiles", False, "The mean of each column in each class."),
            ("profiles-standardised", True, "The same means, as z-scores."),
        ]:
            ax = (figure := FittedFigure(SIZE)).add_subplot()
            plot.profiles(drawn, data.answers, standardise=standardise, replicates=0, ax=ax, **data.weighting)
            pictures.append(saved_picture(create, stem, figure, caption))
        if len(study.fits.keys() - study.rejected.keys()) > 1:
            plot.bic(study, ax=(figure := FittedFigure(SIZE)).add_subplot())
            pictures.append(saved_picture(create, "criteria", figure, "BIC by model and k, without degenerate fits."))
        create(REPORT).write_bytes(render(name, found, pictures, {"Every parameter": tables["profiles"]}))
