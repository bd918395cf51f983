export const $ = (id) => document.getElementById(id);

/** Strings among the children become text, never markup. */
export function element(tag, properties = {}, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

/** Leaves unchanged text alone, or a screen reader would say it again. */
export function write(id, text) {
  if ($(id).textContent !== text) $(id).textContent = text;
}

export const isShown = (node) => node.checkVisibility();

export function focusFirst(within) {
  const candidates = [within, ...within.querySelectorAll("*")];
  candidates.find((node) => node.matches("[data-first]:not(:disabled)") && isShown(node))?.focus();
}

export function showScreen(id) {
  if (!$(id).hidden) return;
  for (const section of document.querySelectorAll("section")) section.hidden = section.id !== id;
  focusFirst($(id));
}
