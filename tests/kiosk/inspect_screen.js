// The lowest WCAG contrast of the text on show, and any text or control that does not fit.
() => {
  const channels = (colour) => colour.match(/[\d.]+/g).map(Number);
  const linear = (c) => (c <= 10.3 ? c / 3294.6 : ((c / 255 + 0.055) / 1.055) ** 2.4);
  const luminance = ([r, g, b]) => 0.2126 * linear(r) + 0.7152 * linear(g) + 0.0722 * linear(b);
  const behind = (node) => {
    const colour = channels(getComputedStyle(node).backgroundColor);
    return colour[3] === 0 ? behind(node.parentElement) : colour;
  };
  const ratio = (colour, node) => {
    const [a, b] = [luminance(channels(colour)), luminance(behind(node))];
    return (Math.max(a, b) + 0.05) / (Math.min(a, b) + 0.05);
  };
  const ratios = [];
  const faults = [];
  for (const node of document.querySelectorAll("main *")) {
    const hasText = [...node.childNodes].some((child) => child.nodeType === 3 && child.data.trim());
    const isControl = node.matches("button, select, .digits");
    if (!(hasText || isControl) || !node.checkVisibility() || node.closest(":disabled")) continue;
    const style = getComputedStyle(node);
    const box = node.getBoundingClientRect();
    const name = node.id || node.textContent;
    ratios.push(ratio(style.color, node));
    if (node.placeholder) ratios.push(ratio(getComputedStyle(node, "::placeholder").color, node));
    if (isControl && ratio(style.borderTopColor, node.parentElement) < 3) faults.push(`faint: ${name}`);
    if (isControl && box.height < 44) faults.push(`small: ${name}`);
    const isOutside = box.right > innerWidth || box.bottom > innerHeight || box.top < 0 || box.left < 0;
    if (isOutside && !node.closest(".scrolls")) faults.push(`outside: ${name}`);
  }
  return { contrast: Math.min(...ratios), faults };
}
