/** @import { Job, Page, State, Status, View } from '../types.js' */
import { get } from '../api.js';
import { h, submitted } from '../dom.js';
import { between, capital, count, short } from '../format.js';
import { actionsFor, bulkButton, jobButton } from '../job-actions.js';
import { STATES, badge, body, empty, field, functionLink, heading, href, jobLink, muted, row, select, stack, table, tabs, textField, when } from '../widgets.js';

const PAGE_SIZE = 50;

/** Requests that one page may take when few jobs match. Each looks through some thousands. */
const MOST_SCANS = 50;

/** @type {[string, string][]} */
const SINCE = [['', 'Any time'], ['5m', 'Last 5 minutes'], ['1h', 'Last hour'], ['24h', 'Last day'], ['7d', 'Last week']];

/** @typedef {Record<string, string>} Filter */
/** @typedef {{jobs: Job[], next?: string, searching?: boolean, searched?: boolean}} Listing */

/**
 * @param {View} view
 * @returns {Page}
 */
export function jobsPage(view) {
  const { cursor, ...filter } = Object.fromEntries(view.query);
  /** @type {Set<string>} */
  const selected = new Set();
  /** @type {?Listing} */
  let latest = null;

  const load = async () => {
    /** @type {[Status, Listing]} */
    const [status, listing] = await Promise.all([get(['status']), get(['jobs'], { ...filter, cursor, limit: PAGE_SIZE })]);
    const { jobs } = (latest = listing);
    searchOn(view, filter, listing, () => latest === listing && !view.left());
    for (const id of selected) if (!jobs.some((job) => job.id === id)) selected.delete(id);
    return () => stack(
      heading('Jobs', { actions: stateTabs(status, filter) }),
      h('section', { class: 'card' }, body(filterForm(status, filter))),
      h('section', { class: 'card', 'aria-label': 'Jobs' },
        jobs.length > 0 && toolbar(view, jobs, selected, filter),
        jobs.length > 0 ? jobsTable(view, jobs, selected) : nothing(filter, listing),
        Boolean(cursor || listing.next) && h('footer', { class: 'row end' },
          listing.searching && muted('Searching older jobs…'),
          cursor ? h('a', { class: 'button', href: href(['jobs'], filter) }, 'Newest') : null,
          listing.next ? h('a', { class: 'button', href: href(['jobs'], { ...filter, cursor: listing.next }), onclick: () => scrollTo(0, 0) }, 'Older') : null)));
  };
  // Rows do not move under somebody who is about to act on one, and a long search is not repeated.
  const held = () => Boolean(latest?.searched) || selected.size > 0 || document.querySelector('tbody :focus-visible, dialog') !== null ||
    (matchMedia('(hover: hover)').matches && document.querySelector('tbody:hover') !== null);
  return { title: 'Jobs', load, held };
}

/**
 * Goes on through older jobs after a short page, showing matches as they come.
 * @param {View} view
 * @param {Filter} filter
 * @param {Listing} listing
 * @param {() => boolean} wanted
 */
async function searchOn(view, filter, listing, wanted) {
  for (let scans = 1; listing.next && listing.jobs.length < PAGE_SIZE && scans < MOST_SCANS && wanted(); scans++) {
    listing.searching = listing.searched = true;
    view.redraw();
    /** @type {?Listing} */
    const page = await get(['jobs'], { ...filter, cursor: listing.next, limit: PAGE_SIZE - listing.jobs.length }).catch(() => null);
    if (!page) break; // Older takes it up from here
    listing.jobs.push(...page.jobs);
    listing.next = page.next;
  }
  listing.searching = false;
  view.redraw();
}

/**
 * @param {Status} status
 * @param {Filter} filter
 */
function stateTabs(status, filter) {
  const counts = filter.function ? status.functions.find((fn) => fn.name === filter.function)?.jobs ?? {} : status.jobs;
  const counted = Object.keys(filter).every((name) => name === 'state' || name === 'function');
  return tabs('State', [undefined, ...STATES].map((state) => ({
    text: [capital(state ?? 'all'), state && counted && h('small', {}, short(counts[state] ?? 0))],
    href: href(['jobs'], { ...filter, state }),
    current: filter.state === state,
  })));
}

/**
 * @param {Status} status
 * @param {Filter} filter
 */
