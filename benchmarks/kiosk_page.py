"""How quickly the kiosk's page answers, in Chromium: `python -m benchmarks.kiosk_page`.

A synthetic child goes through the shipped list with the shipped model, in real time. Times are
the clock's, from a tap or from a word's end until the page has changed, so use a quiet machine.
"""

import shutil
import tempfile
import threading
import time
from collections import defaultdict
from pathlib import Path
from statistics import median

import numpy as np
from playwright.sync_api import Page, sync_playwright

from benchmarks.timing import print_table
from demo.children import CHILDREN
from demo.voice import SyntheticVoice
from edge_agent.audio import SAMPLE_RATE, Samples
from edge_agent.kiosk.demo import Demo, DemoChild
from edge_agent.mqtt.schemas.codes import new_code
from edge_agent.screening.prompts import Prompt
from edge_agent.service.daemon import Service
from edge_agent.settings import Settings
from tests.support.browser import QUIET
from tests.support.mosquitto import Mosquitto

PIN = "4071"
ROUNDS = 5
AUDIBLE = 0.02
"""A word ends with its last sample above this share of its peak."""

TAP = """([button, sign]) => new Promise(done => {
    const began = performance.now();
    new MutationObserver((_, observer) => {
        if (!document.querySelector(sign)?.checkVisibility()) return;
        observer.disconnect();
        done(performance.now() - began);
    }).observe(document.body, {subtree: true, attributes: true, childList: true});
    document.querySelector(button).click();
})"""
WATCH_PICTURES = """() => {
    window.shownAt = [];
    new MutationObserver(() => shownAt.push(Date.now()))
        .observe(document.getElementById("picture"), {childList: true});
}"""

Times = dict[str, list[float]]


def time_actions(page: Page, times: Times) -> None:
    def tap(name: str, button: str, sign: str) -> None:
        page.wait_for_selector(f"{button}:enabled")
        times[name].append(page.evaluate(TAP, [button, sign]))

    page.reload()
    page.wait_for_selector("#start")
    page.click("#to-staff")
    page.keyboard.type(PIN)
    tap("Check the PIN and list the results", "#pin .keypad .primary", "#staff")
    page.check("#marking")
    page.click("#staff-back")
    tap("Begin with a code", "#demo-children button:last-child", "#room")
    tap("Start", "#room-start", "#picture img")
    for done in (1, 2, 3):
        tap("Skip", "[data-tap=skip]", f"#trail[aria-valuenow='{done}']")
    tap("Mark a sound", "#sounds button", "#sounds .marked")
    tap("Take back", "[data-tap=adult_spoke]", "#trail[aria-valuenow='2']")
    for name, button in (("Repeat", "repeat"), ("Hint", "help")):
        page.wait_for_selector("#play.listening")
        tap(name, f"[data-tap={button}]", "#bunny.talking")
    tap("Pause", "[data-do=pause]", "#halt")
    tap("Go on", "#resume", "#play")
    tap("Pause", "[data-do=pause]", "#halt")
    tap("Stop", "[data-do=stop]", "#confirm")
    tap("Confirm, and store the result", "#child-only", "#done")


def time_screening(page: Page, word_ends: list[float], times: Times) -> float:
    page.click("#done button")
    page.click("#demo-children button")
    page.wait_for_selector("#room[data-finding=good]")
    word_ends.clear()
    page.evaluate(WATCH_PICTURES)
    began = time.monotonic()
    page.click("#room-start")
    page.wait_for_selector("#confirm", timeout=600_000)
    seconds, shown_ms = time.monotonic() - began, page.evaluate("shownAt")
    times["From a word's end to the next picture"] = [
        min(at - end * 1000 for at in shown_ms if at > end * 1000) for end in word_ends
    ]
    return seconds


def main() -> None:
    speaking, silent = DemoChild("speaking", new_code(), 7), DemoChild("silent", new_code(), 7)
    voice, word_ends = SyntheticVoice({speaking.code: CHILDREN[0]}), []
    times: Times = defaultdict(list)

    def on_listen(prompt: Prompt | None, code: str | None) -> Samples | None:
        sound = voice.answer(prompt if code == speaking.code else None, code)
        if sound is not None:
            last = np.flatnonzero(np.abs(sound) > AUDIBLE * np.abs(sound).max())[-1]
            word_ends.append(time.time() + last / SAMPLE_RATE)
        return None

    with tempfile.TemporaryDirectory() as folder, Mosquitto(Path(folder)) as broker:
        settings = Settings(
            state_dir=Path(folder, "state"), broker=broker.url, kiosk_port=0, kiosk_pin=PIN
        )
        demo, stop = Demo([speaking, silent], on_listen), threading.Event()
        with Service(settings, voice, synthetic=True, demo=demo) as service:
            loop = threading.Thread(target=service.run, args=[stop], daemon=True)
            loop.start()
            with sync_playwright() as playwright:
                program = shutil.which("chromium")
                browser = playwright.chromium.launch(executable_path=program, args=QUIET)
                page = browser.new_page(viewport={"width": 800, "height": 480})
                page.goto(service.page_url)
                for _ in range(ROUNDS):
                    time_actions(page, times)
                seconds = time_screening(page, word_ends, times)
            stop.set()
            loop.join()
    print_table(
        ["Action", "Times", "Best (ms)", "Median (ms)", "Worst (ms)"],
        (
            [name, len(taken), *(round(pick(taken)) for pick in (min, median, max))]
            for name, taken in times.items()
        ),
    )
    print(f"{len(word_ends)} answers, each begun 0.65 s after its picture, took {seconds:.0f} s.")


if __name__ == "__main__":
    main()
