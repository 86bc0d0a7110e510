// Building the page. Text only ever becomes text nodes, so no name can be taken for markup.

/** @import { Attributes } from "./patch.js" */
import { describe, patch } from "./patch.js";
import { noteControls } from "./presses.js";

const PRESSED = "button, a, summary, select";
/** @type {Record<string, string>} The controls that have a use for each key. */
const OWN_KEYS = { Enter: PRESSED, " ": PRESSED, ArrowUp: ".log", ArrowDown: ".log" };

/** @typedef {Node | string | number | null | undefined | false} Child */

/**
 * @template {HTMLElement | SVGElement} E
 * @param {E} element
 * @param {Attributes} attributes
 * @param {(Child | Child[])[]} children
 */
function fill(element, attributes, children) {
  describe(element, attributes);
  for (const child of children.flat()) {
    if (child || child === 0) element.append(typeof child === "number" ? String(child) : child);
  }
  return element;
}

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Attributes | string} attributes A string is the class.
 * @param {(Child | Child[])[]} children
 */
export function html(tag, attributes, ...children) {
  const given = typeof attributes === "string" ? { class: attributes || null } : attributes;
  return fill(document.createElement(tag), given, children);
}

/**
 * @param {keyof SVGElementTagNameMap} tag
 * @param {Attributes} attributes
 * @param {(Child | Child[])[]} children
 */
export function svg(tag, attributes, ...children) {
  return fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
}

/**
 * @param {string} art
 * @param {string} [label] Without one, it is decoration.
 */
export function icon(art, label) {
  const meaning = label ? { role: "img", "aria-label": label } : { "aria-hidden": "true" };
  const title = label && svg("title", {}, label);
  return svg("svg", { class: "icon", ...meaning }, title, svg("use", { href: `#art-${art}` }));
}

/**
 * @param {string} label
 * @param {() => unknown} action
 * @param {Attributes} [attributes]
 */
export function button(label, action, attributes = {}) {
  const usual = { type: "button", class: "button", "data-key": label, onclick: () => action() };
  return html("button", { ...usual, ...attributes }, label);
}

/**
 * @param {string} label
 * @param {string | null} href
 * @param {Attributes} [attributes]
 */
export function link(label, href, attributes = {}) {
  return html("a", { class: "button", "data-key": label, href, ...attributes }, label);
}

/**
 * The element whose listener this is. A listener outlasts the element that it was built with.
 * @param {Event} event
 */
export function fieldOf({ currentTarget }) {
  return /** @type {HTMLInputElement} */ (currentTarget);
}

/**
 * @param {string} label
 * @param {[string, string][]} options Each value, and its text.
 * @param {string} chosen
 * @param {(value: string) => unknown} choose
 */
export function menu(label, options, chosen, choose) {
  const select = html(
    "select",
    { "aria-label": label, onchange: (event) => choose(fieldOf(event).value) },
    options.map(([value, text]) =>
      html("option", { "data-key": value, value, selected: value === chosen }, text),
    ),
  );
  return html("label", { class: "field", "data-key": label }, html("span", "", label), select);
}

/** @param {(string | false | null | undefined)[]} names */
export function classes(...names) {
  return names.filter(Boolean).join(" ");
}

/**
 * Make the page hold these. What it has already is changed in place.
 * @param {Child[]} children
 */
export function redraw(...children) {
  noteControls();
  patch(root, html("div", "", children));
}

/** @param {Child[]} parts */
export function showNotice(...parts) {
  redraw(topBar(), html("main", "panel narrow", parts));
}

export function focused() {
  const element = document.activeElement;
  return element instanceof HTMLElement && element !== document.body ? element : null;
}

/**
 * Hear the keys that are not meant for the browser, a dialog or a control that keys have led to.
 * A menu hears the arrows only while it is open.
 * @param {AbortSignal} signal
 * @param {(key: string) => boolean} press Says whether it had a use for the key.
 */
export function onKeys(signal, press) {
  let clicked = false; // whether that is how the control in focus got it
  /** @param {KeyboardEvent} event */
  const listener = (event) => {
    const [{ key }, control] = [event, focused()];
    if (event.ctrlKey || event.metaKey || event.altKey || document.querySelector("dialog[open]"))
      return;
    const own = !clicked && key in OWN_KEYS && control?.matches(OWN_KEYS[key]);
    if (!own && (press(key) || (key.startsWith("Arrow") && control?.matches("select"))))
      event.preventDefault();
    if (key === "Tab" || focused() !== control) clicked = false;
  };
  document.addEventListener("pointerdown", () => (clicked = true), { signal });
  document.addEventListener("keydown", listener, { signal });
}

/** @param {Child[]} tools */
export function topBar(...tools) {
  return html(
    "header",
    "top",
    html("h1", "", icon("flame"), html("span", "", "Clans")),
    html("nav", "", tools),
  );
}

/** @param {number} chance */
export function percent(chance) {
  return chance > 0 && chance < 0.005 ? "<1%" : `${Math.round(chance * 100)}%`;
}

/** @param {unknown} error */
export function reason(error) {
  return error instanceof Error ? error.message : String(error);
}

export function pageData() {
  const packed = atob(document.getElementById("data")?.textContent ?? "");
  const bytes = new Blob([Uint8Array.from(packed, (char) => char.charCodeAt(0))]);
  return new Response(bytes.stream().pipeThrough(new DecompressionStream("deflate"))).json();
}

export const root = /** @type {HTMLElement} */ (document.getElementById("page"));
