// The PIN, and the settings and results behind it.

import { $, element, showScreen, write } from "./dom.js";
import { digitField } from "./keys.js";
import { act } from "./link.js";

const LOCK_AFTER_MS = 120_000;
const PROMPTS = {
  unlock: ["Staff only", "Enter the PIN."],
  choose: ["Choose a staff PIN", "It keeps results and settings from children. Use 4 to 8 digits."],
  repeat: ["Choose a staff PIN", "Enter it once more."],
};

let view = {};
let step = "unlock";
let firstEntry = "";
let locker;

export function followView(next) {
  view = next;
  $("marking").checked = view.marking;
}

export function askPin(nextStep, notice = "") {
  step = nextStep;
  write("pin-title", PROMPTS[step][0]);
  write("pin-help", PROMPTS[step][1]);
  write("pin-notice", notice);
  $("pin-digits").value = "";
  $("pin-back").hidden = view.screen === "setup";
  showScreen("pin");
}

export function forgetResults() {
  clearTimeout(locker);
  $("results").replaceChildren();
}

async function enterPin(pin) {
  if (step === "choose") {
    firstEntry = pin;
    return pin.length < 4 ? askPin("choose", "A PIN has 4 to 8 digits.") : askPin("repeat");
  }
  if (step === "repeat" && pin !== firstEntry) return askPin("choose", "The two did not match.");
  firstEntry = "";
  const answer = await act(step === "unlock" ? "unlock" : "choose_pin", { pin });
  if (answer.error) return askPin(step === "unlock" ? "unlock" : "choose", answer.error);
  $("pin-digits").value = "";
  showStaff(answer);
}

function showStaff({ facts, results, has_speaker: hasSpeaker, pin_is_fixed: isFixed }) {
  $("speaker").checked = hasSpeaker;
  $("change-pin").hidden = isFixed;
  $("facts").replaceChildren(
    ...Object.entries(facts).flatMap(([name, fact]) => [element("dt", {}, name), element("dd", {}, fact)]),
  );
  $("results").replaceChildren(...(results.length ? results.map(resultRow) : ["None yet."]));
  showScreen("staff");
  postponeLock();
}

function resultRow({ code, time, outcome, synthetic, notes }) {
  const when = new Date(time).toLocaleString([], { dateStyle: "medium", timeStyle: "short" });
  const heading = `${code} · ${when}${synthetic ? " · synthetic" : ""}`;
  return element(
    "details",
    {},
    element("summary", {}, heading, element("b", {}, outcome)),
    element("ul", {}, ...notes.map((note) => element("li", {}, note))),
  );
}

function postponeLock() {
  clearTimeout(locker);
  locker = setTimeout(lock, LOCK_AFTER_MS);
}

function lock() {
  forgetResults();
  act("lock");
  showScreen("start");
}

async function choose(name, box) {
  const answer = await act(name, { on: box.checked });
  if (!answer.error) return;
  box.checked = !box.checked;
  askPin("unlock", answer.error);
}

digitField("pin-digits", 8, enterPin);
$("to-staff").onclick = () => askPin(view.has_pin ? "unlock" : "choose");
$("change-pin").onclick = () => askPin("choose");
$("pin-back").onclick = $("staff-back").onclick = lock;
$("marking").onchange = () => choose("choose_marking", $("marking"));
$("speaker").onchange = () => choose("choose_speaker", $("speaker"));
$("staff").onpointerdown = $("staff").onkeydown = postponeLock;
