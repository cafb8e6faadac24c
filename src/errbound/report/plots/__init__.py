"""Every plot of a report, and two more. Each draws on `ax`, or on a new figure, and returns it."""

from errbound.report.plots.alarms import alarm as alarm
from errbound.report.plots.certificates import delta, intervals, leaderboard, projection
from errbound.report.plots.classes import confusion, margins
from errbound.report.plots.estimates import (
    calibration as calibration,
    dependence as dependence,
    importances as importances,
    margin_loss,
    through_time as through_time,
    trade_off as trade_off,
)
from errbound.report.plots.geometry import boundary, growth
from errbound.report.plots.ladders import bits, ladder
from errbound.report.plots.selection import race as race

__all__ = [
    "bits",
    "boundary",
    "confusion",
    "delta",
    "growth",
    "intervals",
    "ladder",
    "leaderboard",
    "margin_loss",
    "margins",
    "projection",
]
