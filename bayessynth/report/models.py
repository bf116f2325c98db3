"""The sections of the report that come from the fits: formulas and diagnostics."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from bayessynth.errors import listed
from bayessynth.evaluation.signoff import FAIL, NOT_ASSESSED, PASS
from bayessynth.gamlss import FittedGamlss, families
from bayessynth.gamlss.checks import Checks, run_checks
from bayessynth.report.blocks import Block, Cell, Picture, Section, Table, Text, Verdict
from bayessynth.report.model_figures import CAPTIONS, model_figures
from bayessynth.synthesis import Synthesizer

GREEK = {"mu": "μ", "sigma": "σ", "nu": "ν", "tau": "τ"}
REVIEW = "review"  # a model can miss a detail and still give a release that passes


@dataclass(frozen=True)
class Review:
    """One posterior, with the releases that are drawn from it. `checks` is empty if none were run."""

    label: str
    names: list[str]
    fitted: FittedGamlss
    checks: Checks

    @property
    def title(self) -> str:
        return f"{self.label} ({', '.join(self.names)})"


def reviews(fits: Mapping[str, Synthesizer], most_checked: int | None) -> list[Review]:
    """A raw and a default release of one fit share their posterior, which is reviewed once."""
    found: dict[int, Review] = {}
    for name, fit in fits.items():
        for label, fitted in fit.gamlss.items():
            if id(fitted.posterior) not in found:
                wanted = fitted.data is not None and (most_checked is None or len(found) < most_checked)
                found[id(fitted.posterior)] = Review(
                    label, [], fitted, run_checks(fitted) if wanted else Checks()
                )
            found[id(fitted.posterior)].names.append(name)
    return list(found.values())


def model_verdicts(found: list[Review]) -> list[Verdict]:
    verdicts = []
    for review in (each for each in found if each.checks):
        failed = [check.name for check in review.checks if not check.ok]
        if not review.fitted.diagnostics.ok:
            status, summary = FAIL, "The fit has not converged, so nothing drawn from it can be trusted."
        elif failed:
            status = REVIEW
            summary = (
                f"The fit has converged, but {len(failed)} of {len(review.checks)} checks find something "
                f"that the model misses: {listed(failed)}. Diagnostics, below, says what to try."
            )
        else:
            status, summary = PASS, f"The fit has converged and passes all {len(review.checks)} checks."
        verdicts.append(Verdict(f"The model of {review.label}", status, summary))
    if unchecked := [each.label for each in found if not each.checks]:
        summary = "Only convergence was checked. For the rest, run bayessynth diagnose with the real data."
        verdicts.append(Verdict(f"The model of {listed(unchecked)}", NOT_ASSESSED, summary))
    return verdicts


def _formulas(label: str, fitted: FittedGamlss) -> str:
    parameters, scale = families.named(fitted.family).parameters, fitted.transform
    response = {"log": f"log({label})", "asinh": f"asinh({label} / {scale.unit:g})", "none": label}[
        scale.name
    ]
    lines = [
        f"{'log' * (each.link == 'log'):>3} {GREEK[name]} = {fitted.formulas[name]}"
        for name, each in parameters.items()
    ]
    return "\n".join(
        [f"{response} ~ {fitted.family}({', '.join(GREEK[name] for name in parameters)})", "", *lines]
    )


def _model(fits: Mapping[str, Synthesizer], found: list[Review]) -> Iterator[Block]:
    for review in found:
        yield Text(review.title, "heading")
        yield Text(_formulas(review.label, review.fitted), "code")
        yield Text("s() is a penalised smooth, and re() a partially pooled effect of each level.", "note")
        yield Text(str(review.fitted.diagnostics), "note")
        if choice := review.fitted.choice:
            yield Table.of("Choice of family and transform", choice.table, choice.summary)
        coefficients = review.fitted.coefficients.set_index(["parameter", "term"])
        caption = "Posterior means with 95% intervals, on the scale of each link."
        yield Table.of("Coefficients", coefficients, caption, folded=True, most=150)
    for name, fit in fits.items():
        yield Text(str(fit), "code", fold=f"How {name} is made")


def _diagnostics(found: list[Review]) -> Iterator[Block]:
    for review in (each for each in found if each.checks):
        yield Text(review.title, "heading")
        rows = [
            [Cell(check.name), Cell("", PASS if check.ok else FAIL), Cell(check.verdict, small=check.advice)]
            for check in review.checks
        ]
        yield Table("", [], rows, prose=True)
        for title, figure in model_figures(review.fitted).items():
            yield Text(title, "subheading")
            yield Picture.of(title, figure, CAPTIONS.get(title, ""))


def model_sections(fits: Mapping[str, Synthesizer], found: list[Review]) -> list[Section]:
    sections = {"Model": list(_model(fits, found)), "Diagnostics": list(_diagnostics(found))}
    return [Section(title, blocks) for title, blocks in sections.items() if blocks]
