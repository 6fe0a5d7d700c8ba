/** @import { Attempt, Job, Page, View } from '../types.js' */
import { get, request } from '../api.js';
import { perform } from '../dialogs.js';
import { h } from '../dom.js';
import { between, capital, count, indented, moment, size } from '../format.js';
import { actionsFor, jobButton } from '../job-actions.js';
import { badge, body, button, card, facts, functionLink, heading, href, jobLink, muted, notice, row, stack, table, triggerLink, when } from '../widgets.js';

/** Characters of a payload or output that are shown; a download has them all. */
const MOST_SHOWN = 100_000;
const MOST_STEPS = 200;

/**
 * @param {View} view
 * @returns {Page}
 */
export function jobPage(view) {
  let settled = false;
  const load = async () => {
    /** @type {Job} */
    const job = await get(['jobs', view.name]);
    settled = job.state === 'succeeded';
    return () => stack(
      heading(`Job ${job.id}`, {
        marks: badge(job.state),
        detail: [functionLink(job.function), ' · enqueued ', when(job.enqueued_at)],
        actions: actionsFor([job.state]).map((action) => jobButton(view, action, job)),
      }),
      job.reason ? notice(job.state, withLinks(capital(job.reason))) : null,
      h('div', { class: 'with-side' },
        stack(
          job.state === 'failed' && card('Error', null, body(h('pre', { class: 'bad', tabindex: 0 }, withLinks(job.error)))),
          job.state !== 'succeeded' && job.progress && progress(job.progress),
          job.children && children(job.children),
          job.steps && steps(job.steps),
          card('Payload', download(view, job, 'payload'), body(bytes(job.payload, job.payload_base64))),
          job.state === 'succeeded' && card('Output', download(view, job, 'output'), body(bytes(job.output, job.output_base64))),
          job.history && card('Attempts', null, h('ol', { class: 'attempts' }, job.history.toReversed().map((one, i) => attempt(one, i === 0))))),
        card('Details', null, details(job))));
  };
  return { title: `Job ${view.name}`, load, held: () => settled };
}

/**
 * Makes links of the jobs that a sentence names.
 * @param {string} text
 */
function withLinks(text) {
  return text.split(/(?<=\b[Jj]ob |succeed: |\d{16}, )(\d{16})\b/).map((part, i) => (i % 2 ? jobLink(part) : part));
}

/**
 * Shows a payload, an output or a stored value.
 * @param {string|undefined} text
 * @param {string|undefined} base64 Set instead of text when the bytes are not UTF-8.
 */
export function bytes(text, base64) {
  if (base64) {
    const raw = atob(base64);
    const hex = Array.from(raw.slice(0, 256), (byte) => byte.charCodeAt(0).toString(16).padStart(2, '0')).join(' ');
    return [muted(`${size(raw.length)} of binary data`), h('pre', {}, hex + (raw.length > 256 ? ' …' : ''))];
  }
  if (!text) return [muted('Empty')];
  if (text.length <= MOST_SHOWN) return [h('pre', { tabindex: 0 }, indented(text))];
  return [muted(`The first ${count(MOST_SHOWN)} of ${count(text.length)} characters`), h('pre', { tabindex: 0 }, text.slice(0, MOST_SHOWN))];
}

/**
 * @param {string|undefined} text
 * @param {boolean} open
 */
export function logs(text, open) {
  return text ? h('details', { open }, h('summary', {}, 'Logs'), h('pre', { tabindex: 0 }, text)) : null;
}

/**
 * @param {View} view
 * @param {Job} job
 * @param {'payload'|'output'} part
 */
function download(view, job, part) {
  const save = async () => {
    const response = await request('GET', ['jobs', job.id, part]);
    const address = URL.createObjectURL(new Blob([await response.arrayBuffer()], { type: 'application/octet-stream' }));
    h('a', { href: address, download: `${job.id}.${part}` }).click();
    URL.revokeObjectURL(address);
    return null;
  };
  return Boolean(job[part] || job[`${part}_base64`]) && button('Download', () => perform(view, save), { class: 'quiet', 'aria-label': `Download the ${part}` });
}

/** @param {NonNullable<Job['progress']>} report */
function progress({ fraction, message }) {
  return card('Progress', muted(`${Math.floor(fraction * 100)}%`), body(h('progress', { value: fraction, 'aria-label': 'Progress' }), message));
}

/** @param {NonNullable<Job['steps']>} list */
function steps(list) {
  const total = list.length > MOST_STEPS ? `The last ${MOST_STEPS} of ${count(list.length)}` : count(list.length);
  return card('Steps', muted(total), table(list.slice(-MOST_STEPS), (step) => step.name, [
    ['Name', (step) => step.name, 'wrap'],
    ['Kind', (step) => badge(step.kind, 'neutral')],
    ['Finished', (step) => when(step.finished_at), 'number'],
  ]));
}

/** @param {NonNullable<Job['children']>} batches */
function children(batches) {
  return card('Children', null, batches.map(({ name, total, unfinished, ids }) => body(
    h('div', { class: 'row apart' }, h('h3', {}, name), muted(`${count(total - unfinished)} of ${count(total)} finished`)),
    h('progress', { max: total || 1, value: total - unfinished, 'aria-label': `Finished children of ${name}` }),
    ids && h('details', { open: ids.length <= 12 }, h('summary', {}, ids.length < total ? `The first ${ids.length}` : 'Jobs'), row(ids.map(jobLink))))));
}

/**
 * @param {Attempt} one
 * @param {boolean} latest
 */
function attempt(one, latest) {
  const ran = one.started_at && ` · ran ${between(one.started_at, one.finished_at)}`;
  return h('li', { class: 'stack tight', 'data-key': `${one.number} ${one.started_at}` },
    h('div', { class: 'row apart' },
      row(h('h3', {}, `Attempt ${one.number}`), badge(one.outcome)),
      muted([when(one.started_at), ran, ` · v${one.version} on ${one.worker}`])),
    one.error ? h('pre', { class: 'bad', tabindex: 0 }, one.error) : null,
    logs(one.logs, latest));
}

/** @param {Job} job */
function details(job) {
  const at = (/** @type {?string|undefined} */ time) => time && h('time', { datetime: time, title: time }, moment(time));
  return facts([
    ['Function', [functionLink(job.function), job.version > 0 && ` v${job.version}`]],
    ['Priority', job.priority],
    ['Attempts', job.attempts],
    ['Worker', job.worker],
    ['Group', job.group && h('a', { href: href(['jobs'], { function: job.function, group: job.group }) }, job.group)],
    ['Key', job.key],
    ['Lock', job.lock],
    ['After', job.after?.flatMap((id) => [jobLink(id), ' '])],
    ['Parent', job.parent && jobLink(job.parent)],
    ['Trigger', job.trigger && triggerLink(job.trigger)],
    ['Tick', at(job.tick)],
    ['Enqueued', at(job.enqueued_at)],
    ['Due', job.run_at !== job.enqueued_at && at(job.run_at)],
    ['Started', at(job.started_at)],
    ['Finished', at(job.finished_at)],
  ]);
}
