// What follows # in the address says what is on show, so that Back, a reload and a link all work.

/** @typedef {Record<string, string | number | null>} Changes A null takes a field out. */

let place = new URLSearchParams();

/** @param {string} field */
export function addressed(field) {
  return place.get(field);
}

/** @param {Changes} changes */
export function linkTo(changes) {
  const changed = new URLSearchParams(place);
  for (const [field, value] of Object.entries(changes)) {
    if (value === null) changed.delete(field);
    else changed.set(field, String(value));
  }
  return `#${changed}`;
}

/**
 * Change the address, and add nothing to the history.
 * @param {Changes} changes
 */
export function amend(changes) {
  const link = linkTo(changes);
  place = new URLSearchParams(link.slice(1));
  try {
    if (link !== location.hash) history.replaceState(null, "", link);
  } catch {
    // A notebook's frame has no address.
  }
}

/**
 * Show what the address names, now and whenever it changes.
 * @param {(signal: AbortSignal, again: () => void) => unknown} show The signal comes on leaving.
 */
export function followAddress(show) {
  let leaving = new AbortController();
  function arrive() {
    leaving.abort();
    leaving = new AbortController();
    place = new URLSearchParams(location.hash.slice(1));
    document.title = "Clans";
    document.querySelector("dialog")?.close();
    window.scrollTo(0, 0);
    show(leaving.signal, arrive);
  }
  window.addEventListener("hashchange", arrive);
  arrive();
}
