/** @import { Page, Trigger, View } from '../types.js' */
import { get, request } from '../api.js';
import { ask, perform } from '../dialogs.js';
import { h } from '../dom.js';
import { count, moment } from '../format.js';
import { inWords } from '../schedule.js';
import { badge, body, button, card, empty, facts, functionLink, heading, href, jobLink, muted, stack, table, when } from '../widgets.js';
import { bytes } from './job.js';
import { mark, triggerButtons } from './triggers.js';

/**
 * @param {View} view
 * @returns {Page}
 */
export function triggerPage(view) {
  const load = async () => {
    /** @type {Trigger} */
    const trigger = await get(['triggers', view.name]);
    const zone = trigger.timezone || 'UTC';
    const ticks = await nextTicks(trigger);
    return () => stack(
      heading(trigger.name, {
        marks: mark(trigger),
        detail: `${inWords(trigger.schedule)} (${zone})`,
        actions: [...triggerButtons(view, trigger), trigger.source === 'manual' && deleteButton(view)],
      }),
      h('div', { class: 'with-side' },
        stack(
          ticks.length > 0 && card('Next ticks', trigger.paused && muted('Skipped while it is paused'), table(ticks, String, [
            ['Tick', (tick) => moment(tick, zone)],
            ['', (tick) => moment(tick) !== moment(tick, zone) && muted(`${moment(tick)} for you`), 'minor'],
            ['', when, 'actions'],
          ])),
          card('Last outcomes', null, recent(trigger.recent ?? [], zone))),
        stack(card('Details', null, details(trigger)), card('Payload', null, body(bytes(trigger.payload, undefined))))));
  };
  return { title: view.name, load };
}

/**
 * Counts on from the trigger's own next tick, which is all that anchors an @every.
 * @param {Trigger} trigger
 */
async function nextTicks({ next, schedule, timezone }) {
  if (!next) return [];
  /** @type {{ticks: string[]}} */
  const { ticks } = await get(['ticks'], { schedule, timezone, from: next, count: 4 });
  return [next, ...ticks];
}

/**
 * @param {NonNullable<Trigger['recent']>} outcomes
 * @param {string} zone
 */
function recent(outcomes, zone) {
  if (outcomes.length === 0) return empty('Not run yet', 'Choose Run now to try it before its first tick.');
  return table(outcomes, (one) => one.job, [
    ['Tick', (one) => moment(one.tick, zone), 'lead'],
    ['Job', (one) => jobLink(one.job)],
    ['State', (one) => (one.state ? badge(one.state) : muted('no longer kept'))],
    ['', (one) => when(one.tick), 'actions'],
  ]);
}

/** @param {Trigger} trigger */
function details(trigger) {
  const skipped = Object.entries(trigger.skipped ?? {}).filter(([, n]) => n > 0).map(([reason, n]) => `${count(n)} ${reason}`);
  return facts([
    ['Function', functionLink(trigger.function)],
    ['Schedule', h('code', {}, trigger.schedule)],
    ['Defined', trigger.source === 'file' ? 'in runner.toml' : 'by hand'],
    ['Missed ticks', trigger.missed || 'once'],
    ['Overlap', trigger.overlap || 'allow'],
    ['Priority', trigger.priority],
    ['Jobs made', count(trigger.fired)],
    ['Ticks skipped', skipped.join('\n') || 'none'],
    ['Last success', when(trigger.last_success) ?? 'never'],
  ]);
}

/** @param {View} view */
function deleteButton(view) {
  const content = h('p', {}, 'It will make no more jobs. Those that it has made are kept.');
  const accept = () => request('DELETE', ['triggers', view.name]);
  return button('Delete', () => perform(view, async () => {
    if (!(await ask({ title: `Delete ${view.name}?`, content, verb: 'Delete trigger', dangerous: true, accept }))) return null;
    location.hash = href(['triggers']);
    return `Deleted ${view.name}.`;
  }), { class: 'danger' });
}
