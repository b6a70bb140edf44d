// Elements are built from nodes and text, never from markup, so a name can only be text.

export function el(spec, properties = {}, ...children) {
  const [tag, ...classes] = spec.split(".");
  const element = Object.assign(document.createElement(tag), properties);
  element.classList.add(...classes.filter(Boolean));
  return fill(element, ...children);
}

export function fill(element, ...children) {
  element.replaceChildren(...children.flat(Infinity).filter((child) => child || child === 0));
  return element;
}

export const byId = (id) => document.getElementById(id);

export const button = (label, onclick, kind = "") =>
  el(`button.${kind}`, { type: "button", onclick }, label);

export const field = (label, input) => el("label", {}, el("span", {}, label), input);

/** A state, by shape and word as well as by colour. */
export const badge = (state, word) => el(`span.badge.${state}`, {}, el("i"), word);

export function select(name, choices, chosen) {
  const options = choices.map(([value, label]) =>
    el("option", { value, selected: String(value) === String(chosen) }, label),
  );
  return el("select", { name }, options);
}

export function table(heads, rows) {
  const head = el(
    "tr",
    {},
    heads.map((title) => el("th", {}, title)),
  );
  return el("table", {}, el("thead", {}, head), el("tbody", {}, rows));
}

export const row = (...cells) =>
  el(
    "tr",
    {},
    cells.map((cell) => el("td", {}, cell)),
  );

const kept = new WeakMap();

/** Show an element for each item, and rebuild only those whose item changed: no click is lost. */
export function reconcile(parent, items, build) {
  const before = kept.get(parent) ?? new Map();
  const keys = items.map((item) => JSON.stringify(item));
  const now = new Map(keys.map((key, index) => [key, before.get(key) ?? build(items[index])]));
  kept.set(parent, now);
  const wanted = new Set(now.values());
  [...parent.children].filter((child) => !wanted.has(child)).forEach((child) => child.remove());
  [...wanted].forEach((child, index) => {
    if (parent.children[index] !== child)
      parent.insertBefore(child, parent.children[index] ?? null);
  });
}
