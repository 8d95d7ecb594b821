"""A manifest as a test: one call of `workbench run`."""

from __future__ import annotations

import json
import os
import shlex
import sys
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import pytest
from kernel_workbench import Error
from kernel_workbench.binary import call_binary, lacks_a_tool

EXIT_FAILED = 1


@dataclass
class Outcome:
    exit_code: int
    text: str  # what the command printed
    messages: str  # on its standard error
    kernels: int
    skips: list[str]


def run_manifest(manifest: Path, flags: list[str]) -> Outcome:
    with tempfile.TemporaryDirectory() as results:
        process = call_binary(
            ["run", "--results-dir", results, *flags, "--", manifest],
            {"WORKBENCH_PYTHON": sys.executable, **os.environ},
        )
        runs = [json.loads(file.read_bytes()) for file in Path(results).glob("*.json")]
    records = [record for run in runs for record in run.get("kernels", [run])]
    for record in filter(lacks_a_tool, records):
        raise Error(record["reason"])
    return Outcome(
        process.returncode,
        process.stdout.partition(f"artifact: {results}")[0].strip(),
        process.stderr.strip(),
        len(records),
        [f"{each['kernel']}: {each['reason']}" for each in records if each["verdict"] == "SKIPPED"],
    )


class ManifestFile(pytest.File):
    def collect(self) -> Iterator[pytest.Item]:
        item = ManifestItem.from_parent(self, name=self.path.stem)
        item.add_marker("workbench")
        yield item


class ManifestItem(pytest.Item):
    def setup(self) -> None:
        """Runs the command. To pytest, a failure here is an error, and not a failed test."""
        given = self.config.getoption("workbench_flags")
        try:
            flags = [word for text in given for word in shlex.split(text)]
            self.outcome = outcome = run_manifest(self.path, flags)
        except (Error, ValueError) as error:
            raise pytest.fail.Exception(f"cannot run workbench: {error}", pytrace=False) from None
        is_all_skipped = 0 < outcome.kernels == len(outcome.skips)
        has_verdict = outcome.kernels > 0 and outcome.exit_code in (0, EXIT_FAILED)
        if not has_verdict and not is_all_skipped:
            said = f"{outcome.text}\n{outcome.messages}".strip()
            pytest.fail(said or f"workbench ended with {outcome.exit_code}", pytrace=False)

    def runtest(self) -> None:
        outcome = self.outcome
        self.add_report_section("call", "stderr", outcome.messages)
        if outcome.exit_code == EXIT_FAILED:
            pytest.fail(outcome.text, pytrace=False)
        self.add_report_section("call", "stdout", outcome.text)
        if outcome.skips:
            raise pytest.skip.Exception("; ".join(outcome.skips), _use_item_location=True)

    def reportinfo(self) -> tuple[Path, int, str]:
        return self.path, 0, self.name
