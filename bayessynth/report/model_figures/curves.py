"""What the model says about the predictors: centile curves, and each term's effect."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from bayessynth.errors import unknown
from bayessynth.gamlss import FittedGamlss, families
from bayessynth.gamlss.checks.sample import checked_rows, spaced_draws, weighted_quantiles
from bayessynth.gamlss.formula import Term, Variable, parse
from bayessynth.gamlss.variables import column_of, is_factor, is_number, labels
from bayessynth.method import Floats
from bayessynth.report.model_figures.canvas import BLUE, SKY, amount_scale, caption, grid, scale_axis
from bayessynth.report.style import COLOURS, GREY, INK, label, panels, plain
from bayessynth.transform import choose_transform

CENTILES = (1, 5, 25, 50, 75, 95, 99)
NEIGHBOURS = 1500  # records whose distributions are mixed
BANDWIDTH = 0.06  # as a share of the records
MOST_LEVELS = 12
MOST_TERMS = 18


def centiles(fitted: FittedGamlss, predictor: str | None = None) -> Figure | None:
    """Centiles over the data, along the named predictor or else mu's leading one, a number if it has any."""
    rows, data = checked_rows(fitted), fitted.observed
    X, y, weights = data.X.iloc[rows], data.y[rows], data.weights[rows]
    if predictor is None:
        used = [v.column for term in parse(fitted.formulas["mu"]) for v in term.variables]
        if not (used := [name for name in used if X[name].nunique() > 1]):
            return None
        predictor = next((name for name in used if _is_continuous(X[name])), used[0])
    column = column_of(Variable(predictor), X)
    figure, (axes,) = panels(1, 4.6)
    draw = _centile_curves if _is_continuous(column) else _centile_boxes
    x = draw(axes, fitted, X, weights, predictor)
    axes.plot(x, y, ".", color=INK, markersize=4, alpha=min(1, 18 / np.sqrt(len(y))), markeredgewidth=0)
    scale = amount_scale(fitted)
    scale_axis(axes, "y", scale, y)
    # A heavy tail's outer centiles can lie far beyond the data.
    scores = scale.forward(y)
    widest = scale.inverse(np.array([scores.min(), scores.max()]) + np.ptp(scores) * np.array([-0.2, 0.2]))
    axes.set_ylim(*np.clip(axes.get_ylim(), *widest))
    label(axes, "Fitted centiles", plain(predictor, 60), "Value")
    return figure


def _is_continuous(column: pd.Series) -> bool:
    return is_number(column) and column.nunique() > 4


def _mixture_centiles(fitted: FittedGamlss, X: pd.DataFrame, weights: Floats, uniforms: Floats) -> Floats:
    values = fitted.distribution(X, np.resize(spaced_draws(fitted, len(uniforms)), len(uniforms))).ppf(
        uniforms
    )
    shares = np.broadcast_to(weights, values.shape).ravel()
    scores: Floats = weighted_quantiles(values.ravel(), np.divide(CENTILES, 100), shares)
    return fitted.transform.inverse(scores)


