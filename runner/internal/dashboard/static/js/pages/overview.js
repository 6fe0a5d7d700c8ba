/** @import { Chart, Series } from '../chart.js' */
/** @import { Activity, FunctionStatus, Page, Point, Status, View, Worker } from '../types.js' */
import { get } from '../api.js';
import { chart } from '../chart.js';
import { h } from '../dom.js';
import { capital, count, duration, plural, short, size } from '../format.js';
import { card, empty, heading, href, muted, notice, stack, stateCounts, table, tabs, when } from '../widgets.js';
import { functionsTable } from './functions.js';

const SPANS = [['15m', '15 minutes'], ['1h', 'Hour'], ['24h', 'Day']];
const BUSIEST = 6;
const WARNINGS = 3;

/** Round lengths of time, in milliseconds, for the top of a scale. */
const WAIT_TOPS = [2, 10, 20, 50, 100, 200, 500, ...[1, 2, 4, 10, 20, 30, 60, 120, 240, 600, 1200, 1800, 3600, 7200, 21_600, 43_200, 86_400].map((s) => s * 1000)];

/** @type {Record<string, string>} */
const PERSISTENCE = { aof: 'append-only file', snapshots: 'snapshots only', none: 'no persistence' };

/**
 * @param {View} view
 * @returns {Page}
 */
export function overviewPage(view) {
  const span = view.query.get('span') ?? SPANS[0][0];
  /** @type {?number} */
  let cursor = null;
  const choose = (/** @type {?number} */ index) => {
    if (index === cursor) return;
    cursor = index;
    view.redraw();
  };

  const load = async () => {
    /** @type {[Status, Activity]} */
    const [status, activity] = await Promise.all([get(['status']), get(['activity'], { span })]);
    const times = activity.points.map((point) => point.time);
    return () => stack(
      heading('Overview', {
        detail: describe(status),
        actions: tabs('Time span', SPANS.map(([value, text]) => ({ text, href: href([], { span: value }), current: value === span }))),
      }),
      warnings(status.warnings ?? []),
      stateCounts(status.jobs),
      h('div', { class: 'halves' }, charts(activity).map((one) => chart(one, { times, cursor, choose }))),
      busiest(status),
      workers(status.workers));
  };
  return { title: 'Overview', load };
}

/** @param {string[]} texts */
function warnings(texts) {
  // The server writes commands between backticks.
  const notices = texts.map((text) => notice('warn', capital(text).split('`').map((part, i) => (i % 2 ? h('code', {}, part) : part))));
  const rest = notices.slice(WARNINGS);
  return h('div', { class: 'stack tight' }, notices.slice(0, WARNINGS),
    rest.length > 0 && h('details', {}, h('summary', {}, plural(rest.length, 'more warning')), h('div', { class: 'stack tight' }, rest)));
}

/** @param {Status} status */
function describe({ namespace, redis }) {
  const memory = redis.used_memory && size(redis.used_memory) + (redis.max_memory ? ` of ${size(redis.max_memory)}` : ' used');
  return [`Namespace ${namespace}`, redis.address, redis.version && `version ${redis.version}`, memory, PERSISTENCE[redis.persistence]].filter(Boolean).join(' · ');
}

/**
 * @param {Activity} activity
 * @returns {Chart[]}
 */
function charts({ points, step_seconds: step }) {
  const total = (/** @type {(point: Point) => number} */ of) => points.reduce((sum, point) => sum + of(point), 0);

  /** @type {(title: string, parts: ['succeeded'|'failed'|'retried', string][]) => Chart} */
  const rates = (title, parts) => {
    const peak = Math.max(...points.flatMap((point) => parts.map(([part]) => point[part])));
    const [seconds, unit] = peak >= step ? [1, 's'] : [60, 'min'];
    const series = parts.map(([part, tone]) => ({
      name: capital(part), tone, values: points.map((point) => (point[part] * seconds) / step), summary: count(total((point) => point[part])),
    }));
    return { title, kind: 'bars', series, format: (value) => `${short(value)}/${unit}` };
  };

  // The backlog is sampled while workers are busy, and holds between samples.
  /** @type {?number} */
  let held = null;
  const backlog = points.map((point) => (held = point.backlog ?? held));

  const ran = total((point) => point.attempts);
  /** @type {Series[]} */
  const waits = [
    { name: 'Longest', tone: 'neutral', values: points.map((point) => point.max_wait_ms), summary: ran ? duration(Math.max(...points.map((point) => point.max_wait_ms ?? 0))) : '–' },
    { name: 'Mean', tone: 'scheduled', values: points.map((point) => point.mean_wait_ms), summary: ran ? duration(total((point) => (point.mean_wait_ms ?? 0) * point.attempts) / ran) : '–' },
  ];

  return [
    rates('Throughput', [['succeeded', 'good']]),
    rates('Failures', [['failed', 'bad'], ['retried', 'warn']]),
    { title: 'Backlog', kind: 'lines', format: short, tops: [2, 4, 10], series: [{ name: 'Ready', tone: 'ready', values: backlog, summary: count(held ?? 0) }] },
    { title: 'Waiting time', kind: 'lines', format: duration, tops: WAIT_TOPS, series: waits },
  ];
}

/** @param {Status} status */
function busiest({ functions, now }) {
  const work = (/** @type {FunctionStatus} */ { jobs }) => (jobs.ready ?? 0) + (jobs.running ?? 0) + (jobs.waiting ?? 0) + (jobs.failed ?? 0);
  const chosen = functions.toSorted((a, b) => work(b) - work(a)).slice(0, BUSIEST);
  const shown = functions.filter((fn) => chosen.includes(fn)); // by name, so that rows stay put
  const more = functions.length > BUSIEST;
  return card(more ? 'Busiest functions' : 'Functions', more && h('a', { href: href(['functions']) }, `All ${count(functions.length)}`), functionsTable(shown, now));
}

/** @param {Worker[]} list */
function workers(list) {
  if (list.length === 0) return card('Workers', null, empty('No worker is running', 'Jobs wait in Redis until one starts.', 'runner serve'));
  const running = list.reduce((sum, worker) => sum + worker.running, 0);
  return card('Workers', muted(`${plural(running, 'job')} on ${plural(list.length, 'worker')}`), table(list, (worker) => worker.id, [
    ['Worker', (worker) => h('code', {}, worker.id), 'lead'],
    ['Host', (worker) => [worker.host, muted(` pid ${worker.pid}`)], 'minor'],
    ['Queues', (worker) => worker.queues?.join(', ') || 'all', 'labelled'],
    ['Started', (worker) => when(worker.started_at), 'labelled'],
    ['Load', (worker) => h('progress', { max: worker.capacity, value: worker.running, 'aria-label': 'Load' }), 'clip'],
    ['Running', (worker) => [count(worker.running), muted(` of ${count(worker.capacity)}`)], 'number'],
  ]));
}
