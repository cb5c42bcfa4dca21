"""A model version, as Python and a notebook show it."""

import dataclasses
import html
import os
import shutil
import subprocess
import tempfile
from pathlib import Path
from typing import Any

from . import messages


@dataclasses.dataclass(repr=False)
class Version(messages.ModelVersion):
    """A stored version. Any call that takes a model's name takes this too."""

    def __post_init__(self) -> None:
        # Where it came from, as fitctl's variables.
        self._environment: dict[str, str] = {}

    def __getstate__(self) -> dict[str, Any]:
        # A pickle must not hold the token.
        return vars(self) | {"_environment": {}}

    @property
    def metrics(self) -> dict[str, float]:
        """The scores on the held-out rows; empty if there were none."""
        return self.holdout.metrics if self.holdout else {}

    def __str__(self) -> str:
        return f"{self.name}:{self.version}"

    def __repr__(self) -> str:
        learner = self.spec.learner if self.spec else ""
        scores = "".join(f", {name} {value:.4g}" for name, value in self.metrics.items())
        return f"<fitd.Version {self}: {learner}{scores}>"

    def _report(self) -> str | None:
        """The page of `fitctl --report`, if that is installed and the server still answers."""
        fitctl = shutil.which("fitctl")
        if not fitctl or not self._environment:
            return None
        with tempfile.TemporaryDirectory() as folder:
            page = Path(folder, "report.html")
            command = [fitctl, "models", "describe", str(self), "--timeout", "10"]
            ended = subprocess.run(
                [*command, "--report", page],
                env=os.environ | self._environment,
                capture_output=True,
            )
            return page.read_text("utf-8") if ended.returncode == 0 else None

    def _repr_html_(self) -> str:
        if page := self._report():
            return (
                f'<iframe sandbox="allow-scripts" title="{html.escape(str(self))}" '
                f'srcdoc="{html.escape(page)}" style="width:100%;height:48em;border:0"></iframe>'
            )
        baseline = self.holdout.baseline if self.holdout else {}
        rows = "".join(
            f"<tr><th>{html.escape(name)}<td>{value:.4g}<td>"
            + (f"{baseline[name]:.4g}" if name in baseline else "")
            for name, value in self.metrics.items()
        )
        summary = html.escape(self.holdout.summary if self.holdout else "No rows were held out.")
        head = "<tr><th><th>Holdout<th>Baseline"
        return f"<h4>{html.escape(str(self))}</h4><p>{summary}</p><table>{head}{rows}</table>"


@dataclasses.dataclass(frozen=True)
class Retrained:
    """The result of retrain()."""

    version: Version
    # Whether that is the version to retrain, which was trained on these very rows.
    up_to_date: bool
    # The rest is for promote_if_better=True: whether the alias moved, the scores, and why not.
    promoted: bool = False
    comparison: messages.Comparison | None = None
    refusal: messages.Error | None = None
