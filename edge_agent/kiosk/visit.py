"""One child's time at the kiosk. It runs the guided screening on the agent, and does its I/O."""

import logging
from typing import Literal, Protocol

from edge_agent.audio import Samples
from edge_agent.audio.endpoint import Utterance
from edge_agent.audio.listener import Hearing
from edge_agent.kept.audio import KeptScreening, KeptWord
from edge_agent.kept.checkpoints import Checkpoint
from edge_agent.kiosk import room
from edge_agent.kiosk.demo import HELLO
from edge_agent.kiosk.station import Station
from edge_agent.mqtt.schemas.results import SpeechTask
from edge_agent.screening import guided_events as ev
from edge_agent.screening.guided import GuidedScreening
from edge_agent.screening.guided_record import Speakers, assess_record
from edge_agent.screening.prompts import Prompt

log = logging.getLogger(__name__)

Ending = Literal["saved", "unsaved", "shelved", "left"]


class Onlooker(Protocol):
    def refresh(self) -> None: ...

    def show_level(self, hearing: Hearing) -> None: ...

    def play(self, samples: Samples) -> None: ...


class Visit:
    """An `Activity`: the room check, then the screening, with the microphone open throughout."""

    def __init__(self, station: Station, checkpoint: Checkpoint, onlooker: Onlooker) -> None:
        self.checkpoint = checkpoint
        self.screening = GuidedScreening(
            station.agent.word_list.items, checkpoint.record, station.settings.kiosk_wait_s
        )
        self.room = None if self.screening.phase == "confirming" else room.RoomCheck()
        self.ending: Ending | None = None
        self.is_repeat = bool(station.journal.recent(1, checkpoint.child))
        self._station, self._onlooker = station, onlooker
        self._panel = station.agent.panel
        self._recordings: dict[int, Samples] = {}
        """Only in memory until the end, so an answer that is taken back never reaches the disk."""
        self._unsaved = False
        self._saved = ""
        self._shown: tuple = ()
        self._listening_for: Prompt | None = None

    @property
    def task(self) -> SpeechTask | None:
        return None if self.finished else "words" if self.room else self.screening.task

    @property
    def finished(self) -> bool:
        return self.ending is not None

    def advance(self, hearing: Hearing) -> None:
        if self.room:
            self.room.advance(hearing)
            if self.room.seconds > room.LONGEST_S:
                self.ending = "left"
        else:
            speaking = hearing.speaking or bool(hearing.utterances)
            was_listening = self.screening.phase == "listening"
            self._apply(ev.Tick(hearing.seconds, hearing.microphone, speaking))
            # What came out before listening began may hold a cue, even if this tick ends the cue.
            for utterance in hearing.utterances if was_listening else ():
                self._apply(ev.Uttered(utterance.lead_in_s, utterance.level_db), utterance)
        for utterance in hearing.utterances:
            utterance.samples.fill(0)
        if self.task:
            self._onlooker.show_level(hearing)
        self._settle()

    def abort(self) -> None:
        self.ending = self.ending or ("left" if self.room else "shelved")
        self._settle()

    def start(self) -> None:
        self.room = None
        self._settle()

    def handle(self, *events: ev.Event) -> None:
        if self.room is None and not self.finished:
            try:
                for event in events:
                    self._apply(event)
            finally:
                self._settle()

    def _apply(self, event: ev.Event, utterance: Utterance | None = None) -> None:
        for effect in self.screening.handle(event):
            match effect:
                case ev.Forget():
                    self._station.agent.listener.discard()
                case ev.Score(prompt) if utterance:
                    response = self._panel.hear_utterance(utterance, prompt)
                    self._apply(ev.Scored(response), utterance)
                case ev.Keep(index) if utterance:
                    if self._station.roster.may_keep_audio(self.checkpoint.child):
                        self._recordings[index] = utterance.samples.copy()
                case ev.Drop(index) if index in self._recordings:
                    self._recordings.pop(index).fill(0)
                case ev.Save():
                    self._unsaved = True
                case ev.Publish(speakers):
                    self._publish(speakers)
                case ev.Shelve():
                    self.ending = "shelved"

    def _settle(self) -> None:
        """The page hears of a change first, so that a slow SD card holds up no picture."""
        screening, microphone = self.screening, self._station.agent.listener.source.state
        finding = self.room and self.room.finding
        shown = (self.ending, finding, screening.phase, screening.turn, microphone)
        if self._unsaved or shown != self._shown:
            self._shown = shown
            self._onlooker.refresh()
            self._tell_demo()
        if self._unsaved and not self.finished:
            self._save()
        if self.finished:
            while self._recordings:
                self._recordings.popitem()[1].fill(0)

    def _save(self) -> None:
        self._unsaved = False
        if (record := self.checkpoint.record.model_dump_json()) != self._saved:
            try:
                self._station.kept.checkpoints.save(self.checkpoint)
                self._saved = record
            except OSError as error:
                log.warning("This screening cannot be resumed after a stop: %s", error.strerror)

    def _tell_demo(self) -> None:
        prompt = None
        if self.room and not self.finished:
            prompt = HELLO if self.room.finding == "say_hello" else None
        elif self.screening.phase == "listening" and not self.finished:
            prompt = self.screening.item.prompt
        if self._station.demo and prompt != self._listening_for:
            self._listening_for = prompt
            samples = self._station.demo.on_listen(
                prompt, self.checkpoint.child if prompt else None
            )
            if samples is not None:
                self._onlooker.play(samples)

    def _publish(self, speakers: Speakers) -> None:
        station, checkpoint = self._station, self.checkpoint
        if station.roster.refusal(checkpoint.child):
            self.ending = "left"
            return
        items, agent = self.screening.items, station.agent
        self.ending = "unsaved"  # first, so that no error below can leave the kiosk busy for ever
        assessment = assess_record(self._panel, items, checkpoint.record, checkpoint.age, speakers)
        try:
            agent.publish(
                assessment,
                checkpoint.child,
                checkpoint.age,
                agent.word_list,
                walk_in=checkpoint.walk_in,
                screening_id=checkpoint.id,
            )
            # Until the journal has it, the checkpoint is the only lasting copy.
            if station.is_journalled(checkpoint):
                self.ending = "saved"
                station.kept.checkpoints.erase(checkpoint.id)
                if speakers == "child_only":  # nobody else has consented to being kept
                    self._keep_audio()
        except OSError as error:
            log.error("Cannot store all of a screening: %s", error.strerror or type(error).__name__)

    def _keep_audio(self) -> None:
        checkpoint, words, recordings = self.checkpoint, [], []
        for index, samples in sorted(self._recordings.items()):
            entry, item = checkpoint.record.entries[index], self.screening.items[index]
            response = entry.marked_response(item)
            # What neither the model nor the SLP took for the word could be anything.
            if response.answer.status == "scored" and not item.practice:
                correct = {place: mark.verdict == "correct" for place, mark in entry.marks.items()}
                recordings.append(samples)
                words.append(
                    KeptWord(
                        number=index + 1,
                        text=item.prompt.text,
                        words=response.words,
                        imitated=entry.modelled,
                        correct=correct,
                    )
                )
        if words:
            label = checkpoint.model_dump(include={"id", "child", "age"})
            kept = KeptScreening(**label, synthetic=self._station.agent.synthetic, words=words)
            self._station.kept.audio.keep(kept, recordings)
