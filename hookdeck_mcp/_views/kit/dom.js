// Builds elements. Text only ever becomes a text node, so no result can add markup.

/** `element("p.muted", "Since ", time)` */
export function element(selector, ...children) {
  const [tag, ...classes] = selector.split(".");
  return fill(document.createElement(tag), classes, children);
}

export function svg(selector, ...children) {
  const [tag, ...classes] = selector.split(".");
  return fill(document.createElementNS("http://www.w3.org/2000/svg", tag), classes, children);
}

/** Attributes are a call of their own, so that a result's object is never taken for them. */
export function withAttributes(node, attributes) {
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  return node;
}

export function button(selector, onClick, ...children) {
  const node = element(selector, ...children);
  node.addEventListener("click", onClick);
  return node;
}

/** Lists are flattened, and what is absent or false is left out. */
function fill(node, classes, children) {
  node.classList.add(...classes);
  node.append(...children.flat(Infinity).filter((child) => child || child === 0));
  return node;
}
