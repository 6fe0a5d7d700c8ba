// Retrying, cancelling and deleting jobs, one at a time or many.

/** @import { Query } from './api.js' */
/** @import { Action, Job, State, View } from './types.js' */
import { post, request } from './api.js';
import { ask, perform } from './dialogs.js';
import { h } from './dom.js';
import { capital, count, plural } from './format.js';
import { button, href } from './widgets.js';

/** @type {Record<Action, {states: State[], done: string, effect: string}>} */
const ACTIONS = {
  retry: {
    states: ['failed', 'cancelled'],
    done: 'Retried',
    effect: 'A job runs again with a new budget of retries, and skips the steps that it has finished.',
  },
  cancel: {
    states: ['scheduled', 'waiting', 'ready', 'running'],
    done: 'Cancelled',
    effect: 'A running job is stopped, and its children are cancelled too. A cancelled job can be retried.',
  },
  delete: {
    states: ['scheduled', 'waiting', 'ready', 'running', 'succeeded', 'failed', 'cancelled'],
    done: 'Deleted',
    effect: 'A job is removed with its payload, output and logs. This cannot be undone.',
  },
};

/**
 * Returns the actions that apply to at least one of the states.
 * @param {State[]} states
 */
export function actionsFor(states) {
  return /** @type {Action[]} */ (Object.keys(ACTIONS)).filter((action) => states.some((state) => ACTIONS[action].states.includes(state)));
}

/**
 * @param {Action} action
 * @param {string} what Such as "3 jobs".
 */
function confirmed(action, what) {
  const title = `${capital(action)} ${what}`;
  return ask({ title: `${title}?`, content: h('p', {}, ACTIONS[action].effect), verb: title, dangerous: action !== 'retry' });
}

/**
 * @param {View} view
 * @param {Action} action
 * @param {Job} job
 */
export function jobButton(view, action, job) {
  const change = async () => {
    if (action !== 'retry' && !(await confirmed(action, `job ${job.id}`))) return null;
    if (action === 'delete') {
      await request('DELETE', ['jobs', job.id]);
      location.hash = href(['jobs'], { function: job.function });
    } else {
      await post(['jobs', job.id, action]);
    }
    return `${ACTIONS[action].done} job ${job.id}.`;
  };
  return button(capital(action), () => perform(view, change), { class: action === 'delete' && 'danger', 'aria-label': `${capital(action)} job ${job.id}` });
}

/**
 * A button that counts the jobs that an action would change, asks, and changes them.
 * @param {View} view
 * @param {Action} action
 * @param {string} label
 * @param {Query} selection Ids or a filter.
 * @param {() => void} changed
 */
export function bulkButton(view, action, label, selection, changed) {
  /** @type {(query: Query) => Promise<{matched: number, changed: number}>} */
  const apply = (query) => post(['jobs', action], query);
  const change = async () => {
    const { matched } = await apply({ ...selection, dry_run: true });
    if (matched === 0) return `There is no job here to ${action}.`;
    if (!(await confirmed(action, plural(matched, 'job')))) return null;
    const tally = await apply(selection);
    changed();
    const rest = tally.matched > tally.changed ? ` ${count(tally.matched - tally.changed)} had changed state in the meantime.` : '';
    return `${ACTIONS[action].done} ${plural(tally.changed, 'job')}.${rest}`;
  };
  return button(`${capital(action)} ${label}`, () => perform(view, change), { class: action === 'delete' && 'danger' });
}