def _uniforms(rows: int) -> Floats:
    """Stratified within each row, and reused along a curve, so that it comes out smooth."""
    strata = min(30_000 // rows, 100)
    offsets = (np.arange(rows) * 0.6180339887 + 0.5) % 1  # steps of the golden ratio spread evenly
    return np.asarray((np.arange(strata)[:, None] + offsets) / strata)


def _centile_curves(axes: Axes, fitted: FittedGamlss, X: pd.DataFrame, weights: Floats, name: str) -> Floats:
    x = X[name].to_numpy(float)
    known = np.flatnonzero(~np.isnan(x))
    near = known[np.argsort(x[known])][:: len(known) // NEIGHBOURS + 1]
    scale, points = choose_transform(x[known]), _points(x[known], 25)
    ranks, uniforms, curves = pd.Series(x[near]).rank(pct=True).to_numpy(), _uniforms(len(near)), []
    for point in points:
        distance = np.abs(ranks - np.interp(point, x[near], ranks)) / BANDWIDTH
        close = distance <= distance.min() + 2.5
        moved = X.iloc[near[close]].copy()
        moved[name] = point
        kernel = weights[near[close]] * np.exp(-(distance[close] ** 2) / 2)
        curves.append(_mixture_centiles(fitted, moved, kernel, uniforms[:, close]))
    lines = np.transpose(curves)
    for outer in range(len(CENTILES) // 2):
        axes.fill_between(points, lines[outer], lines[-1 - outer], color=SKY, alpha=0.2, linewidth=0)
    for centile, line in zip(CENTILES, lines, strict=True):
        axes.plot(points, line, color=BLUE, linewidth=2 if centile == 50 else 0.8, zorder=3)
    _centile_legend(axes)
    scale_axis(axes, "x", scale, points)
    return x


def _centile_boxes(axes: Axes, fitted: FittedGamlss, X: pd.DataFrame, weights: Floats, name: str) -> Floats:
    codes, levels = labels(Variable(name), X)
    largest, x = np.sort(np.argsort(-np.bincount(codes))[:MOST_LEVELS]), np.full(len(X), np.nan)
    for place, code in enumerate(largest):
        rows = np.flatnonzero(codes == code)
        x[rows] = place + np.random.default_rng(0).uniform(-0.3, 0.3, len(rows))
        lines = _mixture_centiles(fitted, X.iloc[rows], weights[rows], _uniforms(len(rows)))
        for outer in range(len(CENTILES) // 2):
            ends = [place - 0.4, place + 0.4]
            axes.fill_between(ends, lines[outer], lines[-1 - outer], color=SKY, alpha=0.2, linewidth=0)
        axes.hlines(lines[len(lines) // 2], place - 0.4, place + 0.4, color=BLUE, linewidth=2, zorder=3)
    axes.set_xticks(range(len(largest)), [plain(levels[code], 120 // len(largest)) for code in largest])
    _centile_legend(axes)
    return x


def _centile_legend(axes: Axes) -> None:
    axes.plot([], [], color=BLUE, linewidth=2, label="median")
    for depth in range(len(CENTILES) // 2, 0, -1):
        text = f"centiles {CENTILES[depth - 1]} to {CENTILES[-depth]}"
        axes.fill_between([], [], color=SKY, alpha=1 - 0.8**depth, linewidth=0, label=text)
    axes.legend(frameon=False, fontsize=9, ncols=4, loc="lower right", bbox_to_anchor=(1, 1), borderaxespad=0)


def _points(x: Floats, count: int) -> Floats:
    """Evenly spaced on the scale on which x is shown, or the values themselves if there are few."""
    if len(distinct := np.unique(x)) <= count:
        return distinct
    scale = choose_transform(x)
    low, high = scale.forward(distinct[[0, -1]])
    return scale.inverse(np.linspace(low, high, count))


def effects(fitted: FittedGamlss, parameter: str | None = None) -> Figure | None:
    """Each term's effect with its 95% band: all terms of the named parameter, or a share of each one's."""
    if parameter is not None and parameter not in fitted.formulas:
        raise unknown(f"parameter of {fitted.family}", parameter, fitted.formulas)
    X, shown = fitted.observed.X.iloc[checked_rows(fitted)], list[tuple[str, Term]]()
    for name, own in fitted.terms.items():
        terms = [term for term in parse(fitted.formulas[name]) if str(term) in own]
        if parameter in (None, name):
            shown += [(name, term) for term in terms[: None if parameter else MOST_TERMS // 2]]
    if not (shown := shown[: None if parameter else MOST_TERMS]):
        return None
    figure, panel_axes = grid(len(shown), 3, 2.3)
    for axes, (name, term) in zip(panel_axes, shown, strict=True):
        _effect(axes, fitted, X, name, term)
        link = families.named(fitted.family).parameters[name].link
        caption(axes, f"{'log ' * (link == 'log')}{name}: {plain(term, 32)}")
    return figure


def _effect(axes: Axes, fitted: FittedGamlss, X: pd.DataFrame, parameter: str, term: Term) -> None:
    """Along the term's first number, or else its first variable. An interaction's others are held fixed."""

    def by_level(variable: Variable) -> bool:
        coded = term.kind == "re" or variable.function in ("zero", "missing")
        return coded or is_factor(variable, X) or X[variable.column].nunique() < 2

    along, *others = sorted(term.variables, key=by_level)
    held = list(dict.fromkeys(each.column for each in others if each.column != along.column))
    if by_level(along):
        values, names = _levels(along, X)
    else:
        values = pd.Series(_points(X[along.column].dropna().to_numpy(float), 60))
        scale_axis(
            axes, "x", choose_transform(X[along.column].dropna().to_numpy(float)), np.asarray(values, float)
        )
    draws = spaced_draws(fitted, 400)
    average = fitted.effect(parameter, str(term), X.iloc[:: len(X) // 500 + 1], draws).mean(1, keepdims=True)
    for colour, fixed in zip(COLOURS[::2], _typical(X[held]), strict=False):
        frame = pd.DataFrame({along.column: values, **fixed})
        effect = fitted.effect(parameter, str(term), frame, draws) - average
        mean, (low, high) = effect.mean(axis=0), np.quantile(effect, [0.025, 0.975], axis=0)
        text = plain(", ".join(f"{v:.3g}" if isinstance(v, float) else str(v) for v in fixed.values()), 20)
        if not by_level(along):
            axes.fill_between(values, low, high, color=colour, alpha=0.25, linewidth=0)
            axes.plot(values, mean, color=colour, label=text)
            continue
        named = len(names) <= MOST_LEVELS
        places = np.arange(len(mean)) if named else mean.argsort().argsort()
        axes.vlines(places, low, high, color=colour, alpha=0.4, linewidth=min(2, 80 / len(mean)))
        axes.plot(places, mean, "o", color=colour, markersize=4 if named else 1.5, label=text)
        if named:
            slant = 30 if len(names) <= 6 else 60
            axes.set_xticks(places, [plain(name, 12) for name in names], rotation=slant, ha="right", size=8)
            axes.set_xlim(-0.5, len(names) - 0.5)
        else:
            label(axes, "", f"{len(names):,} levels, in order of effect")
    if not by_level(along):
        label(axes, "", plain(along.column))
    if held:
        axes.legend(title=plain(", ".join(held), 20), fontsize=7, title_fontsize=7, frameon=False)
    axes.axhline(0, color=GREY, linewidth=0.8)


def _levels(variable: Variable, X: pd.DataFrame) -> tuple[pd.Series, list[str]]:
    """A value of the column for each level of the variable, and the levels' names."""
    column = X[variable.column]
    flags = {"zero": column == 0, "missing": column.isna()}.get(variable.function)
    coded = X if flags is None else pd.DataFrame({variable.column: np.where(flags, "yes", "no")})
    codes, names = labels(Variable(variable.column), coded)
    return column.iloc[np.unique(codes, return_index=True)[1]].reset_index(drop=True), names


def _typical(X: pd.DataFrame) -> list[dict[str, object]]:
    """Low, middle and high values of numbers, with the commonest levels of categories."""
    options = {
        str(name): list(dict.fromkeys(c.quantile([0.1, 0.5, 0.9])))
        if is_number(c)
        else list(c.value_counts().index[:4])
        for name, c in X.items()
    }
    return [dict(zip(options, each, strict=True)) for each in zip(*options.values(), strict=False)] or [{}]
