// The parts that pages are made of.

/** @import { Attributes, Child } from './dom.js' */
/** @import { Query } from './api.js' */
/** @import { Counts, State } from './types.js' */
import { search } from './api.js';
import { h } from './dom.js';
import { capital, count, fromNow, moment, short } from './format.js';

/** @type {State[]} */
export const STATES = ['scheduled', 'waiting', 'ready', 'running', 'succeeded', 'failed', 'cancelled'];

/**
 * Returns the address of a page.
 * @param {string[]} path
 * @param {Query} [query]
 */
export const href = (path, query = {}) => `#/${path.map(encodeURIComponent).join('/')}${search(query)}`;

export const jobLink = (/** @type {string} */ id) => h('a', { class: 'id', href: href(['jobs', id]) }, id);
export const functionLink = (/** @type {string} */ name) => h('a', { href: href(['functions', name]) }, name);
export const triggerLink = (/** @type {string} */ name) => h('a', { href: href(['triggers', name]) }, name);
export const muted = (/** @type {Child} */ text) => h('span', { class: 'muted' }, text);
export const dot = (/** @type {string} */ tone) => h('span', { class: `dot ${tone}` });
export const stack = (/** @type {Child[]} */ ...children) => h('div', { class: 'stack' }, ...children);
export const row = (/** @type {Child[]} */ ...children) => h('div', { class: 'row' }, ...children);
export const body = (/** @type {Child[]} */ ...children) => h('div', { class: 'body stack tight' }, ...children);

/**
 * @param {string} text
 * @param {string} [tone] A class that base.css gives a colour; states and outcomes are their own.
 */
export const badge = (text, tone = text) => h('span', { class: `badge ${tone}` }, text);

/**
 * @param {string} tone
 * @param {...Child} children
 */
export const notice = (tone, ...children) => h('p', { class: `notice ${tone}` }, ...children);

/**
 * @param {string} label
 * @param {() => unknown} onclick
 * @param {Attributes} [attributes]
 */
export const button = (label, onclick, attributes) => h('button', { type: 'button', onclick, ...attributes }, label);

/**
 * @param {string} label
 * @param {Element} control
 */
export const field = (label, control) => h('label', {}, h('span', {}, label), control);

/**
 * @param {string} label
 * @param {string} name
 * @param {Attributes} [attributes]
 */
export const textField = (label, name, attributes) =>
  field(label, h('input', { name, autocomplete: 'off', autocapitalize: 'off', spellcheck: 'false', ...attributes }));

/**
 * @param {Attributes} attributes
 * @param {[value: string, label: string][]} choices
 * @param {?string} [chosen]
 */
export const select = (attributes, choices, chosen) =>
  h('select', attributes, choices.map(([value, label]) => h('option', { value, selected: value === chosen }, label)));

/**
 * A time as its distance from now, with the exact moment on hover.
 * @param {?string|undefined} time
 */
export const when = (time) => (time ? h('time', { datetime: time, title: moment(time) }, fromNow(time)) : null);

/**
 * @param {string} title
 * @param {{marks?: Child, detail?: Child, actions?: Child}} [parts]
 */
export function heading(title, { marks, detail, actions } = {}) {
  return h('header', { class: 'row apart' },
    h('div', {}, row(h('h1', {}, title), marks), h('p', { class: 'muted' }, detail)),
    row(actions));
}

/**
 * @param {string} title
 * @param {Child} aside What stands opposite the title.
 * @param {...Child} children
 */
export function card(title, aside, ...children) {
  return h('section', { class: 'card', 'aria-label': title }, h('header', { class: 'row apart' }, h('h2', {}, title), aside), ...children);
}

/**
 * What stands where a list would be, and says how to fill it.
 * @param {string} title
 * @param {Child} advice
 * @param {string} [command]
 */
export function empty(title, advice, command) {
  return h('div', { class: 'empty' }, h('strong', {}, title), h('p', {}, advice), command ? h('pre', {}, command) : null);
}

/**
 * Names and values; those with no value are left out.
 * @param {[name: string, value: Child][]} pairs
 */
export function facts(pairs) {
  const known = pairs.filter(([, value]) => value || value === 0);
  return h('dl', {}, known.flatMap(([name, value]) => [h('dt', {}, name), h('dd', {}, value)]));
}

/**
 * @template Item
 * @typedef {[title: string|Element, cell: (item: Item) => Child, classes?: string]} Column
 */

/**
 * @template Item
 * @param {Item[]} items
 * @param {(item: Item) => string|number} keyOf Keeps focus from passing to another item when rows move.
 * @param {Column<Item>[]} columns
 */
export function table(items, keyOf, columns) {
  const cells = (/** @type {Item} */ item) => columns.map(([title, cell, classes]) =>
    h('td', { class: classes, 'data-label': typeof title === 'string' && title }, cell(item)));
  return h('div', { class: 'scroll' }, h('table', {},
    h('thead', {}, h('tr', {}, columns.map(([title, , classes]) => h('th', { scope: 'col', class: classes }, title)))),
    h('tbody', {}, items.map((item) => h('tr', { 'data-key': keyOf(item) }, cells(item))))));
}

/**
 * @param {string} label
 * @param {{text: Child, href: string, current: boolean}[]} choices
 */
export function tabs(label, choices) {
  return h('nav', { class: 'tabs', 'aria-label': label },
    choices.map(({ text, href, current }) => h('a', { href, 'aria-current': current && 'true' }, text)));
}

/**
 * The number of jobs in each state, each a link to those jobs.
 * @param {Counts} counts
 * @param {Query} [filter]
 */
export function stateCounts(counts, filter) {
  return h('div', { class: 'counts' }, STATES.map((state) => {
    const n = counts[state] ?? 0;
    return h('a', { class: `card ${state}`, href: href(['jobs'], { ...filter, state }), title: count(n) },
      dot(state), muted(capital(state)), h('b', {}, n < 100_000 ? count(n) : short(n)));
  }));
}
