"""The sections of the report that come from an evaluation."""

from collections.abc import Callable, Iterator, Mapping
from functools import partial

import pandas as pd

from bayessynth.evaluation import Evaluation
from bayessynth.evaluation.display import BLANK, fixed, number
from bayessynth.report.blocks import Block, Cell, Picture, Section, Table, Text
from bayessynth.report.figures import evaluation_figures
from bayessynth.report.records import record_tables
from bayessynth.report.verdict import signoff_table
from bayessynth.synthesis import Synthesizer

SHOWN_TARGETS = 3
SHOWN_LEVELS = 25

MEANINGS = {
    "TCAP": "the keys give away the target's group",
    "DCAP": "a row with the same keys has the right group",
    "own_value": "own value returned",
    "real_value": "some record's real value released",
    "near": "own row has a near value",
    "near_largest": "the same, among the 20 largest",
    "near_wide": "own row is near at twice the margin",
    "near_wider": "the same, at four times the margin",
    "near_pooled": "the median of all copies is near",
    "near_mean": "the mean of all copies is near",
    "near_keys": "a row with the same keys has a near value",
    "near_rank": "near for someone who knows a large record's rank",
    "top": "largest values within 1%, rank by rank",
    "expected_match": "expected right matches (Reiter and Mitra)",
    "true_match": "single matches that are right",
    "false_match": "single matches that are wrong",
    "real_row": "a unique row comes back whole",
    "membership": "telling who was in the fit; 50 is guessing",
}
CAPTIONS = {
    "Utility and risk": "Small marks are single copies. A bar far past its circle means that the file leaks "
    "a record's own value; up to the circle is what anyone could predict.",
    "Domains": "The largest domains. A star marks a real total that fails a cell rule: do not publish it.",
}


def evaluation_sections(result: Evaluation, fits: Mapping[str, Synthesizer]) -> list[Section]:
    targets = list(dict.fromkeys([*result.amount_targets, *result.setting.targets]))[:SHOWN_TARGETS]
    pictures = {
        target: {
            title: Picture.of(f"{title}: {target}", figure, CAPTIONS.get(title, ""))
            for title, figure in evaluation_figures(result, target).items()
        }
        for target in targets
    }

    def by_target(title: str, tables: Mapping[str, list[Block]]) -> Iterator[Block]:
        for target in targets:
            picture = [pictures[target][title]] if title in pictures[target] else []
            if len(result.setting.targets) > 1 and (blocks := [*picture, *tables.get(target, [])]):
                yield from (Text(target, "heading"), *blocks)
            else:
                yield from (*picture, *tables.get(target, []))

    utility, risk, _ = (
        Table.of(title, frame.rename_axis([None] * frame.index.nlevels))
        for title, frame in result.headline().items()
    )
    notes = [Text(note, "note") for note in result.notes]
    if len(targets) < len(result.setting.targets):
        notes.append(
            Text(
                f"The sign-off covers every target. Figures and details are of the first {len(targets)}.",
                "note",
            )
        )
    amounts = [target for target in targets if target in result.amount_targets]
    sections: dict[str, list[Block]] = {
        "Sign-off": [
            signoff_table(result),
            *by_target("Utility and risk", {}),
            *(Text(each, "note") for each in _remarks(fits)),
        ],
        "Comparison": [utility, risk, *notes],
        "Distributions": [
            *by_target("Distribution", {t: [_spread(result, t)] for t in targets}),
            *_relations(result),
        ],
        "Domains": list(by_target("Domains", {target: _domains(result, target) for target in amounts})),
        "Risk and controls": list(
            by_target("Risk by size and by groups", {t: _controls(result, t) for t in targets})
        ),
        "Risk per record": list(by_target("", {t: list(record_tables(result, t, fits)) for t in targets})),
    }
    return [Section(title, blocks) for title, blocks in sections.items() if blocks]


def _remarks(fits: Mapping[str, Synthesizer]) -> list[str]:
    """The fits' notes, each once, with the releases that it is true of unless that is all of them."""
    names: dict[str, list[str]] = {}
    for name, fit in fits.items():
        for note in (*fit.notes, *["Raw draws are unprotected, and meant for research."] * fit.raw):
            names.setdefault(note, []).append(name)
    return [note if len(each) == len(fits) else f"{note} ({', '.join(each)})" for note, each in names.items()]


