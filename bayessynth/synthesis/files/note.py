"""The public note of a release: what is synthetic, and how to analyse the copies."""

import textwrap
from collections.abc import Sequence
from importlib.metadata import version

from bayessynth.synthesis.synthesizer import Synthesizer

HEADING = "SYNTHETIC DATA"
_RULES = {
    "protected": ("protected partial synthesis", "(v + s) k/n + b/m"),
    "partial": ("partial synthesis", "v k/n + b/m"),
    "full": ("full synthesis or a single copy", "v (k/n + 1/m)"),
    "proper": ("proper full synthesis", "v (k/n + (1 + k/n)/m)"),
}
_SYMBOLS = {
    "v": "the mean of the copies' squared standard errors",
    "s": "the standard deviation of those squared errors",
    "b": "the variance of the estimates between copies",
}


def public_note(fitted: Synthesizer, names: Sequence[str], rows: int) -> str:
    """What users of a release must know. It has no seed, no estimate and no figure from the real values."""
    by_method: dict[str, list[str]] = {}
    for name in fitted.targets:
        method = fitted.plan.methods.get(name)
        label = "computed from other columns" if method is None else f"by {type(method).__name__.upper()}"
        by_method.setdefault(f"Synthetic, {label}", []).append(name)
    roles = {**by_method, "Real, as in the original": fitted.keep, "New identifiers": fitted.plan.replaced}
    files = names[0] if len(names) == 1 else f"{names[0]} to {names[-1]}"
    paragraphs = [
        HEADING,
        "These data are synthetic. The synthetic columns were drawn from a statistical model: they are not "
        "what any firm or person reported, and must not be used to judge one.",
        "WARNING: these are raw draws, made for research. They are not protected, can contain real values, "
        "and can give totals far from the real ones." * fitted.raw,
        f"Files: {files}, with {rows:,} rows{' each' * (len(names) > 1)}. The original has {fitted.rows:,}.",
        *(f"{role}: {', '.join(columns)}." for role, columns in roles.items() if columns),
        _how_to_weight(fitted),
        *_how_to_combine(fitted, len(names), rows),
        f"Made with bayessynth {version('bayessynth')}.",
    ]
    blocks = (each if each.startswith(" ") else textwrap.fill(each, 90) for each in paragraphs if each)
    return "\n\n".join(blocks) + "\n"


def _how_to_weight(fitted: Synthesizer) -> str:
    if fitted.weights is None:
        return ""
    if fitted.weights not in fitted.left_out:
        return f"Weight estimates by {fitted.weights}."
    if fitted.partial:
        return "The survey's weights are not in these files. Unweighted estimates describe the sample only."
    return "The rows are self-weighting: they stand for the population, and need no weights."


def _how_to_combine(fitted: Synthesizer, m: int, rows: int) -> list[str]:
    if fitted.partial and m > 1:
        rule = "partial" if fitted.raw else "protected"
    else:
        rule = "proper" if fitted.raw and fitted.gamlss and not fitted.partial else "full"
    name, variance = _RULES[rule]
    symbols = "".join(
        f"{letter} is {meaning}, " for letter, meaning in _SYMBOLS.items() if letter in variance
    )
    return [
        "Analyse each copy on its own; do not stack them. Report the mean of the copies' estimates. "
        f"Its variance follows the combining rule for {name}:",
        f"    T = {variance}",
        f"where {symbols}m = {m}, k = {rows} and n = {fitted.rows}. In Python:",
        f'    bayessynth.pool(estimates, variances, rule="{rule}", n={fitted.rows}, k={rows})',
    ]
