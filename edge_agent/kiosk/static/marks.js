// The SLP's strip: a tap marks a consonant wrong, another marks it right, a third clears it.

import { $, element, write } from "./dom.js";
import { act } from "./link.js";

const SIGNS = { correct: "+", error: "−", uncertain: "?", unscored: "" };
const NEXT_MARK = { none: { verdict: "error" }, error: { verdict: "correct" }, correct: null };
const SETTLE_MS = 300;

let symbols = {};
let words = [];
let position = 0;
let drawn = "";

export const loadSymbols = (heard) => (symbols = heard);

export function showMarks(marks) {
  $("marks").hidden = !marks;
  // The strip follows the child, unless the SLP is in the middle of an earlier word.
  const isMarked = words[position]?.sounds.map((sound) => Boolean(sound.mark)) ?? [];
  const isBusy =
    position < words.length - 1 ||
    (isMarked.includes(true) && isMarked.includes(false)) ||
    document.activeElement.matches("#sounds select");
  const before = position;
  words = marks ?? [];
  position = Math.max(0, Math.min(isBusy ? position : Infinity, words.length - 1));
  // A tap that was meant for the word before must not land on this one.
  if (position > before) {
    $("sounds").inert = $("mark-rest").inert = true;
    setTimeout(() => ($("sounds").inert = $("mark-rest").inert = false), SETTLE_MS);
  }
  draw();
}

function draw() {
  const word = words[position];
  write("mark-word", word?.text ?? "");
  $("mark-earlier").disabled = position === 0;
  $("mark-later").disabled = position >= words.length - 1;
  $("mark-rest").disabled = !word;
  if (JSON.stringify(word ?? null) === drawn) return;
  drawn = JSON.stringify(word ?? null);
  const focused = document.activeElement.id;
  $("sounds").replaceChildren(...(word?.sounds ?? []).flatMap((sound) => controls(word, sound)));
  if (focused.startsWith("sound-")) $(focused)?.focus();
}

function controls({ index }, { place, symbol, model, model_heard: modelHeard, mark }) {
  const send = (next) => act("mark", { index, places: [place], mark: next });
  const modelsView = `model ${SIGNS[model]} ${symbols[modelHeard] ?? ""}`;
  const button = element(
    "button",
    {
      id: `sound-${place}`,
      className: mark ? "marked" : "",
      ariaLabel: `${symbol}: ${mark ? `marked ${mark.verdict}` : `not marked, model ${model}`}`,
      onclick: () => send(NEXT_MARK[mark?.verdict ?? "none"]),
    },
    `${symbol} ${mark ? SIGNS[mark.verdict] : ""}`,
    element("small", {}, model === "unscored" ? "not scored" : modelsView),
  );
  if (mark?.verdict !== "error") return [button];
  const options = Object.entries({ "": "as…", ...symbols }).filter(([, text]) => text !== symbol);
  const heard = element(
    "select",
    { ariaLabel: `What was said for ${symbol}` },
    ...options.map(([value, text]) => new Option(text, value, false, value === mark.heard)),
  );
  heard.onchange = () => send({ verdict: "error", heard: heard.value || null });
  return [button, heard];
}

function move(by) {
  position += by;
  draw();
}

$("mark-earlier").onclick = () => move(-1);
$("mark-later").onclick = () => move(1);
$("mark-rest").onclick = () => {
  const { index, sounds } = words[position];
  const places = sounds.filter((sound) => !sound.mark).map((sound) => sound.place);
  act("mark", { index, places, mark: { verdict: "correct" } });
  if (position < words.length - 1) move(1);
};