def _with_spread(mean: float, sd: float, show: Callable[[float], str] = number) -> Cell:
    return Cell(show(mean), small="" if pd.isna(sd) else f"± {show(sd)}")


def _beside_real(result: Evaluation, frame: pd.DataFrame) -> pd.DataFrame:
    """A frame of real, synthetic and sd by name, with the names moved into columns."""
    show = partial(fixed, decimals=3)
    cells = frame.apply(lambda row: _with_spread(row["synthetic"], row["sd"], show), axis=1)
    real = frame["real"].droplevel("name").map(show)
    by_name = (cells.xs(name).rename(name) for name in result.releases if name in cells)
    return pd.concat([real[~real.index.duplicated()], *by_name], axis=1)


def _spread(result: Evaluation, target: str) -> Table:
    columns = []
    if target in result.amount_targets:
        columns.append(result.part(result.summary, "(original)", target).iloc[0].rename("real"))
    for name in result.releases:
        each = result.part(result.spread, name, target)
        columns.append(pd.Series(list(map(_with_spread, each["mean"], each["sd"])), each.index, name=name))
    caption = "Means over the copies, with their standard deviation. Shares and risks are percentages."
    return Table.of(
        "Every measure, with its spread over copies", pd.concat(columns, axis=1), caption, True, 200
    )


def _relations(result: Evaluation) -> Iterator[Table]:
    for title, frame in {
        "Rank correlations with the target": result.correlations,
        "Change from one period to the next": result.changes,
        "Rows that break a rule (%)": result.violations,
    }.items():
        if len(frame):
            table = _beside_real(result, frame)
            yield Table.of(title, table, folded=len(table) > 6)


def _domains(result: Evaluation, target: str) -> list[Block]:
    parts = {name: part for name in result.releases if len(part := result.part(result.domains, name, target))}
    if not parts:
        return []
    real = next(iter(parts.values()))
    table = real[["records", "total_real", "mean_real"]].set_axis(
        ["records", "real total", "real mean"], axis=1
    )
    columns = [table, real["sensitive"].rename("cell rules")]
    for name, part in parts.items():
        spread = 100 * part["total_sd"] / part["total_real"].abs()
        cells = [
            _with_spread(*each, partial(fixed, decimals=1))
            for each in zip(part["error"], spread, strict=True)
        ]
        columns.append(pd.Series(cells, part.index, name=name).reindex(real.index))
    caption = "Under each name, the error of the total in percent, with its standard deviation over copies."
    return [
        Table.of(f"Totals by {column}", frame.droplevel("column"), caption, True, SHOWN_LEVELS)
        for column, frame in pd.concat(columns, axis=1).groupby("column", sort=False)
    ]


def _interval(row: pd.Series, name: str) -> Cell:
    if pd.isna(row.get(name)):
        return Cell(BLANK)
    low, high = row.reindex([f"{name}_low", f"{name}_high"])
    return Cell(
        fixed(row[name], 1),
        small="" if pd.isna(low) or pd.isna(high) else f"{fixed(low, 1)} to {fixed(high, 1)}",
    )


def _controls(result: Evaluation, target: str) -> list[Block]:
    titles = {
        "release": "release",
        "shuffled": "shuffled",
        "fitted": "in the fit",
        "holdout": "left out",
        "excess": "excess",
    }
    tables: list[Block] = [
        Text(
            "A shuffle scores what chance gives, and a record left out of the fit scores what anyone could "
            "predict. The excess is what the file leaks. All are percentages, with 95% intervals."
        )
    ]
    for name in result.releases:
        controls = result.part(result.controls, name, target)
        columns = [column for column in titles if column in controls and controls[column].notna().any()]
        rows = [
            [Cell(measure, small=meaning), *(_interval(controls.T[measure], column) for column in columns)]
            for measure, meaning in MEANINGS.items()
            if measure in controls.index
        ]
        tables.append(
            Table(name, ["", *(titles[column] for column in columns)], rows, folded=len(tables) > 1)
        )
    return tables
