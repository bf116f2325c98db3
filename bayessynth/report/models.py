"""The sections of the report that come from the fits: formulas, diagnostics and the model's own risk."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from bayessynth.evaluation.signoff import FAIL, PASS
from bayessynth.gamlss import FittedGamlss, families
from bayessynth.report.blocks import Block, Section, Table, Text, Verdict
from bayessynth.synthesis import Synthesizer

GREEK = {"mu": "μ", "sigma": "σ", "nu": "ν", "tau": "τ"}


@dataclass(frozen=True)
class Review:
    """One posterior, with the releases that are drawn from it."""

    label: str
    names: list[str]
    fitted: FittedGamlss

    @property
    def title(self) -> str:
        return f"{self.label} ({', '.join(self.names)})"

    def verdict(self) -> Verdict:
        return Verdict(
            f"The model of {self.label}",
            PASS if self.fitted.diagnostics.ok else FAIL,
            str(self.fitted.diagnostics),
        )


def reviews(fits: Mapping[str, Synthesizer]) -> list[Review]:
    """A raw and a default release of one fit share their posterior, which is reviewed once."""
    found: dict[int, Review] = {}
    for name, fit in fits.items():
        for label, fitted in fit.gamlss.items():
            found.setdefault(id(fitted.posterior), Review(label, [], fitted)).names.append(name)
    return list(found.values())


def formulas(label: str, fitted: FittedGamlss) -> str:
    parameters = families.named(fitted.family).parameters
    scale = fitted.transform
    response = {"log": f"log({label})", "asinh": f"asinh({label} / {scale.unit:g})", "none": label}[
        scale.name
    ]
    sides = {
        f"{'log ' * (each.link == 'log')}{GREEK[name]}": fitted.formulas[name]
        for name, each in parameters.items()
    }
    lines = [f"{side:>5} = {formula}" for side, formula in sides.items()]
    return "\n".join(
        [f"{response} ~ {fitted.family}({', '.join(map(GREEK.__getitem__, parameters))})", "", *lines]
    )


def _model_blocks(fits: Mapping[str, Synthesizer], found: list[Review]) -> Iterator[Block]:
    for review in found:
        yield Text(review.title, "heading")
        yield Text(formulas(review.label, review.fitted), "code")
        yield Text("s() is a penalised smooth, and re() a partially pooled effect of each level.", "note")
        coefficients = review.fitted.coefficients.set_index(["parameter", "term"])
        yield Table.of(
            "Coefficients",
            coefficients,
            "Posterior means with 95% intervals, on the scale of each link.",
            True,
            150,
        )
    for name, fit in fits.items():
        yield Text(str(fit), "code", fold=f"How {name} is made")


def remarks(fits: Mapping[str, Synthesizer]) -> list[str]:
    """The fits' notes, each once, with the releases that it is true of unless that is all of them."""
    names: dict[str, list[str]] = {}
    for name, fit in fits.items():
        for note in (*fit.notes, *["Raw draws are unprotected, and meant for research."] * fit.raw):
            names.setdefault(note, []).append(name)
    return [note if len(each) == len(fits) else f"{note} ({', '.join(each)})" for note, each in names.items()]


def model_sections(fits: Mapping[str, Synthesizer], found: list[Review]) -> list[Section]:
    sections = {"Model": list(_model_blocks(fits, found))}
    return [Section(title, blocks) for title, blocks in sections.items() if blocks]
