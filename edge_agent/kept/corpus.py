"""Kept words as a corpus that `train` reads."""

import csv
import io
from pathlib import Path

from edge_agent.cli.output import spreadsheet_text
from edge_agent.errors import InputError
from edge_agent.kept.audio import KeptAudio, KeptScreening, KeptWord
from edge_agent.mqtt.roster import StoredRoster
from edge_agent.mqtt.storage import make_private_folder, replace_file
from edge_agent.textfiles import read_table

MANIFEST = "manifest.csv"
LABELS = {"no_concern": "typical", "follow_up": "affected", None: ""}

Row = dict[str, str]


def export_corpus(audio: KeptAudio, roster: StoredRoster, out: Path, *, add: bool) -> list[Row]:
    """Return all the manifest's rows. With `add`, those already in `out` stay."""
    if problems := roster.problems():
        raise InputError(problems[0].text)
    screenings = list(audio.contents())
    if not screenings:
        raise InputError(
            f"{audio.root}: no kept words. They are kept only for children whose consent on the "
            "roster says so; if this is not the kiosk's state directory, give --state-dir"
        )
    rows = _earlier_rows(out, add)
    make_private_folder(out)
    for screening in screenings:
        child = roster.lookup(screening.child)
        label = LABELS[child.sign_off if child else None]
        make_private_folder(out / screening.id)
        for word in screening.words:
            path = f"{screening.id}/{word.file_name}"
            replace_file(out / path, (audio.root / path).read_bytes())
            rows[path] = {"path": path, "label": label} | _describe(screening, word)
    text = io.StringIO()
    writer = csv.DictWriter(text, list(dict.fromkeys(key for row in rows.values() for key in row)))
    writer.writeheader()
    writer.writerows(rows.values())
    replace_file(out / MANIFEST, text.getvalue().encode())
    return list(rows.values())


def _earlier_rows(out: Path, add: bool) -> dict[str, Row]:
    if add and (out / MANIFEST).exists():
        table = read_table(out / MANIFEST, ["path", "speaker", "child", "label", "scores"])
        return {row.text("path"): {key: row.text(key) for key in row.cells} for row in table}
    if out.exists() and (not out.is_dir() or any(out.iterdir())):
        raise InputError(f"{out}: not an empty folder; to add to an earlier export, give --add")
    return {}


def _describe(screening: KeptScreening, word: KeptWord) -> Row:
    marks = [word.correct.get(place) for place in range(sum(map(len, word.words)))]
    return {
        "speaker": f"{screening.child}_{screening.id[:8]}",
        "child": screening.child,
        "age": "" if screening.age is None else f"{screening.age:g}",
        "text": spreadsheet_text(word.text),
        "phones": " | ".join(map(" ".join, word.words)),
        "scores": " ".join({True: "2", False: "0", None: "-"}[mark] for mark in marks),
        "imitated": "yes" if word.imitated else "no",
        "synthetic": "yes" if screening.synthetic else "no",
    }
