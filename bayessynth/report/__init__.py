"""The confidential report: one HTML file that works offline."""

from bayessynth.report.figures import evaluation_figures
from bayessynth.report.page import write_report

__all__ = ["evaluation_figures", "write_report"]