function filterForm(status, filter) {
  const onsubmit = submitted((fields) => (location.hash = href(['jobs'], { state: filter.state, ...fields })));
  const onchange = (/** @type {Event} */ event) => /** @type {HTMLSelectElement} */ (event.target).form?.requestSubmit();
  /** @type {[string, string][]} */
  const functions = status.functions.map(({ name }) => [name, name]);
  return h('form', { class: 'fields', onsubmit, 'aria-label': 'Filter jobs' },
    field('Function', select({ name: 'function', onchange }, [['', 'Any function'], ...functions], filter.function ?? '')),
    field('Enqueued', select({ name: 'since', onchange }, SINCE, filter.since ?? '')),
    textField('Error contains', 'error', { value: filter.error }),
    textField('Group', 'group', { value: filter.group }),
    textField('Version', 'version', { type: 'number', min: 1, value: filter.version }),
    row(h('button', {}, 'Filter'), Object.keys(filter).length > 0 && h('a', { href: href(['jobs']) }, 'Clear')));
}

/**
 * @param {View} view
 * @param {Job[]} jobs
 * @param {Set<string>} selected
 * @param {Filter} filter
 */
function toolbar(view, jobs, selected, filter) {
  const clear = () => selected.clear();
  if (selected.size > 0) {
    const states = jobs.filter((job) => selected.has(job.id)).map((job) => job.state);
    return h('header', { class: 'row apart' }, h('strong', {}, `${count(selected.size)} selected`),
      row(actionsFor(states).map((action) => bulkButton(view, action, 'selected', { id: [...selected] }, clear))));
  }
  const state = /** @type {State|undefined} */ (filter.state);
  return h('header', { class: 'row apart' }, muted('Newest first'),
    row(actionsFor(state ? [state] : []).map((action) => bulkButton(view, action, 'matching', filter, clear))));
}

/**
 * @param {View} view
 * @param {Job[]} jobs
 * @param {Set<string>} selected
 */
function jobsTable(view, jobs, selected) {
  /** @type {(label: string, ids: string[]) => Element} */
  const checkbox = (label, ids) => {
    const checked = ids.every((id) => selected.has(id));
    const onchange = () => {
      ids.forEach((id) => (checked ? selected.delete(id) : selected.add(id)));
      view.redraw();
    };
    return h('input', { type: 'checkbox', 'aria-label': label, checked, onchange });
  };
  return table(jobs, (job) => job.id, [
    [checkbox('Select every job on this page', jobs.map((job) => job.id)), (job) => checkbox(`Select job ${job.id}`, [job.id]), 'check'],
    ['Job', (job) => jobLink(job.id)],
    ['State', (job) => badge(job.state)],
    ['Function', (job) => functionLink(job.function)],
    ['Error or payload', summary, 'clip'],
    ['Attempts', (job) => job.attempts, 'number'],
    ['Ran', (job) => job.started_at && (job.finished_at || job.state === 'running') && between(job.started_at, job.finished_at), 'number minor'],
    ['Enqueued', (job) => when(job.enqueued_at), 'number'],
    ['', (job) => actionsFor([job.state]).filter((action) => action !== 'delete').map((action) => jobButton(view, action, job)), 'actions'],
  ]);
}

/** @param {Job} job */
function summary(job) {
  const text = (job.error || job.payload || '').slice(0, 300);
  if (text === '') return job.payload_base64 && muted('binary');
  return job.error ? h('span', { class: 'toned bad', title: text }, text.split('\n')[0]) : h('code', { class: 'muted' }, text);
}

/**
 * @param {Filter} filter
 * @param {Listing} listing
 */
function nothing({ state, ...rest }, { next, searching }) {
  if (searching) return empty('No match so far', 'Matches appear here as they are found.');
  if (next) return empty('No match among the newest jobs', 'Choose Older to search further back, or pick a state or function to narrow the search.');
  if (Object.keys(rest).length > 0) return empty('No job matches', 'Loosen the filter. Finished jobs are kept only as long as their function’s settings say.');
  if (state) return empty(`No ${state} jobs`, 'They appear here as soon as there are any.');
  return empty('No jobs yet', 'Invoke a function from its page, or enqueue a job:', 'runner enqueue NAME --data \'{"name":"Ada"}\'');
}
