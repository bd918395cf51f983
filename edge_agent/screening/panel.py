"""The bundles that hear a screening together."""

from collections.abc import Sequence
from itertools import chain
from pathlib import Path
from typing import Protocol, cast, runtime_checkable

from edge_agent.audio import Samples
from edge_agent.audio.endpoint import Utterance
from edge_agent.audio.held import could_be_held_vowel
from edge_agent.audio.quality import NO_SPEECH, Clip, prepare
from edge_agent.inference.bundle import DEFAULT_BUNDLE
from edge_agent.inference.scoring import Score, Scorer, load_scorer
from edge_agent.mqtt.schemas.results import Answer, Assessment, Reason, SpeechTask, Version
from edge_agent.screening.outcome import Model, assess
from edge_agent.screening.phonology import describe, places
from edge_agent.screening.prompts import Prompt
from edge_agent.screening.responses import Response

_NO_WORDS = Reason(code="no_prompt", text="This model needs to know which words were asked for.")


@runtime_checkable
class Ear(Protocol):
    def hears_speech(self, samples: Samples) -> bool: ...


class Panel:
    """The first bundle decides; another that passes the gate can raise an outcome to `review`."""

    def __init__(self, scorers: Sequence[Scorer], ear: Ear | None = None) -> None:
        self.scorers = tuple(scorers)
        self._ear = next((scorer for scorer in scorers if isinstance(scorer, Ear)), ear)

    @classmethod
    def load(cls, bundles: Sequence[str | Path] = ()) -> "Panel":
        scorers = [load_scorer(bundle) for bundle in bundles or [DEFAULT_BUNDLE]]
        # A classifier gives a dog's bark a risk too. One that can pass the gate must not hear it.
        may_decide = any(scorer.bundle.info.evidence != "proxy" for scorer in scorers)
        if may_decide and not any(isinstance(scorer, Ear) for scorer in scorers):
            return cls(scorers, cast(Ear, load_scorer(DEFAULT_BUNDLE)))
        return cls(scorers)

    @property
    def needs_prompts(self) -> bool:
        return any(scorer.judges_sounds for scorer in self.scorers)

    @property
    def versions(self) -> list[Version]:
        infos = [scorer.bundle.info for scorer in self.scorers]
        return [Version(name=info.name, version=info.version) for info in infos]

    def is_speech(self, samples: Samples) -> bool:
        """False for a cough or a slammed door, if a bundle can tell."""
        return self._ear is None or self._ear.hears_speech(samples)

    def _is_voice(self, clip: Clip, *, asked: bool) -> bool:
        """The ear knows words, not held vowels."""
        expected = asked or any("vowel" in scorer.bundle.info.tasks for scorer in self.scorers)
        if clip.task == "vowel" and expected:
            return self._ear is None or could_be_held_vowel(clip)
        return self.is_speech(clip.samples)

    def hear_utterance(self, utterance: Utterance, prompt: Prompt | None) -> Response:
        if utterance.spoiled:
            return Response.unscored(prompt, utterance.spoiled)
        return self.hear(utterance.samples, prompt)

    def hear(
        self, samples: Samples, prompt: Prompt | None, task: SpeechTask | None = None
    ) -> Response:
        """Check one recording and score it with each bundle. `task` stands in for a prompt."""
        task = prompt.task if prompt else task
        clip = prepare(samples, task)
        if isinstance(clip, Reason):
            return Response.unscored(prompt, clip)
        told_by_sounds = self.needs_prompts and prompt is not None and bool(prompt.words)
        if not (told_by_sounds or self._is_voice(clip, asked=task is not None)):
            return Response.unscored(prompt, NO_SPEECH)
        results = [
            _NO_WORDS
            if scorer.judges_sounds and not told_by_sounds
            else scorer.score(clip.samples, prompt, clip.quality.bandwidth_hz)
            for scorer in self.scorers
        ]
        # The answer is told by a bundle that judges sounds if there is one: it knows the most.
        ranked = sorted(
            zip(self.scorers, results, strict=True),
            key=lambda pair: (pair[1] is _NO_WORDS, not pair[0].judges_sounds),
        )
        told = ranked[0][1]
        if isinstance(told, Reason):
            return Response.unscored(prompt, told)
        risks = tuple(result.risk if isinstance(result, Score) else None for result in results)
        unscored = Response.unscored(prompt)
        words = tuple(form.phones for form in told.forms)
        sounds = [
            describe(*place, sound.verdict, score=sound.score, heard=sound.heard)
            for place, sound in zip(places(words), told.sounds, strict=True)
        ]
        risk = round(next(risk for risk in risks if risk is not None), 4)
        return Response(
            answer=Answer(text=unscored.answer.text, status="scored", risk=risk, sounds=sounds),
            task=clip.task,
            prompted=task is not None,
            words=words or unscored.words,
            avoided=frozenset(chain(*unscored.words)) - frozenset(chain(*words or unscored.words)),
            risks=risks,
            speech_s=clip.quality.speech_s,
            bandwidth_hz=clip.quality.bandwidth_hz,
        )

    def assess(
        self,
        responses: Sequence[Response],
        age: float | None,
        *,
        unusable: Reason | None = None,
        cautions: Sequence[Reason] = (),
    ) -> Assessment:
        """Give one response for each prompt, skipped ones too, but none for practice.

        `unusable` forces `could_not_screen`, and a caution forces `review`.
        """
        models = [Model(scorer.bundle.info, scorer.judges_sounds) for scorer in self.scorers]
        return assess(models, responses, age, unusable, cautions)
