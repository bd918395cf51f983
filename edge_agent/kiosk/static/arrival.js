// From the child's card to the room check.

import { $, element, focusFirst, showScreen, write } from "./dom.js";
import { digitField } from "./keys.js";
import { act } from "./link.js";

const FINDINGS = {
  starting: ["Listening to the room…", "Stay quiet for a moment."],
  no_microphone: ["No microphone", "Plug it in, or pull it out and plug it in again."],
  muted: ["The microphone hears nothing", "Look for a mute switch on it, then say hello."],
  noisy: ["The room is noisy", "Shut the door, or switch off fans. Then ask the child to say hello."],
  say_hello: ["Ask the child to say hello", "The mouth should be about a ruler’s length from the microphone."],
  weak: ["The voice is hard to hear", "Move the child closer, or make the room quieter. Then say hello again."],
  loud: ["The voice is too loud", "Move the child back a little. Then say hello again."],
  good: ["✓ That sounds good", "Press Start when the child is ready."],
};

let pendingCode = null;
let shownNotice = "";
let shownDemo = "";

const range = (from, to) => Array.from({ length: to - from + 1 }, (_, step) => from + step);
const grouped = (digits) => digits.replace(/(\d{4})(?=\d)/g, "$1-");

export async function arrive(code) {
  const answer = await act("begin", { arrival: { code } });
  write("start-notice", answer.error ?? "");
  // A mistyped code stays, to be put right. A scan replaces it whole.
  $("code").value = answer.error ? grouped((code ?? "").slice(0, 12)) : "";
  if (answer.missing) askDetails(code, answer.missing);
  else if (answer.error && !$("done").hidden) act("leave");
}

export function showStart(view) {
  if (view.notice !== shownNotice) write("start-notice", (shownNotice = view.notice));
  $("marking-off").hidden = !view.marking;
  $("demo").hidden = !view.demo.length;
  if (JSON.stringify(view.demo) === shownDemo) return;
  shownDemo = JSON.stringify(view.demo);
  $("demo-children").replaceChildren(
    ...view.demo.map(({ label, code }) => element("button", { onclick: () => arrive(code) }, label)),
  );
}

export function showRoom({ child, finding, index, total }) {
  shownNotice = "";
  write("start-notice", "");
  write("room-child", `${child.code} · age ${child.age}`);
  $("room-code").hidden = !child.walk_in;
  $("room-code").lastElementChild.textContent = child.code;
  const repeat = child.repeat ? "This card has been screened here before. Is it the right one?" : "";
  write("room-notice", index ? `Going on from picture ${index + 1} of ${total}.` : repeat);
  $("room").dataset.finding = finding;
  write("finding", FINDINGS[finding][0]);
  write("advice", FINDINGS[finding][1]);
  const wasDisabled = $("room-start").disabled;
  $("room-start").disabled = ["starting", "no_microphone"].includes(finding);
  if (wasDisabled && !$("room-start").disabled) focusFirst($("room"));
}

function askDetails(code, missing) {
  pendingCode = code;
  const unlisted = missing.includes("consent") ? "This code is not on the kiosk’s list" : "One more thing";
  write("details-title", code ? unlisted : "A child with no card");
  write("details-notice", "");
  $("ask-age").hidden = !missing.includes("age");
  $("ask-consent").hidden = !missing.includes("consent");
  for (const input of $("details").querySelectorAll("input")) input.checked = false;
  $("older").value = $("months").value = "";
  showScreen("details");
}

async function sendDetails() {
  const years = Number($("years").querySelector(":checked")?.value ?? $("older").value);
  const age = years ? Number((years + $("months").value / 12).toFixed(2)) : null;
  const answer = await act("begin", { arrival: { code: pendingCode, age, consent: $("consent").checked } });
  const lacks = { age: "Choose the child’s age.", consent: "Without consent, the child cannot be screened." };
  write("details-notice", answer.error ?? (answer.missing ?? []).map((name) => lacks[name]).join(" "));
}

digitField("code", 12, arrive, grouped);
$("walk-in").onclick = () => arrive(null);
$("marking-off").onclick = () => act("choose_marking", { on: false });
$("details-back").onclick = () => showScreen("start");
$("details-next").onclick = sendDetails;
$("years").append(
  ...range(3, 12).map((value) =>
    element("label", { className: "year" }, element("input", { type: "radio", name: "years", value }), `${value}`),
  ),
);
$("years").querySelector("input").dataset.first = "";
$("years").onchange = () => ($("older").value = "");
$("older").append(new Option("–", ""), ...range(13, 99).map((years) => new Option(years)));
$("older").onchange = () => $("years").querySelectorAll("input").forEach((each) => (each.checked = false));
$("months").append(new Option("–", ""), ...range(0, 11).map((months) => new Option(months)));
