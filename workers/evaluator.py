"""The process that plays an evaluation's episodes. Like a trainer, it touches neither database nor storage."""

from multiprocessing.connection import Connection

from rl.comparison import Comparison, compare
from workers.reporting import Pulse, report_outcome


def run(connection: Connection, comparison: Comparison) -> None:
    report_outcome(connection, "The evaluation", lambda: compare(comparison, Pulse(connection), connection.send))
