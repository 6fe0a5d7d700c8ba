// A chart of values over time. It is drawn in a box one unit wide for each
// point and 100 high, which the browser stretches.

import { h, svg } from './dom.js';
import { clock } from './format.js';
import { card, dot } from './widgets.js';

/**
 * @typedef {object} Series
 * @property {string} name
 * @property {string} tone
 * @property {(?number)[]} values Null where nothing was measured.
 * @property {string} summary What the legend says while no point is chosen.
 */

/**
 * @typedef {object} Chart
 * @property {string} title
 * @property {'bars'|'lines'} kind Bars are stacked.
 * @property {Series[]} series
 * @property {(value: number) => string} format
 * @property {number[]} [tops] Round values for the top of the scale, ascending; past them, powers of ten decide.
 */

/**
 * @typedef {object} Timeline What the charts on a page share.
 * @property {string[]} times
 * @property {?number} cursor The index of the chosen point.
 * @property {(cursor: ?number) => void} choose
 */

/**
 * @param {Chart} chart
 * @param {Timeline} timeline
 */
export function chart({ title, kind, series, format, tops = [] }, timeline) {
  const { times, cursor } = timeline;
  const peak = Math.max(...times.map((_, i) => {
    const values = series.map((one) => one.values[i] ?? 0);
    return kind === 'bars' ? values.reduce((a, b) => a + b) : Math.max(...values);
  }));
  const top = tops.find((value) => value >= peak) ?? roundUp(peak);
  const height = (/** @type {number} */ value) => (100 * value) / top;

  const reading = (/** @type {Series} */ { values, summary }) => {
    if (cursor === null) return summary;
    const value = values[cursor];
    return value == null ? '–' : format(value);
  };
  const legend = h('div', { class: 'legend row' },
    cursor !== null && h('span', {}, clock(times[cursor], 'medium')),
    series.map((one) => h('span', {}, dot(one.tone), `${one.name} `, h('b', {}, reading(one)))));

  const label = `${title}: ${series.map((one) => `${one.name} ${reading(one)}`).join(', ')}`;
  return card(title, legend, h('figure', { class: 'chart' },
    h('div', { class: 'levels', 'aria-hidden': 'true' }, [top, top / 2].map((level) => h('span', {}, format(level))), h('span', {}, 0)),
    svg('svg', { viewBox: `0 0 ${times.length} 100`, preserveAspectRatio: 'none', role: 'img', 'aria-label': label, ...controls(timeline) },
      svg('path', { class: 'grid', d: [0, 50, 100].map((y) => `M0 ${y}H${times.length}`).join('') }),
      kind === 'bars' ? bars(series, height) : series.flatMap((one) => line(one, height)),
      cursor !== null && svg('path', { class: 'cursor', d: `M${cursor + 0.5} 0V100` })),
    h('div', { class: 'times', 'aria-hidden': 'true' },
      [0, 1, 2].map((third) => h('span', {}, clock(times[Math.round((third * times.length) / 3)], 'short'))), h('span', {}, 'now'))));
}

/**
 * Returns a value no lower than peak that is round, as is its half.
 * @param {number} peak
 */
function roundUp(peak) {
  const power = 10 ** Math.floor(Math.log10(peak || 1));
  return power * ([1, 2, 3, 4, 6, 8].find((digit) => digit * power >= peak) ?? 10);
}

/**
 * @param {Series[]} series
 * @param {(value: number) => number} height
 */
function bars(series, height) {
  const floors = series[0].values.map(() => 100);
  return series.flatMap(({ tone, values }) => {
    const shapes = values.map((value, i) => {
      if (!value) return '';
      const tall = Math.max(1, height(value)); // one job among thousands still shows
      floors[i] -= tall;
      return `M${i + 0.12} ${floors[i]}h0.76v${tall}h-0.76z`;
    });
    // The last step is still filling, and must not read as a drop.
    return [svg('path', { class: `bars ${tone}`, d: shapes.slice(0, -1).join('') }), svg('path', { class: `bars filling ${tone}`, d: shapes.at(-1) })];
  });
}

/**
 * Draws each run of measured points as a line over a shaded area.
 * @param {Series} series
 * @param {(value: number) => number} height
 */
function line({ tone, values }, height) {
  let stroke = '';
  let area = '';
  values.forEach((value, i) => {
    if (value === null) return;
    const y = 100 - height(value);
    const first = values[i - 1] == null;
    const last = values[i + 1] == null;
    const segment = `L${i + 0.5} ${y}${last ? `H${i + 1}` : ''}`;
    stroke += (first ? `M${i} ${y}` : '') + segment;
    area += (first ? `M${i} 100V${y}` : '') + segment + (last ? 'V100z' : '');
  });
  return [svg('path', { class: `area ${tone}`, d: area }), svg('path', { class: `line ${tone}`, d: stroke })];
}

/**
 * Lets a pointer or the arrow keys choose a point.
 * @param {Timeline} timeline
 */
function controls({ times, cursor, choose }) {
  const last = times.length - 1;
  const move = (/** @type {number} */ index) => choose(Math.max(0, Math.min(last, index)));
  return {
    tabindex: 0,
    onblur: () => choose(null),
    onpointerleave: () => choose(null),
    onpointermove: (/** @type {PointerEvent} */ event) => {
      const box = /** @type {Element} */ (event.currentTarget).getBoundingClientRect();
      move(Math.floor((times.length * (event.clientX - box.left)) / box.width));
    },
    onkeydown: (/** @type {KeyboardEvent} */ event) => {
      const step = { ArrowLeft: -1, ArrowRight: 1 }[event.key];
      if (step) move(cursor === null ? last : cursor + step);
    },
  };
}
