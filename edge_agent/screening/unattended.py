"""A screening with no screen: utterances meet the prompts in order."""

from collections.abc import Callable, Sequence
from statistics import median, median_high

from edge_agent.audio.activity import SILENT_DB
from edge_agent.audio.endpoint import Utterance
from edge_agent.audio.listener import Hearing
from edge_agent.mqtt.schemas.results import Assessment, Reason, SpeechTask
from edge_agent.screening.panel import Panel
from edge_agent.screening.responses import Response
from edge_agent.screening.wordlist import Item

MAX_FREE_UTTERANCES = 200
MAX_SECONDS = 1800
_FIRST_WAIT_FACTOR = 2.5
_WAIT_AFTER_LAST_S = 2.0
_BYSTANDER_DB = 15.0
"""An utterance this far below the usual one is somebody else in the room."""


class UnattendedScreening:
    """With no items, a model that needs no prompts hears whatever is said.

    Nobody is there to say which answer is which. So prompted utterances are held to the end, and
    are scored only if there is one for each prompt, with or without the practice items.
    """

    def __init__(
        self,
        panel: Panel,
        items: Sequence[Item],
        age: float | None,
        on_done: Callable[[Assessment], object],
        silence_timeout_s: float | None = None,
    ) -> None:
        """With no time-out, as for a file, it listens until the audio ends."""
        self.finished = False
        self._panel, self._items, self._age = panel, items, age
        self._on_done, self._timeout_s = on_done, silence_timeout_s
        self.heard = 0
        self._utterances: list[Utterance] = []
        self._is_speech: dict[int, bool] = {}
        self._free: list[tuple[float, Response]] = []
        self._silent_s = self._total_s = 0.0
        self._has_listened = False

    @property
    def task(self) -> SpeechTask:
        if not self._items:
            return next(iter(self._panel.scorers[0].bundle.info.tasks), "sentences")
        # The practice items may have been left out, so either item may be the next.
        practice = sum(item.practice for item in self._items)
        upcoming = self._items[self.heard : self.heard + practice + 1] or self._items[-1:]
        tasks = [item.prompt.task for item in upcoming]
        return "sentences" if "sentences" in tasks else "vowel" if "vowel" in tasks else "words"

    def advance(self, hearing: Hearing) -> None:
        self._take(hearing.utterances)
        self._total_s += hearing.seconds
        is_quiet = not (hearing.speaking or hearing.utterances)
        self._silent_s = self._silent_s + hearing.seconds if is_quiet else 0.0
        self._has_listened |= hearing.microphone in ("listening", "muted")
        timed_out = self._timeout_s is not None and self._silent_s > self._patience(self._timeout_s)
        lost = hearing.microphone == "missing" or (
            hearing.microphone == "frozen" and (self._has_listened or timed_out)
        )
        if lost and not self._has_listened and self._total_s < _WAIT_AFTER_LAST_S:
            return  # the state may be left over from before this screening
        if lost or (timed_out and not self.heard and hearing.problem):
            self._finish(Reason(code="microphone", text=f"Nothing to go on: {hearing.problem}."))
        elif self._total_s > MAX_SECONDS:
            text = f"The screening went on for over {MAX_SECONDS // 60} minutes."
            self._finish(Reason(code="too_long", text=text))
        elif hearing.ended or timed_out or self.heard > self._most_utterances():
            self._finish()

    def abort(self) -> None:
        self._utterances.clear()
        self.finished = True

    def _take(self, utterances: list[Utterance]) -> None:
        self.heard += len(utterances)
        if self._items:
            self._utterances += utterances
        else:
            self._free += [(u.level_db, self._panel.hear_utterance(u, None)) for u in utterances]

    def _most_utterances(self) -> int:
        return 2 * len(self._items) + 10 if self._items else MAX_FREE_UTTERANCES

    def _patience(self, timeout_s: float) -> float:
        if not self.heard:
            return _FIRST_WAIT_FACTOR * timeout_s
        all_said = self._items and len(self._own_utterances()) >= len(self._items)
        return min(timeout_s, _WAIT_AFTER_LAST_S) if all_said else timeout_s

    def _own_utterances(self) -> list[Utterance]:
        """Unless the count fits as it is, leave out far fainter sounds, and then all but speech."""
        fitting = (0, len(self._items), sum(not item.practice for item in self._items))
        own = dict(enumerate(self._utterances))
        if len(own) not in fitting:
            loudest = sorted((each.level_db for each in own.values()), reverse=True)
            least_db = median(loudest[: len(self._items)]) - _BYSTANDER_DB
            own = {number: each for number, each in own.items() if each.level_db > least_db}
        if len(own) not in fitting and len(own) > min(fitting[1:]):
            for number in own.keys() - self._is_speech.keys():
                self._is_speech[number] = self._panel.is_speech(own[number].samples)
            own = {number: each for number, each in own.items() if self._is_speech[number]}
        return list(own.values())

    def _own_free_speech(self) -> list[Response]:
        """A far fainter sound is no answer, so it counts neither as scored nor as lost."""
        scored = [level for level, response in self._free if response.answer.status == "scored"]
        least_db = median_high(scored) - _BYSTANDER_DB if scored else SILENT_DB
        return [response for level, response in self._free if level >= least_db]

    def _finish(self, unusable: Reason | None = None) -> None:
        responses = [] if unusable else self._own_free_speech()
        if self._utterances and not unusable:
            utterances = self._own_utterances()
            prompts = [item.prompt for item in self._items if not item.practice]
            if len(utterances) in (len(prompts), len(self._items)):
                pairs = zip(utterances[-len(prompts) :], prompts, strict=True)
                responses = [self._panel.hear_utterance(*pair) for pair in pairs]
            else:
                unusable = self._miscount(len(utterances), len(prompts))
        self.abort()
        self._on_done(self._panel.assess(responses, self._age, unusable=unusable))

    def _miscount(self, heard: int, prompts: int) -> Reason:
        practice = len(self._items) - prompts
        return Reason(
            code="too_few_utterances" if heard < len(self._items) else "too_many_utterances",
            text=f"{heard} utterance(s) were heard for {prompts} prompt(s)"
            f"{f' and {practice} for practice' if practice else ''}, so they cannot be matched.",
        )
