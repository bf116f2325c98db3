"""Text to rules. The grammar is all there is, so a rule cannot run code.

rule       := ["if" statements "then"] statements
statements := statement {"and" statement}
statement  := column "is" ["not"] "missing" | column ["not"] "in" "[" literal {"," literal} "]"
            | column ("=" | "!=") literal | sum comparison sum {comparison sum}
sum        := product {("+" | "-") product}
product    := factor {("*" | "/") factor}
factor     := number | date | column | "sum(" globs ")" | "(" sum ")" | "-" factor
"""

import math
import re
from collections.abc import Iterable
from typing import NamedTuple

from bayessynth.errors import BayessynthError
from bayessynth.rules.rule import Among, Linear, Missing, Rule, Statement, as_number, is_assignment
from bayessynth.table import match_columns

MAX_NESTING = 50
_TOKEN = re.compile(
    r"""\s*(?:
      sum\s*\((?P<globs>[^()]*)\)
    | (?P<word>(?:if|then|and|or|is|not|in|missing)(?![\w.]))
    | (?P<literal>(?:\d{4}-\d\d-\d\d|(?:\d+\.?\d*|\.\d+)(?:e[+-]?\d+)?|true|false)(?![\w.]))
    | (?P<column>\w[\w.]*|`[^`]+`)
    | (?P<text>"[^"]*"|'[^']*')
    | (?P<sign><=|>=|==|!=|\S)
    )""",
    re.VERBOSE | re.IGNORECASE,
)
_COMPARISONS = ("=", "!=", "<=", "<", ">=", ">")
_CONSTANT = ""  # the key of a sum's constant

type Sum = dict[str, float]


class _Token(NamedTuple):
    kind: str
    text: str


_END = _Token("end", "")


def parse_rules(texts: Iterable[str], columns: Iterable[str]) -> tuple[Rule, ...]:
    """Read rules about a table with these columns."""
    names = list(columns)
    rules = {}
    for text in [texts] if isinstance(texts, str) else texts:
        if not isinstance(text, str):
            raise BayessynthError(f'A rule is text such as "total = a + b", not {text!r}.')
        try:
            rules[text] = _Parser(text, names).rule()
        except BayessynthError as problem:
            raise BayessynthError(f"In the rule {text!r}: {problem}") from None
    return tuple(rules.values())


def written(column: str) -> str:
    """A column's name as a rule spells it."""
    return column if list(_tokens(column)) == [_Token("column", column)] else f"`{column}`"


def _tokens(text: str) -> Iterable[_Token]:
    for match in _TOKEN.finditer(text):
        kind = str(match.lastgroup)
        found = match[kind]
        if kind in ("word", "sign"):
            yield _Token("sign", "=" if found == "==" else found.lower())
        else:
            yield _Token(kind, found[1:-1] if kind == "text" or found.startswith("`") else found)


def _combine(first: Sum, second: Sum, factor: float) -> Sum:
    return {name: first.get(name, 0.0) + factor * second.get(name, 0.0) for name in first | second}


