"""A screening led by pictures and an adult. No I/O: events in, effects out."""

from collections.abc import Sequence
from statistics import median_low
from typing import Literal

from edge_agent.mqtt.schemas.results import Reason, SpeechTask
from edge_agent.screening import guided_cues as cues
from edge_agent.screening import guided_events as ev
from edge_agent.screening.guided_cues import Cue, Rung, cues_for, ladder
from edge_agent.screening.guided_events import Effect, Event, PauseCause
from edge_agent.screening.guided_record import Entry, Record, Speakers, UndoCause, Undone
from edge_agent.screening.responses import Response
from edge_agent.screening.wordlist import Item

MAX_RETRIES = 2
MAX_UNDOS = 2
"""Both for one item."""
CAPTURE_PROBLEMS = frozenset(
    {"silence", "clipping", "too_short", "no_speech", "noise", "too_long", "overrun", "overlap"}
)
UNANSWERED_BEFORE_PAUSE = 3

ECHO_S = 0.3
"""After a cue: the room's echo and the microphone's latency. The page waits out the speaker's."""
LEAD_IN_AFTER_CUE_S = 0.08
"""A sound that starts sooner may be the cue's tail, or a word without its beginning."""
LEAD_IN_AFTER_PICTURE_S = 0.3
"""Nobody names a picture sooner, so such a sound belongs to the one before."""
BYSTANDER_DB = 18.0
"""A sound this far below the child's usual answer is somebody else in the room."""
WAIT_AFTER_OVERLAP_S = 2.0
LONGEST_ANSWER_S = 35.0
GIVE_UP_S = 60.0
"""The longest wait, with the microphone open, for the page or for the microphone itself."""
ABANDONED_S = 900.0

OVERLAP = Reason(code="overlap", text="The answer began before the cue had ended.")

Phase = Literal["waking", "presenting", "echo", "listening", "paused", "confirming", "over"]
_OPEN: tuple[Phase, ...] = ("waking", "presenting", "echo", "listening")


