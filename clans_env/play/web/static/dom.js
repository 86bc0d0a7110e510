// Building the page. Text only ever becomes text nodes, so no name can be taken for markup.

/** @typedef {Node | string | number | null | undefined | false} Child */
/** @typedef {Record<string, string | number | boolean | null | undefined | EventListener>} Attributes */

/**
 * An attribute that begins with "on" is a listener, and one with "--" a CSS variable.
 * @template {HTMLElement | SVGElement} E
 * @param {E} element
 * @param {Attributes} attributes
 * @param {(Child | Child[])[]} children
 */
function fill(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (value === null || value === undefined || value === false) continue;
    if (typeof value === "function") element.addEventListener(name.slice(2), value);
    else if (name.startsWith("--")) element.style.setProperty(name, String(value));
    else element.setAttribute(name, value === true ? "" : String(value));
  }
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
 * @param {[string, string][]} options Each value, and its text.
 * @param {string} chosen
 * @param {(value: string) => unknown} choose
 */
export function menu(label, options, chosen, choose) {
  const select = html(
    "select",
    { "data-key": label, "aria-label": label, onchange: () => choose(select.value) },
    options.map(([value, text]) => html("option", { value, selected: value === chosen }, text)),
  );
  return html("label", "field", html("span", "", label), select);
}

/** @param {(string | false | null | undefined)[]} names */
export function classes(...names) {
  return names.filter(Boolean).join(" ");
}

/**
 * Replace what an element holds. The focus stays on the control with the same `data-key`.
 * @param {Element} parent
 * @param {Child[]} children
 */
export function redraw(parent, ...children) {
  const key = parent.contains(document.activeElement) && focused()?.dataset.key;
  parent.replaceChildren(...html("div", "", children).childNodes);
  const twin = key && parent.querySelector(`[data-key="${CSS.escape(key)}"]`);
  if (twin instanceof HTMLElement) twin.focus({ preventScroll: true });
}

export function focused() {
  const element = document.activeElement;
  return element instanceof HTMLElement && element !== document.body ? element : null;
}

/**
 * Hear the keys that are not meant for the browser, a dialog or the control in focus.
 * @param {AbortSignal} signal
 * @param {(key: string) => boolean} press Says whether it had a use for the key.
 */
export function onKeys(signal, press) {
  /** @param {KeyboardEvent} event */
  const listener = (event) => {
    const own = ["Enter", " "].includes(event.key)
      ? "input, select, button, a, summary"
      : "input, select";
    const taken = focused()?.matches(own) || document.querySelector("dialog[open]");
    if (taken || event.ctrlKey || event.metaKey || event.altKey) return;
    if (press(event.key)) event.preventDefault();
  };
  document.addEventListener("keydown", listener, { signal });
}

/** @param {Child[]} tools */
export function topBar(...tools) {
  return html("header", "top", html("h1", "", icon("flame"), "Clans"), html("nav", "", tools));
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
