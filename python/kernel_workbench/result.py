"""What a check found."""

import html
from dataclasses import dataclass, field
from typing import Any


class Fields(dict[str, Any]):
    """An object of the binary's JSON. Its keys are attributes too."""

    def __getattr__(self, name: str) -> Any:
        if name not in self:
            raise AttributeError(f"there is no field {name!r}; there are: {', '.join(self)}")
        return self[name]


@dataclass(eq=False, repr=False)
class Result:
    """A kernel's record, whose fields are attributes too, and its outputs. It is true if it passed.

    Of several runs it is the first that failed, or else the first that was skipped, or else the
    last.
    """

    record: Fields
    text: str  # as `workbench run` prints it
    outputs: list[Any] = field(default_factory=list)  # empty unless the launch finished
    shape: Any = None
    config: dict[str, Any] | None = None
    runs: list["Result"] = field(default_factory=list)

    @property
    def verdict(self) -> str:
        return str(self.record["verdict"])

    @property
    def reason(self) -> str:
        """Why it did not pass, and for which shape and configuration."""
        reason = str(self.record.get("reason", ""))
        return f"for {self._label()}: {reason}" if reason and self._label() else reason

    @property
    def finding(self) -> Fields | None:
        return self.record.get("finding")

    @property
    def mismatch(self) -> Fields | None:
        return self.record.get("mismatch")

    @property
    def notes(self) -> list[str]:
        return list(self.record.get("notes", []))

    @property
    def speed(self) -> Fields | None:
        """The ratio of its time to the baseline's, with an interval and a call."""
        return self.record.get("speed")

    @property
    def time_us(self) -> float | None:
        timing = (self.record["ours"] or {}).get("timing")
        return float(timing["median_us"]) if timing else None

    @property
    def costs(self) -> Fields | None:
        """With explain=True, what the emulator counted."""
        return (self.record["ours"] or {}).get("costs")

    def __getattr__(self, name: str) -> Any:
        return getattr(self.__dict__.get("record", Fields()), name)

    def __dir__(self) -> list[str]:
        return sorted({*super().__dir__(), *self.record})

    def __bool__(self) -> bool:
        return self.verdict == "PASS"

    def __repr__(self) -> str:
        rows = self._rows()
        widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
        lines = ["  ".join(map(str.ljust, row, widths)).rstrip() for row in rows]
        return "\n".join([*lines, "", self._details()] if rows else [self._details()])

    def _repr_html_(self) -> str:
        def cell(text: str, verdict: str) -> str:
            colour = {"PASS": "#2a9d4a", "SKIPPED": "#b8860b"}.get(verdict, "#d9363e")
            style = f";color:{colour};font-weight:bold" if text == verdict else ""
            return f'<td style="text-align:left{style}">{html.escape(text)}</td>'

        rows = self._rows() or [self._row()]
        table = "".join(f"<tr>{''.join(cell(text, row[0]) for text in row)}</tr>" for row in rows)
        return f"<table>{table}</table><pre>{html.escape(self._details())}</pre>"

    def _label(self) -> str:
        parts = [] if self.shape is None else [f"shape {self.shape}"]
        return ", ".join(parts + [f"{name}={value}" for name, value in (self.config or {}).items()])

    def _details(self) -> str:
        return f"for {self._label()}:\n{self.text}" if self._label() else self.text

    def _row(self) -> list[str]:
        time = "" if self.time_us is None else f"{self.time_us:.3f} µs"
        speed = f"{self.speed.call}, {self.speed.ratio:.3f} of the baseline's" if self.speed else ""
        return [self.verdict, self.record["kernel"], self._label(), time, speed]

    def _rows(self) -> list[list[str]]:
        # The binary's text has the table of one file's kernels.
        is_series = len(self.runs) > 1 and self._label()
        return [run._row() for run in self.runs] if is_series else []


def summary_of(runs: list[Result]) -> Result:
    failed = [run for run in runs if run.verdict not in ("PASS", "SKIPPED")]
    skipped = [run for run in runs if run.verdict == "SKIPPED"]
    shown = [*failed, *skipped, runs[-1]][0]
    return Result(shown.record, shown.text, shown.outputs, shown.shape, shown.config, runs)
