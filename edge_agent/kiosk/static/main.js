// Shows the screen that the agent names. The page decides nothing about a screening.

import { arrive, showRoom, showStart } from "./arrival.js";
import { $, showScreen, write } from "./dom.js";
import { hush, loadPictures, playChild, showGame } from "./game.js";
import { watchKeys } from "./keys.js";
import { act, connect } from "./link.js";
import { loadSymbols, showMarks } from "./marks.js";
import { keepAwake, preload } from "./sound.js";
import { askPin, followView, forgetResults } from "./staff.js";

let screen = "offline";

function showDone({ child, notice }) {
  write("done-title", notice ? "Finished" : "Saved for the SLP");
  write("done-notice", notice);
  $("done-code").hidden = !child.walk_in;
  $("done-code").lastElementChild.textContent = child.code;
}

/** While the agent stays at the start, the page may show the PIN, staff or details screens. */
function enter(next) {
  if (next === screen) return;
  const hasChosenPin = screen === "setup" && next === "start";
  screen = next;
  if (hasChosenPin) return;
  hush();
  forgetResults();
  showMarks(null);
  keepAwake(next === "room" || next === "game");
  if (next === "setup") askPin("choose");
  else showScreen(next);
}

function show(view) {
  followView(view);
  enter(view.screen);
  ({ start: showStart, room: showRoom, game: showGame, done: showDone })[view.screen]?.(view);
}

for (const bunny of document.querySelectorAll(".bunny")) {
  bunny.append($("bunny-drawing").content.cloneNode(true));
}
for (const button of document.querySelectorAll("[data-do]")) {
  button.onclick = () => act(button.dataset.do);
}
$("take-over").onclick = () => location.reload();
addEventListener("contextmenu", (event) => event.preventDefault());

watchKeys((code) => {
  if (screen === "start") showScreen("start");
  if (screen === "start" || screen === "done") arrive(code);
  else if (screen === "room") act("leave").then(() => arrive(code));
  else if (screen === "game") write("game-notice", "Finish with this child before the next card.");
  else $("pin-digits").value = "";
});

connect({
  hello({ pictures, cues, heard }) {
    loadPictures(pictures);
    preload(cues);
    loadSymbols(heard);
  },
  view: show,
  level({ share, speaking }) {
    document.body.style.setProperty("--level", share);
    document.body.style.setProperty("--voice", speaking ? share : 0);
  },
  voice: playChild,
  replaced: () => enter("replaced"),
  error: () => enter("offline"),
});
