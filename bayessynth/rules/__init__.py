"""Edit rules: read from text, never evaluated as code, and made to hold in every synthetic row."""

from bayessynth.rules.parser import parse_rules
from bayessynth.rules.rule import Rule
from bayessynth.rules.rulebook import Rulebook

__all__ = ["Rule", "Rulebook", "parse_rules"]
