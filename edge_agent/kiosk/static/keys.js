// The keypad on the screen, shortcuts, and the USB scanner, which types a code and then Enter.

import { $, element, isShown } from "./dom.js";

const CODE_DIGITS = 12;
const SCANNER_GAP_MS = 120;

/** `format` turns the digits so far into what the field shows. */
export function digitField(id, most, onEnter, format = (digits) => digits) {
  const field = $(id);
  const digits = () => field.value.replace(/\D/g, "");
  const set = (typed) => (field.value = format(typed.slice(0, most)));
  const key = (label, onclick, className = "") =>
    element("button", { onclick, className, tabIndex: -1 }, label);
  const digit = (label) => key(label, () => set(digits() + label));
  const keypad = document.querySelector(`.keypad[data-for="${id}"]`);
  keypad.append(
    ...[..."123456789"].map(digit),
    key("Delete", () => set(digits().slice(0, -1)), "word"),
    digit("0"),
    key("OK", () => onEnter(digits()), "word primary"),
  );
  keypad.onmousedown = (event) => event.preventDefault(); // the field keeps the focus
  field.oninput = () => set(digits());
  field.addEventListener("keydown", (event) => event.key === "Enter" && onEnter(digits()));
  // Typing reaches the field wherever the focus is.
  addEventListener("keydown", (event) => /^\d$/.test(event.key) && isShown(field) && field.focus());
}

/** A scan's Enter never presses the button that happens to have the focus. */
export function watchKeys(onScan) {
  let burst = "";
  let lastAt = 0;
  const listener = (event) => {
    if (event.timeStamp - lastAt > SCANNER_GAP_MS) burst = "";
    lastAt = event.timeStamp;
    // A scanner set to another keyboard layout still sends the digits' keys.
    const digit = /^\d$/.exec(event.key)?.[0] ?? /^(?:Digit|Numpad)(\d)$/.exec(event.code)?.[1];
    if (digit && !event.repeat) burst += digit;
    if (["Enter", "Tab"].includes(event.key) && burst.length >= CODE_DIGITS) {
      event.preventDefault();
      event.stopPropagation();
      onScan(burst);
    } else {
      pressShortcut(event);
    }
    if (event.key === "Enter" || event.key === "Tab") burst = "";
  };
  addEventListener("keydown", listener, { capture: true });
}

function pressShortcut(event) {
  if (event.ctrlKey || event.altKey || event.metaKey || event.repeat) return;
  if (event.target.matches("select")) return;
  const pressed = event.key.length === 1 ? event.key.toLowerCase() : event.key;
  const buttons = [...document.querySelectorAll("[data-key]")];
  buttons.find((each) => each.dataset.key.split(" ").includes(pressed) && isShown(each))?.click();
}
