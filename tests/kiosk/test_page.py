"""The page in Chromium, before a scripted room."""

import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest

from tests.support import wait_for
from tests.support.kiosk import FRONTED, PIN, RIGHT, Booth, write_word_list

INSPECT = (Path(__file__).parent / "inspect_screen.js").read_text()


def say(page, booth, sound=RIGHT):
    page.wait_for_selector("#play.listening")
    done = int(page.get_attribute("#trail", "aria-valuenow"))
    booth.room.say(0.5, sound, 0.6)
    page.wait_for_selector(f"#trail[aria-valuenow='{done + 1}']")


def tab_to(page, selector):
    for _ in range(30):
        if page.evaluate("selector => document.activeElement.matches(selector)", selector):
            return
        page.keyboard.press("Tab")
    raise AssertionError(f"the keyboard cannot reach {selector}")


def test_every_screen_works_by_keyboard_fits_and_has_contrast(page, tmp_path):
    contrasts, requests = [], []
    page.on("request", lambda request: requests.append(request.url))
    keys = page.keyboard

    def inspect(selector):
        page.wait_for_selector(selector)
        for width, height in ((1920, 1080), (800, 480)):
            page.set_viewport_size({"width": width, "height": height})
            found = page.evaluate(INSPECT)
            assert found["faults"] == [], (selector, width)
            contrasts.append(found["contrast"])

    def press(selector, key="Enter"):
        tab_to(page, selector)
        keys.press(key)

    words = str(write_word_list(tmp_path, ["ball", "cat", "cloud"]).rename(tmp_path / "3.toml"))
    with (
        Booth(tmp_path, kiosk_pin=None, words=words, kiosk_wait_s=60) as booth,
        booth.served() as url,
    ):
        page.goto(url)
        inspect("#pin")
        keys.type(f"{PIN}\n{PIN}\n")
        page.wait_for_selector("#staff")
        press("#marking", "Space")
        press("#speaker", "Space")
        page.wait_for_selector("#marking-off:not([hidden])", state="attached")
        keys.press("Escape")
        keys.type("123\n")
        inspect("#start-notice:not(:empty)")
        press("#walk-in")
        page.wait_for_selector("#details")
        for _ in range(4):
            keys.press("ArrowRight")
        press("#details-next")
        inspect("#details-notice:not(:empty)")
        assert booth.room.openings == 0
        press("#consent", "Space")
        press("#details-next")
        inspect("#room-start:enabled")
        code = page.inner_text("#room-code b")
        press("#room-start")
        say(page, booth)
        keys.press("h")
        inspect("#read-aloud")
        keys.press("d")
        say(page, booth, FRONTED)
        press("#sound-0")
        inspect("#sounds select")
        keys.press("p")
        inspect("#halt")
        keys.press("Enter")
        page.wait_for_selector("#play.listening")
        keys.press("s")
        inspect("#confirm")
        keys.press("y")
        inspect("#done")
        keys.press("Enter")
        page.wait_for_selector("#start")
        assert "screened" not in page.content().partition("<body")[2].lower()
        press("#to-staff")
        keys.type(f"{PIN}\n")
        page.wait_for_selector("#staff")
        press("summary")
        inspect("#staff details[open]")
        assert "Could not be screened" in page.inner_text("#results")
        keys.press("Escape")
        assert page.inner_html("#results") == ""
        result = booth.result
    assert (result.child, result.age, result.answers[0].sounds[0].judge) == (code, 7, "slp")
    assert all(request.startswith(url) for request in requests)
    print(f"lowest contrast of any text: {min(contrasts):.2f}")
    assert min(contrasts) >= 4.5


def test_the_keypad_and_a_scanner_start_and_a_stray_scan_presses_nothing(page, booth):
    code = booth.enrol()
    with booth.served() as url:
        page.goto(url)
        for key in [*code.replace("-", "")[:11], "Delete", *code[-2:], "OK"]:
            page.locator("#start .keypad").get_by_text(key, exact=True).click()
        page.click("#room [data-do=leave]")
        page.click("#code")
        page.keyboard.type("55")
        page.wait_for_timeout(300)
        page.focus("#walk-in")
        scan(page, code)
        page.wait_for_selector(f"#room:visible:has-text('{code}')")
        scan(page, other := booth.enrol())  # it was the wrong card
        page.wait_for_selector(f"#room:visible:has-text('{other}')")
        page.click("#room-start")
        page.click("[data-do=pause]")
        page.wait_for_selector("#resume:focus")
        scan(page, code)
        page.wait_for_selector("#game-notice:has-text('Finish with this child')")
        assert page.is_visible("#halt")
        assert booth.room.state == "closed"


def scan(page, code):
    """With a scanner's timing, however busy this machine is."""
    session = page.context.new_cdp_session(page)
    for number, key in enumerate([*code, "\r"]):
        event = {
            "key": "Enter" if key == "\r" else key,
            "text": key,
            "timestamp": 2e9 + number / 99,
        }
        session.send("Input.dispatchKeyEvent", {"type": "keyDown", **event})


def test_a_list_with_no_cues_or_pictures_works_and_its_text_stays_text(page, tmp_path):
    hint = "<img src=x onerror=alert(1)> & <b>so on"
    words = tmp_path / "own.toml"
    words.write_text(f'[[items]]\nword = "<i>zub"\nphones = "Z AH B"\nhint = "{hint}"\n')
    with Booth(tmp_path, words=str(words), kiosk_wait_s=60) as booth, booth.served() as url:
        page.goto(url)
        page.fill("#code", booth.enrol())
        page.keyboard.press("Enter")
        page.click("#room-start")
        page.wait_for_selector("#read-aloud")
        assert page.inner_text("#to-read") == hint
        booth.room.say(0.5, RIGHT, 0.6)  # the adult
        wait_for(lambda: not len(booth.room.unheard))
        page.click("#have-read")
        say(page, booth)
        assert booth.scorer.scored == [page.inner_text("#last-word")] == ["<i>zub"]


@pytest.fixture
def other_site():
    class Blank(BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_error(404)

    with ThreadingHTTPServer(("127.0.0.1", 0), Blank) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}/"
        server.shutdown()


def test_another_site_cannot_read_frame_or_take_over_the_page(page, booth, other_site):
    with booth.served() as url:
        page.goto(url)
        page.wait_for_selector("#start")
        other = page.context.new_page()
        other.goto(other_site)
        attempt = """url => Promise.all([
            fetch(url + "events").then(() => "read", () => "refused"),
            new Promise(done => document.body.append(
                Object.assign(document.createElement("iframe"), {src: url, onload: done}))),
        ])"""
        assert other.evaluate(attempt, url)[0] == "refused"
        assert other.frames[1].locator("#start").count() == 0
        with other.expect_navigation():
            other.evaluate("url => { location = url }", url)
        assert page.is_visible("#start")
        other.click("text=Open the kiosk")  # a person may, and the first window then yields
        page.wait_for_selector("#replaced")
