/** @import { DeployedFunction, Page, Trigger, View } from '../types.js' */
import { get, post } from '../api.js';
import { ask, perform } from '../dialogs.js';
import { h } from '../dom.js';
import { count, moment, plural } from '../format.js';
import { named } from '../named.js';
import { inWords } from '../schedule.js';
import { badge, button, empty, field, functionLink, heading, href, jobLink, muted, row, select, stack, table, textField, triggerLink, when } from '../widgets.js';

/**
 * @param {View} view
 * @returns {Page}
 */
export function triggersPage(view) {
  const finder = named(view, 'trigger');
  const load = async () => {
    /** @type {{triggers: Trigger[]}} */
    const { triggers } = await get(['triggers']);
    return () => stack(
      heading('Triggers', {
        detail: plural(triggers.length, 'trigger'),
        actions: [finder.input(), button('Add a trigger', () => perform(view, add))],
      }),
      finder.list(triggers, (shown) => triggersTable(view, shown)));
  };
  return { title: 'Triggers', load };
}

/**
 * @param {View} view
 * @param {Trigger[]} triggers
 */
function triggersTable(view, triggers) {
  if (triggers.length === 0) {
    return empty('No triggers', 'A trigger enqueues a job on a schedule. Add one here, or in runner.toml:', '[cron.nightly]\nfunction = "hello"\nschedule = "30 2 * * *"');
  }
  const skipped = (/** @type {Trigger} */ trigger) => Object.values(trigger.skipped ?? {}).reduce((a, b) => a + b, 0);
  return table(triggers, (trigger) => trigger.name, [
    ['Trigger', (trigger) => row(triggerLink(trigger.name), mark(trigger)), 'lead'],
    ['Schedule', (trigger) => [inWords(trigger.schedule), h('small', {}, h('code', {}, trigger.schedule), ` · ${trigger.timezone || 'UTC'}`)], 'wrap lead'],
    ['Function', (trigger) => functionLink(trigger.function), 'labelled'],
    ['Next tick', (trigger) => !mark(trigger) && when(trigger.next), 'labelled'],
    ['Last outcomes', outcomes],
    ['Skipped', (trigger) => (skipped(trigger) ? count(skipped(trigger)) : h('span', { class: 'zero muted' }, 0)), 'number'],
    ['', (trigger) => triggerButtons(view, trigger), 'actions'],
  ]);
}

/**
 * Says why a trigger makes no jobs, if it does not.
 * @param {Trigger} trigger
 */
export const mark = (trigger) => (trigger.disabled ? badge('disabled', 'neutral') : trigger.paused && badge('paused'));

/**
 * The latest ticks' jobs, oldest first.
 * @param {Trigger} trigger
 */
function outcomes({ recent }) {
  if (!recent?.length) return muted('Not run yet');
  return h('span', { class: 'ticks' }, recent.toReversed().map(({ tick, job, state }) => {
    const title = `${moment(tick)}: ${state || 'no longer kept'}`;
    return h('a', { class: state || 'neutral', href: href(['jobs', job]), title, 'aria-label': title, tabindex: -1 });
  }));
}

/**
 * @param {View} view
 * @param {Trigger} trigger
 */
export function triggerButtons(view, { name, paused }) {
  const fire = async () => {
    /** @type {{id: string}} */
    const job = await post(['triggers', name, 'fire']);
    return ['Enqueued job ', jobLink(job.id), '.'];
  };
  const toggle = async () => {
    await post(['triggers', name, paused ? 'resume' : 'pause']);
    return `${paused ? 'Resumed' : 'Paused'} ${name}.`;
  };
  const verb = paused ? 'Resume' : 'Pause';
  return [
    button('Run now', () => perform(view, fire), { 'aria-label': `Run now: ${name}` }),
    button(verb, () => perform(view, toggle), { 'aria-label': `${verb} ${name}` }),
  ];
}

async function add() {
  /** @type {{functions: DeployedFunction[]}} */
  const { functions } = await get(['functions']);
  if (functions.length === 0) throw new Error('Deploy a function first: a trigger needs one to run.');
  const content = [
    h('div', { class: 'fields' },
      textField('Name', 'name', { required: true }),
      field('Function', select({ name: 'function' }, functions.map(({ name }) => [name, name])))),
    h('div', { class: 'fields' },
      textField('Schedule', 'schedule', { required: true, placeholder: '30 2 * * *' }),
      textField('Time zone', 'timezone', { placeholder: 'UTC' })),
    field('Payload', h('textarea', { name: 'payload', rows: 3, spellcheck: 'false' })),
    field('Ticks missed while no worker ran', select({ name: 'missed' }, [['once', 'Run the latest'], ['skip', 'Skip them'], ['all', 'Run them all']])),
    field('While its last job is unfinished', select({ name: 'overlap' }, [['allow', 'Run another'], ['queue', 'Queue behind it'], ['skip', 'Skip the tick']])),
  ];
  const accept = async (/** @type {Record<string, string>} */ fields) => {
    await post(['triggers'], {}, JSON.stringify(fields));
    location.hash = href(['triggers', fields.name]);
  };
  return (await ask({ title: 'Add a trigger', content, verb: 'Add trigger', accept })) && 'Added the trigger.';
}
