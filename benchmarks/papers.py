"""The papers' three bundles beside the articulation model, on speechocean762's `test` speakers.

    python -m benchmarks.papers CORPORA [BUNDLE...]

Each bundle hears each recording through the code of `speechscreen screen`, and is judged by its own
leaning. Nothing is fitted or tuned here.
"""

import sys
from pathlib import Path

from benchmarks.timing import print_table
from edge_agent.manifest import read_manifest
from edge_agent.screening import batch
from edge_agent.screening.panel import Panel
from training.export.card import METRIC_TITLES, head_count, with_interval
from training.metrics import speaker_metrics

BUNDLES = ("cepstral-en", "landmark-en", "paralinguistic-en", "articulation-en")
MANIFESTS = {
    "manifest.csv": "Learners, by the stand-in label",
    "screenings.csv": "Children's screenings with simulated errors",
}


def figures(bundle, rows):
    panel = Panel.load([bundle])
    takes = [batch.Take(row.path, row.file, row.speaker, row.prompt({}), row.age) for row in rows]
    assessments = batch.assess_speakers(panel, takes, list(batch.hear_all(panel, takes)))
    speakers = {row.speaker: row for row in rows}
    screened = [(speakers[name], found) for name, found in assessments.items() if found.leaning]
    metrics = speaker_metrics(
        [row.label for row, _ in screened],
        [found.risk for _, found in screened],
        [found.leaning == "follow_up" for _, found in screened],
        [row.child for row, _ in screened],
    )
    return [
        f"`{bundle}` {panel.versions[0].version}",
        head_count(metrics),
        len(assessments) - len(screened),
        *(with_interval(metrics, name) for name in METRIC_TITLES),
    ]


def main(corpora, *bundles):
    for name, title in MANIFESTS.items():
        rows = read_manifest(Path(corpora) / "speechocean762" / name)
        rows = [row for row in rows if row.split == "test"]
        print(f"{title} ({len({row.speaker for row in rows})} screenings)\n")
        header = ["Bundle", "People", "Not screened", *METRIC_TITLES.values()]
        print_table(header, (figures(bundle, rows) for bundle in bundles or BUNDLES))


if __name__ == "__main__":
    main(*sys.argv[1:]) if sys.argv[1:] else sys.exit(__doc__)
