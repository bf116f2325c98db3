"""Formulas, read by a small grammar and never evaluated.

formula   = product ("+" product)*
product   = atom (("*" | ":") atom)*
atom      = "1" | "(" formula ")" | "s(" variable ["," "k" "=" number] ")" | "re(" column ")" | variable
variable  = column | function "(" column ["/" number] ")"
"""

import re
from dataclasses import dataclass
from itertools import product

from bayessynth.errors import BayessynthError, unknown

FUNCTIONS = ("log", "asinh", "sqrt", "factor", "zero", "missing")
DEFAULT_BASIS = 10
MAX_TERMS = 500
MAX_NESTING = 20

_NAME = r"[^\W\d][\w.]*"
_TOKEN = re.compile(rf"`(?:[^`]|``)*`|{_NAME}|\d+\.?\d*(?:e[-+]?\d+)?|\S")


@dataclass(frozen=True)
class Variable:
    """A column, or one of FUNCTIONS of the column divided by `unit`."""

    column: str
    function: str = ""
    unit: float = 1.0

    def __str__(self) -> str:
        plain = re.fullmatch(_NAME, self.column)
        text = self.column if plain else "`" + self.column.replace("`", "``") + "`"
        if self.unit != 1:
            text += f" / {self.unit:.15g}"
        return f"{self.function}({text})" if self.function else text


@dataclass(frozen=True)
class Term:
    """A product of variables (the intercept has none), or with `kind` "s" or "re" a penalised term."""

    variables: tuple[Variable, ...] = ()
    kind: str = ""
    k: int = DEFAULT_BASIS

    def __str__(self) -> str:
        inner = ":".join(map(str, self.variables)) or "Intercept"
        size = f", k={self.k}" if self.k != DEFAULT_BASIS else ""
        return f"{self.kind}({inner}{size})" if self.kind else inner


def parse(formula: str) -> tuple[Term, ...]:
    """The terms of a formula, each once: the intercept, those written and those that they imply.

    A smooth implies its straight line, and an interaction its main effects.
    """
    if not isinstance(formula, str):
        raise BayessynthError(f'A formula is text such as "log(employees) + re(activity)", not {formula!r}.')
    reader = _Reader(formula)
    reader.accept("~")
    terms = reader.formula(depth=0)
    if reader.tokens:
        raise reader.error("expected + between terms")
    return tuple(terms)


def _distinct(terms: list[Term]) -> list[Term]:
    first: dict[object, Term] = {}
    for term in terms:
        first.setdefault((frozenset(term.variables), term.kind), term)
    return list(first.values())


class _Reader:
    def __init__(self, text: str) -> None:
        self.text = text
        self.tokens: list[str] = _TOKEN.findall(text)

    def error(self, problem: str) -> BayessynthError:
        place = f"at {self.tokens[0]!r}" if self.tokens else "at its end"
        return BayessynthError(f"Cannot read the formula {self.text!r} {place}: {problem}.")

    def accept(self, *tokens: str) -> bool:
        found = tuple(self.tokens[: len(tokens)]) == tokens
        if found:
            del self.tokens[: len(tokens)]
        return found

    def close(self) -> None:
        if not self.accept(")"):
            raise self.error("expected )")

    def formula(self, depth: int) -> list[Term]:
        terms = self.product(depth)
        while self.accept("+"):
            terms += self.product(depth)
        return _distinct(terms)

    def product(self, depth: int) -> list[Term]:
        terms = self.atom(depth)
        while self.accept("*") or self.accept(":"):
            others = self.atom(depth)
            if any(term.kind for term in terms + others):
                raise self.error("s() and re() cannot be part of an interaction")
            pairs = product(others, terms)
            terms = _distinct([Term(tuple(dict.fromkeys(a.variables + b.variables))) for b, a in pairs])
            if len(terms) > MAX_TERMS:
                raise self.error(f"the interactions give more than {MAX_TERMS} terms")
        return terms

    def atom(self, depth: int) -> list[Term]:
        if self.accept("1"):
            return [Term()]
        if self.accept("("):
            if depth >= MAX_NESTING:
                raise self.error("too many brackets")
            terms = self.formula(depth + 1)
        elif self.accept("re", "("):
            terms = [Term(), Term((Variable(self.column()),), "re")]
        elif self.accept("s", "("):
            variables = (self.variable(),)
            k = self.number() if self.accept(",", "k", "=") else DEFAULT_BASIS
            if k not in range(4, 41):
                raise self.error("k is a whole number from 4 to 40")
            terms = [Term(), Term(variables), Term(variables, "s", int(k))]
        else:
            return [Term(), Term((self.variable(),))]
        self.close()
        return terms

    def variable(self) -> Variable:
        name = self.column()
        if not self.accept("("):
            return Variable(name)
        if name not in FUNCTIONS:
            raise unknown(f"function in the formula {self.text!r}:", name, (*FUNCTIONS, "s", "re"))
        variable = Variable(self.column(), name, self.number() if self.accept("/") else 1.0)
        self.close()
        return variable

    def column(self) -> str:
        token = self.tokens[0] if self.tokens else ""
        quoted = len(token) > 1 and token[0] == "`"
        if not quoted and not re.fullmatch(_NAME, token):
            raise self.error("expected a column (put an unusual name in `backticks`)")
        del self.tokens[0]
        return token[1:-1].replace("``", "`") if quoted else token

    def number(self) -> float:
        if not (self.tokens and self.tokens[0][0].isdecimal() and 0 < float(self.tokens[0]) < float("inf")):
            raise self.error("expected a positive number")
        return float(self.tokens.pop(0))
