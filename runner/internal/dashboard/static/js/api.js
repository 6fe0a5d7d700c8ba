// Calls to the HTTP API. The token is kept in localStorage, which belongs to
// this origin alone, and is sent only by this code. A cookie would also go to
// other ports of the host, and with requests that other sites cause.

/** @typedef {Record<string, string|number|boolean|string[]|null|undefined>} Query */

const TOKEN = 'runner.token';

export const signedIn = () => localStorage.getItem(TOKEN) !== null;
export const signIn = (/** @type {string} */ token) => localStorage.setItem(TOKEN, token);
export const signOut = () => localStorage.removeItem(TOKEN);

/** An answer other than success. Its status is 0 when no answer came. */
export class Problem extends Error {
  /**
   * @param {number} status
   * @param {string} detail
   */
  constructor(status, detail) {
    super(detail);
    this.status = status;
  }
}

/**
 * Returns "?a=1&b=2", without empty values, or "" when none is left.
 * @param {Query} query
 */
export function search(query) {
  const pairs = Object.entries(query).flatMap(([name, values]) =>
    [values].flat().filter((value) => value != null && value !== '').map((value) => [name, String(value)]));
  return pairs.length ? `?${new URLSearchParams(pairs)}` : '';
}

let changesUnderWay = 0;

/**
 * Marks the page while a change is under way, which on many jobs can take minutes.
 * @param {number} more
 */
function countChanges(more) {
  changesUnderWay += more;
  document.body.classList.toggle('changing', changesUnderWay > 0);
}

/**
 * @param {string} method
 * @param {string[]} path The segments after /v1.
 * @param {Query} [query]
 * @param {BodyInit} [body]
 */
export async function request(method, path, query = {}, body) {
  // The address is relative, so that the dashboard works under a proxy's prefix.
  const address = `v1/${path.map(encodeURIComponent).join('/')}${search(query)}`;
  const headers = { Authorization: `Bearer ${localStorage.getItem(TOKEN)}` };
  const signal = method === 'GET' ? AbortSignal.timeout(15_000) : null;
  const changes = Number(method !== 'GET');
  countChanges(changes);
  const response = await fetch(address, { method, headers, body, signal }).finally(() => countChanges(-changes)).catch(() => {
    throw new Problem(0, 'The server does not answer');
  });
  if (response.ok) return response;
  const problem = await response.json().catch(() => ({ detail: `The server answered ${response.status}` }));
  throw new Problem(response.status, problem.detail);
}

/**
 * @template T
 * @param {string[]} path
 * @param {Query} [query]
 * @returns {Promise<T>}
 */
export async function get(path, query) {
  return (await request('GET', path, query)).json();
}

/**
 * @template T
 * @param {string[]} path
 * @param {Query} [query]
 * @param {BodyInit} [body]
 * @returns {Promise<T>}
 */
export async function post(path, query, body) {
  return (await request('POST', path, query, body)).json();
}
