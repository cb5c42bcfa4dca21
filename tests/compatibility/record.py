"""record.py PROGRAMS writes the folder that holds later commits to the present version."""

import json
import shutil
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

import recipes
from programs import RELEASES, ROOT, Server, output, serving, surface

# Fields that must stay, with any value: words for people, and what differs from run to run.
UNPROMISED = {"error", "help", "allowed", "summary", "message", "advice", "baseline_meaning"}
UNPROMISED |= {"subject", "treatment", "change_time", "create_time", "job_id", "size_bytes"}
UNPROMISED |= {"model_id", "compute_time"}
RECORDED_ITEMS = 3


def promised_part(answer: Any) -> Any:
    if isinstance(answer, list):
        return [promised_part(item) for item in answer[:RECORDED_ITEMS]]
    if not isinstance(answer, dict):
        return answer
    if answer.get("name") == "fitd":
        del answer["version"]
    return {k: None if k in UNPROMISED else promised_part(value) for k, value in answer.items()}


def fill(server: Server) -> list[list[str]]:
    """Stores the recipes' datasets and models, and returns a prediction for each model."""
    for name, file, lines in recipes.DATASETS:
        rows = (ROOT / "examples" / file).read_text().splitlines(keepends=True)
        server.fitctl("datasets", "upload", name, "-", rows="".join([rows[0], *rows[lines]]))
    predictions = []
    for name, training, asking in recipes.MODELS:
        dataset, *flags = training.split()
        learner = name.split("-")[0]
        server.fitctl("train", f"dataset:{dataset}", "--model", name, "--learner", learner, *flags)
        predictions.append(["predict", name, f"dataset:new_{dataset}", *asking.split()])
    rows = (ROOT / "tests/imports/rows.csv").read_text().splitlines(keepends=True)[:7]
    server.fitctl("datasets", "upload", "new_imported", "-", rows="".join(rows))
    for file in recipes.IMPORTS:
        server.fitctl("models", "import", file, ROOT / "tests/imports" / file)
        predictions.append(["predict", file, "dataset:new_imported", "--explain"])
    for command in recipes.CHANGES:
        server.fitctl(*command.split())

    learners = {
        each["name"] for each in json.loads(server.fitctl("learners", "--json"))["learners"]
    }
    if missing := learners - {name for name, _, _ in recipes.MODELS}:
        sys.exit(f"Add a model of {', '.join(missing)} to recipes.py.")
    return predictions


def record(programs: Path, release: Path, scratch: Path) -> None:
    with serving(programs, scratch / "first") as server:
        predictions = fill(server)
    # After a stop, which saves the counts of calls.
    with serving(programs, scratch / "first") as server:
        # Live scores are stored in the background, and the answers must not race with that.
        while "fitd_live_score" not in server.answer({"http": ["GET", "/metrics"]}):
            time.sleep(0.1)
        server.fitctl("backup", release / "data")

    questions: list[dict[str, Any]] = [
        *({"fitctl": [*command.split(), "--json"]} for command in recipes.COMMANDS),
        *({"http": request} for request in recipes.REQUESTS),
        *({"fitctl": words} for words in predictions),
        *({"fitctl": [*command.split(), "--json"]} for command in recipes.FITS),
    ]
    with serving(programs, shutil.copytree(release / "data", scratch / "second")) as server:
        lines = [
            question | {"answer": promised_part(server.answer(question))} for question in questions
        ]
    text = "".join(json.dumps(line, sort_keys=True) + "\n" for line in lines)
    (release / "answers.jsonl").write_text(text)
    (release / "surface.txt").write_text("".join(f"{fact}\n" for fact in sorted(surface(programs))))
    output("buf", "build", ROOT / "proto", "--exclude-source-info", "-o", release / "api.binpb")


if __name__ == "__main__":
    built = Path(sys.argv[1]).resolve()
    folder = RELEASES / output(built / "fitd", "--version").split()[1]
    if (folder / "data").exists():
        sys.exit(
            f"{folder} is a release's, and never changes. Raise the version in CMakeLists.txt."
        )
    folder.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory() as temporary:
        record(built, folder, Path(temporary))