class _Parser:
    def __init__(self, text: str, columns: list[str]) -> None:
        self.text, self.columns = text, columns
        self.tokens = list(_tokens(text))
        self.at = 0

    def peek(self) -> _Token:
        return self.tokens[self.at] if self.at < len(self.tokens) else _END

    def accept(self, *signs: str) -> str | None:
        token = self.peek()
        if token.kind != "sign" or token.text not in signs:
            return None
        self.at += 1
        return token.text

    def expect(self, sign: str) -> None:
        if not self.accept(sign):
            raise self.unexpected(repr(sign))

    def unexpected(self, wanted: str) -> BayessynthError:
        token = self.peek()
        if token == _Token("sign", "or"):
            return BayessynthError("there is no 'or'. Write two rules, or list the values with in [...].")
        hint = " Put a name that has spaces or signs in `backticks`." if token.kind == "column" else ""
        found = "the end" if token is _END else repr(token.text)
        return BayessynthError(f"expected {wanted}, found {found}.{hint}")

    def rule(self) -> Rule:
        conditions = []
        if self.accept("if"):
            conditions = self.statements()
            self.expect("then")
        demands = self.statements()
        if self.peek() is not _END:
            raise self.unexpected("the end of the rule")
        if conditions:  # a skipped answer takes the stated value, and may not be missing instead
            assigned = [each for each in demands if isinstance(each, Among) and is_assignment(each)]
            demands += [Missing(each.column, wanted=False) for each in assigned]
        return Rule(self.text, tuple(conditions), tuple(demands))

    def statements(self) -> list[Statement]:
        found: list[Statement] = []
        while not found or self.accept("and"):
            start = self.at
            if statement := self.about_one_column():
                found.append(statement)
            else:
                self.at = start
                found += self.comparisons()
        return found

    def about_one_column(self) -> Statement | None:
        if self.peek().kind != "column":
            return None
        column = self.column()
        if self.accept("is"):
            wanted = not self.accept("not")
            self.expect("missing")
            return Missing(column, wanted)
        if word := self.accept("in", "not"):
            if word == "not":
                self.expect("in")
            self.expect("[")
            literals: list[str] = []
            while not literals or self.accept(","):
                if (literal := self.literal()) is None:
                    raise self.unexpected('a number or a "quoted" label')
                literals.append(literal)
            self.expect("]")
            return Among(column, tuple(literals), word == "in")
        if (sign := self.accept("=", "!=")) and (literal := self.literal()) is not None:
            more = self.accept("+", "-", "*", "/", *_COMPARISONS)
            return None if more else Among(column, (literal,), sign == "=")
        return None

    def literal(self) -> str | None:
        minus = self.accept("-") or ""
        token = self.peek()
        if token.kind not in ("literal", "text"):
            return None
        self.at += 1
        return minus + token.text

    def column(self) -> str:
        name = self.peek().text
        self.at += 1
        try:
            return name if name in self.columns else match_columns([name], self.columns)[0]
        except BayessynthError as error:
            bare = (each for each in self.columns if written(each) != each and f"`{each}`" not in self.text)
            if meant := next((each for each in bare if each.casefold() in self.text.casefold()), None):
                raise BayessynthError(f"{error} Write `{meant}` in backticks.") from None
            raise

    def comparisons(self) -> list[Linear]:
        found, left = [], self.sum(0)
        while sign := self.accept(*_COMPARISONS):
            right = self.sum(0)
            terms = _combine(right, left, -1) if ">" in sign else _combine(left, right, -1)
            if not all(map(math.isfinite, terms.values())):
                raise BayessynthError("a number is too large.")
            constant = terms.pop(_CONSTANT, 0.0)
            if cancelled := [name for name, weight in terms.items() if not weight]:
                raise BayessynthError(f"{cancelled[0]!r} cancels out. Does it stand on both sides?")
            if not terms:
                raise BayessynthError("a comparison depends on no column.")
            alone = (name for name in terms if {name: 1.0} in (left, right))
            found.append(Linear(terms, constant, sign.replace(">", "<"), next(alone, None)))
            left = right
        if not found:
            raise self.unexpected("a comparison such as = or <=")
        return found

    def sum(self, depth: int) -> Sum:
        total = self.product(depth)
        while sign := self.accept("+", "-"):
            total = _combine(total, self.product(depth), 1 if sign == "+" else -1)
        return total

    def product(self, depth: int) -> Sum:
        result = self.factor(depth)
        while sign := self.accept("*", "/"):
            other = self.factor(depth)
            if sign == "*" and set(result) == {_CONSTANT}:
                result, other = other, result
            if set(other) != {_CONSTANT}:
                raise BayessynthError("rules are linear, so multiply and divide by numbers only.")
            if sign == "/" and other[_CONSTANT] == 0:
                raise BayessynthError("it divides by zero.")
            result = _combine({}, result, other[_CONSTANT] if sign == "*" else 1 / other[_CONSTANT])
        return result

    def factor(self, depth: int) -> Sum:
        if depth > MAX_NESTING:
            raise BayessynthError(f"it nests deeper than {MAX_NESTING} levels.")
        if self.accept("-"):
            return _combine({}, self.factor(depth + 1), -1)
        if self.accept("("):
            inner = self.sum(depth + 1)
            self.expect(")")
            return inner
        token = self.peek()
        if token.kind == "column":
            return {self.column(): 1.0}
        if token.kind == "globs":
            self.at += 1
            globs = [each.strip().strip("`") for each in token.text.split(",")]
            return dict.fromkeys(match_columns(globs, self.columns), 1.0)
        if token.kind in ("literal", "text") and not math.isnan(number := as_number(token.text)):
            self.at += 1
            return {_CONSTANT: number}
        raise self.unexpected("a column, a number or a date such as 2024-12-31")
