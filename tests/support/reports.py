"""Run `kabsa report` on predictions that a test constructs."""

import json
import re

from click.testing import CliRunner

from kabsa.commands.report import report
from kabsa.tables.writer import write_table


def make_mention(aspect, sentiment, text=None, **cells):
    text = text or f"About the {aspect}."
    start = text.index(aspect) if aspect else None
    return {
        "text": text,
        "aspect": aspect,
        "start": start,
        "end": aspect and start + len(aspect),
        "sentiment": sentiment,
        "confidence": 0.9,
        "status": "ok",
    } | cells


class ReportRunner:
    """Calling it writes `rows` as a predictions file, and returns the page's embedded data."""

    def __init__(self, directory):
        self.directory = directory
        self.page_path = directory / "report.html"
        self.output = ""

    def __call__(self, rows, *options, name="scored.csv"):
        rows = [{"row": number} | row for number, row in enumerate(rows)]
        write_table(self.directory / name, list(rows[0]), rows)
        return self.run_file(self.directory / name, *options)

    def run_file(self, path, *options):
        arguments = [str(path), "-o", str(self.page_path), *options]
        self.output = CliRunner().invoke(report, arguments, catch_exceptions=False).output
        return json.loads(re.search('type="application/json">(.*?)</script>', self.read_html())[1])

    def read_html(self):
        return self.page_path.read_text(encoding="utf-8")