class GuidedScreening:
    """Each turn shows a picture, perhaps with cues, and listens only once the page has done so."""

    def __init__(self, items: Sequence[Item], record: Record, wait_s: float) -> None:
        self.items, self.record = items, record
        ended = record.stopped or record.index == len(items)
        self.phase: Phase = "confirming" if ended else "waking"
        self.turn = 0
        self.cues: tuple[Cue, ...] = ()
        self.pause_cause: PauseCause = "adult"
        self._wait_s = wait_s
        self._phase_s = self._quiet_s = 0.0
        self._phase_ticks = 0
        self._may_echo = False
        self._least_lead_in_s = 0.0
        self._overlapped = False
        self._unanswered = 0
        self._level_db = 0.0
        self._answer_levels_db: list[float] = []

    @property
    def item(self) -> Item:
        return self.items[self.record.index]

    @property
    def rung(self) -> Rung:
        return ladder(self.item)[self._entry.step]

    @property
    def task(self) -> SpeechTask | None:
        """What to listen for. None closes the microphone."""
        return self.item.prompt.task if self.phase in _OPEN else None

    @property
    def can_undo(self) -> bool:
        record = self.record
        if self.phase == "over" or record.stopped or not record.index:
            return False
        return len(record.entries[record.index - 1].undone) < MAX_UNDOS

    @property
    def _entry(self) -> Entry:
        return self.record.entries[self.record.index]

    def handle(self, event: Event) -> list[Effect]:
        """An event that does not fit the phase is ignored: taps and the child's words race."""
        match event, self.phase:
            case _, "over":
                pass
            case ev.Tick() as tick, _:
                return self._tick(tick)
            case ev.Presented(turn), "presenting" if turn == self.turn:
                self._enter("echo" if self._may_echo else "listening")
            case ev.Uttered() as uttered, "listening":
                return self._hear(uttered)
            case ev.Scored(response), "listening":
                if response.answer.status == "scored":
                    self._answer_levels_db.append(self._level_db)
                return self._answer(response, [ev.Keep(self.record.index)])
            case ev.Tap(button, index), _ if index == self.record.index:
                return self._tap(button)
            case ev.Pause(cause), phase if phase in _OPEN:
                return self._pause(cause)
            case ev.Resume(), "paused":
                self._enter("waking")
            case ev.Resume(), "confirming" if self.record.index < len(self.items):
                self.record.stopped = None
                self._enter("waking")
            case ev.Stop(), phase if phase != "confirming":
                return self._stop()
            case ev.Marked() as marked, _ if 0 <= marked.index < self.record.index:
                return self._mark(marked)
            case ev.Confirm(speakers), "confirming":
                return self._publish(speakers)
        return []

    def _tick(self, tick: ev.Tick) -> list[Effect]:
        # A phase's first tick also covers time from before it began.
        seconds = tick.seconds if self._phase_ticks else 0.0
        self._phase_ticks += 1
        self._phase_s += seconds
        self._quiet_s += 0.0 if tick.speaking else seconds
        # Some microphones send pure silence between words, so "muted" does not stop a screening.
        hears = tick.microphone in ("listening", "muted")
        if self.phase in ("presenting", "echo", "listening") and not hears:
            self._enter("waking")
            return [ev.Forget()]
        match self.phase:
            case "waking" if hears:
                first = not (self.turn or self.record.index)
                return self._ask(*([Cue(cues.WELCOME)] if first else []), aloud=True)
            case "waking" | "presenting" if self._phase_s > GIVE_UP_S:
                return self._pause("page_gone" if hears else "microphone")
            case "echo" if self._phase_s >= ECHO_S:
                self._may_echo, self._least_lead_in_s = False, LEAD_IN_AFTER_CUE_S
                self._enter("listening")
                return [ev.Forget()]
            case "listening" if self._has_waited(tick.speaking):
                return self._no_answer()
            case "paused" if self._phase_s > ABANDONED_S:
                self._enter("over")
                return [ev.Shelve()]
            case "confirming" if self._phase_s > ABANDONED_S:
                return self._publish("unconfirmed")
        return []

    def _hear(self, uttered: ev.Uttered) -> list[Effect]:
        levels, self._level_db = self._answer_levels_db, uttered.level_db
        if len(levels) >= 2 and uttered.level_db < median_low(levels) - BYSTANDER_DB:
            return []
        if uttered.lead_in_s < self._least_lead_in_s:
            self._overlapped, self._quiet_s = bool(self.cues), 0.0
            return []
        return [ev.Score(self.item.prompt)]

    def _has_waited(self, speaking: bool) -> bool:
        wait_s = min(self._wait_s, WAIT_AFTER_OVERLAP_S) if self._overlapped else self._wait_s
        endless = self._phase_s > self._wait_s + LONGEST_ANSWER_S
        return endless or (self._quiet_s > wait_s and not speaking)

    def _no_answer(self) -> list[Effect]:
        if self._overlapped and self._entry.retries < MAX_RETRIES:
            return self._answer(Response.unscored(self.item.prompt, OVERLAP), [])
        if self._climb():
            return self._ask()
        self._unanswered += 1
        effects = self._move_on(Response.unscored(self.item.prompt))
        if self._unanswered >= UNANSWERED_BEFORE_PAUSE and self.phase != "confirming":
            return effects + self._pause("no_answer")
        return effects

    def _answer(self, response: Response, keep: list[Effect]) -> list[Effect]:
        """Only a capture problem earns another try, and whatever is heard next is final."""
        self._unanswered = 0
        reason = response.answer.reason
        if reason is None or reason.code not in CAPTURE_PROBLEMS:
            return keep + self._move_on(response)
        if self._entry.retries >= MAX_RETRIES:
            return self._move_on(response)
        self._entry.retries += 1
        if self.item.prompt.task != "words":
            return self._ask()
        return self._present(Cue(cues.AGAIN))

    def _tap(self, button: str) -> list[Effect]:
        self._unanswered = 0
        if button in ("adult_spoke", "other_word"):
            cause: UndoCause = "adult_spoke" if button == "adult_spoke" else "other_word"
            return self._undo(cause) if self.can_undo else []
        if self.phase not in ("presenting", "echo", "listening"):
            return []
        if button == "skip":
            return self._move_on(Response.unscored(self.item.prompt))
        if button == "help":
            self._climb()
        return self._ask(aloud=True)

    def _undo(self, cause: UndoCause) -> list[Effect]:
        self.record.index -= 1
        entry = self._entry
        response, entry.response, entry.marks = entry.response, None, {}
        if response and response.answer.status != "skipped":
            entry.undone.append(Undone(cause=cause, response=response))
            # If the model knew the adult's word, the child has now heard the answer.
            entry.modelled |= cause == "adult_spoke" and response.answer.status == "scored"
            if cause == "other_word":
                self._climb()
        # The microphone may be closed, and the closing words may still be playing.
        self._may_echo = True
        self._enter("paused" if self.phase == "paused" else "waking")
        return [ev.Forget(), ev.Drop(self.record.index), ev.Save()]

    def _climb(self) -> bool:
        has_more = self._entry.step + 1 < len(ladder(self.item))
        self._entry.step += has_more
        return has_more

    def _move_on(self, response: Response) -> list[Effect]:
        practised = self.item.practice
        self._entry.response = response
        self.record.index += 1
        if self.record.index == len(self.items):
            return self._end()
        return self._ask(*([Cue(cues.PRACTISED)] if practised and not self.item.practice else []))

    def _ask(self, *opening: Cue, aloud: bool = False) -> list[Effect]:
        """After the practice a picture speaks for itself, so that the child need not wait."""
        self._entry.modelled |= self.rung == "model"
        silent = self.rung == "picture" and not (aloud or self.item.practice)
        return self._present(*opening, *(() if silent else cues_for(self.item, self.rung)))

    def _present(self, *spoken: Cue) -> list[Effect]:
        self.turn += 1
        self.cues = spoken
        self._may_echo |= bool(spoken)
        self._least_lead_in_s, self._overlapped = LEAD_IN_AFTER_PICTURE_S, False
        self._enter("presenting")
        return [ev.Forget(), ev.Save()]

    def _pause(self, cause: PauseCause) -> list[Effect]:
        self.pause_cause, self._unanswered = cause, 0
        self._answer_levels_db.clear()  # the child may come back to another seat
        self._enter("paused")
        return [ev.Forget()]

    def _stop(self) -> list[Effect]:
        lost = self.phase == "waking" or (self.phase, self.pause_cause) == ("paused", "microphone")
        asked = [not item.practice for item in self.items]
        where = f"after {sum(asked[: self.record.index])} of {sum(asked)} items"
        self.record.stopped = Reason(
            code="microphone" if lost else "stopped",
            text=f"The screening was stopped {where}"
            + (": the microphone did not work." if lost else "."),
        )
        return self._end()

    def _end(self) -> list[Effect]:
        self._enter("confirming")
        return [ev.Forget(), ev.Save()]

    def _mark(self, marked: ev.Marked) -> list[Effect]:
        entry = self.record.entries[marked.index]
        if marked.mark is None:
            entry.marks.pop(marked.sound, None)
        else:
            assert entry.response is not None
            entry.response.marked(marked.sound, marked.mark.verdict, marked.mark.heard)  # checks it
            entry.marks[marked.sound] = marked.mark
        if self.phase in ("paused", "confirming"):
            self._phase_s = 0.0
        return [ev.Save()]

    def _publish(self, speakers: Speakers) -> list[Effect]:
        self._enter("over")
        return [ev.Publish(speakers)]

    def _enter(self, phase: Phase) -> None:
        self.phase = phase
        self._phase_s, self._quiet_s, self._phase_ticks = 0.0, 0.0, 0
