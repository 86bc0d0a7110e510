// Talking to the server, and what this browser remembers between pages.

export class Refusal extends Error {
  /**
   * @param {string} message
   * @param {number} status 0 if no answer came.
   */
  constructor(message, status) {
    super(message);
    this.status = status;
  }
}

/**
 * @param {string} path
 * @param {{key?: string | null, body?: object, signal?: AbortSignal}} options `key` is a seat's.
 * @returns {Promise<any>}
 */
export async function request(path, { key, body, signal }) {
  const headers = new Headers({ "Content-Type": "application/json" });
  if (key) headers.set("Authorization", `Bearer ${encodeURIComponent(key)}`);
  const method = body ? "POST" : "GET";
  let response, answer;
  try {
    response = await fetch(`/api/${path}`, { method, headers, body: JSON.stringify(body), signal });
    answer = await response.json();
  } catch {
    throw new Refusal("The server cannot be reached. Try again.", 0);
  }
  if (!response.ok) throw new Refusal(answer.error, response.status);
  return answer;
}

/**
 * A browser may refuse to store anything, and then the page does without.
 * @param {"localStorage" | "sessionStorage"} store
 * @param {string} name
 * @returns {any}
 */
export function recall(store, name) {
  try {
    return JSON.parse(window[store].getItem(`clans ${name}`) ?? "null");
  } catch {
    return null;
  }
}

/**
 * @param {"localStorage" | "sessionStorage"} store
 * @param {string} name
 * @param {unknown} value
 */
export function remember(store, name, value) {
  try {
    window[store].setItem(`clans ${name}`, JSON.stringify(value));
  } catch {
    // See `recall`.
  }
}
