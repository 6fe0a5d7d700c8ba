/** @import { Column } from '../widgets.js' */
/** @import { FunctionStatus, Page, State, Status, View } from '../types.js' */
import { get } from '../api.js';
import { h } from '../dom.js';
import { between, capital, count, plural } from '../format.js';
import { named } from '../named.js';
import { badge, empty, functionLink, heading, href, muted, row, stack, table } from '../widgets.js';

/**
 * @param {View} view
 * @returns {Page}
 */
export function functionsPage(view) {
  const finder = named(view, 'function');
  const load = async () => {
    /** @type {Status} */
    const { functions, now } = await get(['status']);
    return () => stack(
      heading('Functions', { detail: `${plural(functions.length, 'function')} deployed`, actions: finder.input() }),
      finder.list(functions, (shown) => functionsTable(shown, now)));
  };
  return { title: 'Functions', load };
}

/**
 * @param {FunctionStatus[]} functions
 * @param {string} now By Redis's clock.
 */
export function functionsTable(functions, now) {
  if (functions.length === 0) return empty('No function is deployed', 'Deploy the functions of a runner.toml, and they appear here.', 'runner deploy');

  /** @type {(state: State) => Column<FunctionStatus>} */
  const jobsIn = (state) => [capital(state), ({ name, jobs }) => {
    const n = jobs[state];
    if (!n) return h('span', { class: 'zero muted' }, 0);
    return h('a', { href: href(['jobs'], { state, function: name }), class: state === 'failed' && 'toned bad', 'aria-label': `${n} ${state}` }, count(n));
  }, 'number'];

  return table(functions, (fn) => fn.name, [
    ['Function', (fn) => row(functionLink(fn.name), muted(`v${fn.version}`), fn.paused && badge('paused'), fn.unserved && badge('no worker', 'bad')), 'lead'],
    ['Queue', (fn) => fn.queue, 'minor'],
    .../** @type {State[]} */ (['scheduled', 'waiting', 'ready', 'running', 'succeeded', 'failed']).map(jobsIn),
    ['Oldest ready', (fn) => fn.oldest_ready && between(fn.oldest_ready, now), 'number'],
  ]);
}
