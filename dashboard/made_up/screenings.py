"""Screenings that no kiosk made: written out from a short story of what the child said."""

import secrets
from collections import Counter
from datetime import UTC, datetime
from typing import Any, Literal

from edge_agent.mqtt.schemas.results import IPA, Screening

Story = Literal["clear", "gliding", "fronting", "stopping", "dialect", "unclear", "noisy"]

_WORDS = {
    "cat": "K AE T", "duck": "D AH K", "pig": "P IH G", "goat": "G OW T", "key": "K IY",
    "sun": "S AH N", "house": "HH AW S", "fish": "F IH SH", "shoe": "SH UW", "leaf": "L IY F",
    "lion": "L AY AH N", "moon": "M UW N", "rabbit": "R AE B AH T", "ring": "R IH NG",
    "thumb": "TH AH M", "teeth": "T IY TH", "cheese": "CH IY Z", "watch": "W AA CH",
    "zebra": "Z IY B R AH", "spoon": "S P UW N", "web": "W EH B", "dog": "D AO G",
    "hat": "HH AE T", "king": "K IH NG",
}  # fmt: skip
_DUE_BEFORE = {3: "B N M P HH W D", 4: "G K F T NG", 5: "S CH L SH Z", 6: "R", 7: "TH"}
_DUE_AGES = {phone: age - 1 / 12 for age, phones in _DUE_BEFORE.items() for phone in phones.split()}
_CHANGES: dict[Story, dict[str, str]] = {
    "gliding": {"R": "W"},
    "fronting": {"K": "T", "G": "D"},
    "stopping": {"S": "T", "Z": "D", "SH": "T"},
    "dialect": {"TH": "F"},
}
_UNCLEAR = ("S", "Z", "SH", "CH", "F", "TH")


def screening(story: Story, age: float, /, **fields: Any) -> Screening:
    answers = [_answer(story, word) for word in _WORDS]
    sounds = [sound for answer in answers for sound in answer["sounds"] if sound["phone"] in IPA]
    tallies = _tallies([sound for sound in sounds if not sound.get("dialect")], age)
    outcome, risk, why = _verdict(story, tallies)
    leaning = None if risk is None else "follow_up" if risk >= 0.5 else "no_concern"
    wrong = [
        f"/{IPA[sound['phone']]}/ as /{IPA[sound['heard']]}/ in “{answer['text']}”"
        for answer in answers
        for sound in answer["sounds"]
        if sound.get("pattern")
    ]
    model = {"name": "made-up", "version": "1", "evidence": "simulated", "passed_gate": True}
    values = {
        "id": secrets.token_hex(16),
        "time": datetime.now(UTC),
        "clock_synced": True,
        "age": age,
        "outcome": outcome,
        "leaning": leaning,
        "risk": risk,
        "reasons": [{"code": "made_up", "text": why}],
        "evidence": "simulated",
        "models": [model | {"risk": risk, "leaning": leaning}],
        "sounds": tallies,
        "patterns": [{"pattern": story, "count": len(wrong), "examples": wrong[:3]}] * bool(wrong),
        "not_judged": ["Vowels", "Lisps and other distortions", "Sounds not tried: /v dʒ j ð ʒ/"],
        "answers": answers,
        "synthetic": True,
    }
    return Screening.model_validate(values | fields)


def _answer(story: Story, word: str) -> dict[str, Any]:
    if story == "noisy":
        reason = {"code": "too_noisy", "text": "Too much noise."}
        return {"text": word, "status": "rejected", "reason": reason, "sounds": []}
    phones = _WORDS[word].split()
    places = ["initial", *["medial"] * (len(phones) - 2), "final"]
    sounds = [
        {"phone": phone, "position": place, "due_age": _DUE_AGES.get(phone)} | _mark(story, phone)
        for phone, place in zip(phones, places, strict=True)
    ]
    return {"text": word, "status": "scored", "sounds": sounds}


def _mark(story: Story, phone: str) -> dict[str, Any]:
    if phone not in IPA:
        return {"verdict": "unscored"}
    if heard := _CHANGES.get(story, {}).get(phone):
        named = {"dialect": "th as f"} if story == "dialect" else {"pattern": story}
        return {"verdict": "error", "score": 0.04, "heard": heard} | named
    if story == "unclear" and phone in _UNCLEAR:
        return {"verdict": "uncertain", "score": 0.5}
    return {"verdict": "correct", "score": 0.97}


def _tallies(sounds: list[dict[str, Any]], age: float) -> list[dict[str, Any]]:
    tallies = []
    for phone, due_age in _DUE_AGES.items():
        if tries := [sound for sound in sounds if sound["phone"] == phone]:
            errors = Counter(sound["position"] for sound in tries if sound["verdict"] == "error")
            tallies.append(
                {
                    "phone": phone,
                    "tried": len(tries),
                    "errors": errors.total(),
                    "uncertain": sum(sound["verdict"] == "uncertain" for sound in tries),
                    "errors_by_position": errors,
                    "due_age": due_age,
                    "due": age >= due_age,
                }
            )
    return tallies


def _verdict(story: Story, tallies: list[dict[str, Any]]) -> tuple[str, float | None, str]:
    if story == "noisy":
        return "could_not_screen", None, "The room was too noisy for the words to be heard."
    if story == "unclear":
        return "review", 0.42, "Many consonants could not be judged with confidence."
    wrong = [tally for tally in tallies if tally["errors"]]
    phones = " ".join(f"/{IPA[tally['phone']]}/" for tally in wrong)
    if any(tally["due"] for tally in wrong):
        why = f"Every try at {phones} was wrong ({story}), which is not expected at this age."
        return "follow_up", 0.7 + 0.08 * len(wrong), why
    if wrong:
        return "no_concern", 0.12, f"Errors on {phones} are still expected at this age."
    return "no_concern", 0.03, "The sounds that are expected at this age were said well."
