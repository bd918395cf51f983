// What the child sees: the picture, the bunny and the stars.

import { $, element, focusFirst, write } from "./dom.js";
import { act } from "./link.js";
import { showMarks } from "./marks.js";
import { playCue, playVoice } from "./sound.js";

const NO_MICROPHONE = ["The microphone is not working", "Plug it in again. Nothing is lost."];
const PAUSES = {
  adult: ["Taking a break", "The microphone is off."],
  page_gone: ["Taking a break", "Nothing was happening, so the microphone is off."],
  no_answer: [
    "Nobody is answering",
    "Is the child ready, and close to the microphone? It is off until you go on.",
  ],
  microphone: [NO_MICROPHONE[0], "Plug it in again, then go on. Nothing is lost."],
};
const MUTED = "The microphone hears nothing at all. Is it muted?";

let pictures = [];
let view = {};
let scene = "";
let cueing = new AbortController();

export function loadPictures(urls) {
  pictures = urls.map((src, index) => element("img", { src, alt: `Picture ${index + 1}` }));
  $("trail").replaceChildren(...urls.map(() => element("span")));
  $("trail").ariaValueMax = urls.length;
}

export function hush() {
  cueing.abort();
  cueing = new AbortController();
  $("read-aloud").hidden = true;
  scene = "";
}

export const playChild = (wav) => playVoice(wav, cueing.signal);

export function showGame(next) {
  const hasAdvanced = next.index === view.index + 1 && next.child.code === view.child.code;
  view = next;
  const isLost = view.phase === "waking" && ["missing", "frozen"].includes(view.microphone);
  const stage =
    view.phase === "confirming" ? "confirm" : view.phase === "paused" || isLost ? "halt" : "play";
  const wasHidden = $(stage).hidden;
  for (const id of ["play", "halt", "confirm"]) $(id).hidden = id !== stage;

  const [title, advice] = isLost ? NO_MICROPHONE : PAUSES[view.pause_cause];
  write("halt-title", title);
  write("halt-advice", advice);
  $("resume").hidden = $("shelve").hidden = isLost;
  $("unstop").hidden = view.index === view.total;
  if (wasHidden) focusFirst($(stage));

  showTrail(hasAdvanced);
  showPicture();
  $("undo").hidden = view.last === null;
  write("last-word", view.last ?? "");
  const label = [view.synthetic && "Demo: synthetic voice", view.practice && "Practice"];
  write("game-notice", view.microphone === "muted" ? MUTED : label.filter(Boolean).join(" · "));
  showMarks(view.marks);

  const isAsking = ["presenting", "echo", "listening"].includes(view.phase);
  const nextScene = isAsking ? `turn ${view.turn}` : view.phase;
  if (nextScene !== scene) {
    hush();
    scene = nextScene;
    if (view.phase === "presenting") present(view, cueing.signal);
    if (view.phase === "confirming" && view.cues[0].url) playCue(view.cues[0].url, cueing.signal);
  }
}

function showTrail(hasAdvanced) {
  [...$("trail").children].forEach((step, index) => {
    step.className = index < view.index ? "won" : index === view.index ? "now" : "";
  });
  $("trail").ariaValueNow = view.index;
  if (hasAdvanced) $("praise").classList.add("flying");
}

function showPicture() {
  const picture = view.phase === "waking" ? null : pictures[view.index];
  if ($("picture").firstChild !== picture) $("picture").replaceChildren(picture ?? "");
  const isTalking = view.phase !== "listening" && view.cues.length > 0;
  const lastCue = view.cues.at(-1);
  const unspoken = lastCue && !lastCue.url && !lastCue.essential;
  $("play").classList.toggle("listening", view.phase === "listening");
  $("bunny").className = `bunny ${isTalking ? "talking" : "listening"}`;
  if (view.phase === "waking") write("bubble", "Get ready…");
  else if (!isTalking) write("bubble", unspoken ? lastCue.text : "I’m listening!");
}

/** The agent listens only after this has told it that the picture is up and the cues are over. */
async function present({ turn, index, cues }, signal) {
  await pictures[index].decode().catch(() => {});
  for (const cue of cues) {
    if (signal.aborted) return;
    write("bubble", cue.text);
    const wasPlayed = cue.url && (await playCue(cue.url, signal, cue === cues.at(-1)));
    if (!wasPlayed && cue.essential && !signal.aborted) await askAdult(cue.text, signal);
  }
  if (!signal.aborted) act("presented", { turn });
}

function askAdult(text, signal) {
  write("to-read", text);
  $("read-aloud").hidden = false;
  return new Promise((resolve) => {
    signal.addEventListener("abort", resolve);
    $("have-read").onclick = () => {
      $("read-aloud").hidden = true;
      resolve();
    };
  });
}

for (const button of document.querySelectorAll("[data-tap]")) {
  button.onclick = () => act("tap", { button: button.dataset.tap, index: view.index });
}
$("child-only").onclick = () => act("confirm", { child_only: true });
$("others-too").onclick = () => act("confirm", { child_only: false });
$("praise").onanimationend = () => $("praise").classList.remove("flying");
