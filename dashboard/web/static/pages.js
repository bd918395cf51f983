// Every page works without this. It adds the print button and keeps live pages up to date.
"use strict";

const REFRESH_MS = 4000;

const printButton = document.getElementById("print");
if (printButton) {
  printButton.hidden = false;
  printButton.addEventListener("click", () => window.print());
}

const live = document.getElementById("live");
if (live) {
  live.parentElement.hidden = false;
  setTimeout(keepUpToDate, REFRESH_MS);
}

async function keepUpToDate() {
  if (live.checked && !document.hidden) {
    const refreshed = await refresh().catch(() => false);
    document.getElementById("stale").hidden = refreshed;
  }
  setTimeout(keepUpToDate, REFRESH_MS);
}

async function refresh() {
  const response = await fetch(location.href);
  if (response.redirected) location.reload(); // signed out: take the names off the screen
  if (!response.ok) return false;
  const fresh = new DOMParser().parseFromString(await response.text(), "text/html");
  for (const region of document.querySelectorAll("[data-live]")) {
    const replacement = fresh.getElementById(region.id);
    // Leave alone what the keyboard is on, and a link that is about to be clicked.
    const inUse = region.querySelector(":focus-visible, a:hover, button:hover");
    if (replacement && !inUse && !region.isEqualNode(replacement)) region.replaceWith(replacement);
  }
  return true;
}
