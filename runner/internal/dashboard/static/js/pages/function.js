/** @import { DeployedFunction, Page, Settings, Version, View } from '../types.js' */
import { get, post, request } from '../api.js';
import { ask, perform } from '../dialogs.js';
import { h } from '../dom.js';
import { plural, size } from '../format.js';
import { badge, button, card, facts, heading, href, muted, notice, row, stack, stateCounts, table, when } from '../widgets.js';
import { invokeForm } from './invoke.js';

/** Settings for which 0 or "" means that there is no limit. */
const LIMITS = /concurrency|rate|max_queued/;

/**
 * @param {View} view
 * @returns {Page}
 */
export function functionPage(view) {
  const path = ['functions', view.name];
  const invoker = invokeForm(view);
  const load = async () => {
    /** @type {[DeployedFunction, {versions: Version[]}, void]} */
    const [fn, { versions }] = await Promise.all([get(path), get([...path, 'versions']), invoker.load()]);
    const store = String(fn.settings.store || fn.name);
    return () => stack(
      heading(fn.name, {
        marks: fn.paused && badge('paused'),
        detail: [`Version ${fn.version} · ${fn.kind} · ${size(fn.size)} · deployed `, when(fn.deployed_at)],
        actions: [h('a', { class: 'button', href: href(['stores', store]) }, 'Store'), pauseButton(view, fn), deleteButton(view, fn)],
      }),
      fn.paused && notice('warn', 'This function is paused. Its jobs are accepted, and wait until it is resumed.'),
      stateCounts(fn.jobs, { function: fn.name }),
      h('div', { class: 'with-side' },
        stack(invoker.draw(), card('Versions', null, versionsTable(view, versions))),
        card('Settings', null, settings(fn.settings))));
  };
  return { title: view.name, load };
}

/** @param {Settings} values */
function settings(values) {
  return facts(Object.entries(values).map(([name, value]) => {
    if (LIMITS.test(name) && !value) return [name, muted('no limit')];
    if (Array.isArray(value)) return [name, value.join('\n')];
    return [name, typeof value === 'object' ? Object.entries(value).map((pair) => pair.join('=')).join('\n') : value];
  }));
}

/**
 * Names what differs between two versions.
 * @param {Version} a
 * @param {Version} b
 */
function differences(a, b) {
  /** @type {(version: Version) => Record<string, unknown>} */
  const parts = ({ module, settings, triggers }) => ({ module, ...settings, triggers: triggers ?? [] });
  const [ours, theirs] = [parts(a), parts(b)];
  return Object.keys({ ...ours, ...theirs }).filter((name) => JSON.stringify(ours[name]) !== JSON.stringify(theirs[name])).join(', ');
}

/**
 * @param {View} view
 * @param {Version[]} versions Newest first.
 */
function versionsTable(view, versions) {
  const current = versions.find((version) => version.current) ?? versions[0];
  const rollBack = async (/** @type {Version} */ version) => {
    const verb = `Roll back to version ${version.version}`;
    const content = h('p', {}, `Attempts that start from now on use its module, settings and triggers. This changes: ${differences(version, current) || 'nothing'}.`);
    if (!(await ask({ title: `${verb}?`, content, verb }))) return null;
    await post(['functions', view.name, 'rollback'], { version: version.version });
    return `Rolled ${view.name} back to version ${version.version}.`;
  };
  const changed = (/** @type {Version} */ version) => {
    const before = versions[versions.indexOf(version) + 1];
    return before && differences(version, before);
  };
  return table(versions, (version) => version.version, [
    ['Version', (version) => row(`v${version.version}`, version.current && badge('current', 'good'))],
    ['Label', (version) => version.label, 'wrap'],
    ['Changed', changed, 'wrap labelled'],
    ['Module', (version) => h('code', { title: version.module }, version.module.slice(0, 8)), 'minor'],
    ['Deployed', (version) => when(version.deployed_at)],
    ['', (version) => !version.current && button('Roll back', () => perform(view, () => rollBack(version)), { 'aria-label': `Roll back to version ${version.version}` }), 'actions'],
  ]);
}

/**
 * @param {View} view
 * @param {DeployedFunction} fn
 */
function pauseButton(view, { name, paused }) {
  return button(paused ? 'Resume' : 'Pause', () => perform(view, async () => {
    await post(['functions', name, paused ? 'resume' : 'pause']);
    return `${paused ? 'Resumed' : 'Paused'} ${name}.`;
  }));
}

/**
 * @param {View} view
 * @param {DeployedFunction} fn
 */
function deleteButton(view, { name }) {
  return button('Delete', () => perform(view, async () => {
    // The counts on the page may be seconds old.
    /** @type {DeployedFunction} */
    const { jobs } = await get(['functions', name]);
    const unfinished = (jobs.scheduled ?? 0) + (jobs.waiting ?? 0) + (jobs.ready ?? 0) + (jobs.running ?? 0);
    const content = [
      h('p', {}, 'Its versions, triggers and jobs go with it; its store stays. This cannot be undone.'),
      unfinished > 0 && notice('bad', `${plural(unfinished, 'unfinished job')} will never run.`),
    ];
    if (!(await ask({ title: `Delete ${name}?`, content, verb: 'Delete function', dangerous: true }))) return null;
    await request('DELETE', ['functions', name], { force: unfinished > 0 });
    location.hash = href(['functions']);
    return `Deleted ${name}.`;
  }), { class: 'danger' });
}
