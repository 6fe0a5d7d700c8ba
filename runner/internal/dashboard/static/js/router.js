// Shows the page that the address names, and keeps it up to date.

/** @import { Page, View } from './types.js' */
import { Problem, signIn, signOut, signedIn } from './api.js';
import { explain } from './dialogs.js';
import { byId, h, patch } from './dom.js';
import { functionPage } from './pages/function.js';
import { functionsPage } from './pages/functions.js';
import { jobPage } from './pages/job.js';
import { jobsPage } from './pages/jobs.js';
import { overviewPage } from './pages/overview.js';
import { signInForm } from './pages/sign-in.js';
import { storePage } from './pages/store.js';
import { triggerPage } from './pages/trigger.js';
import { triggersPage } from './pages/triggers.js';
import { empty } from './widgets.js';

const RELOAD_MS = 2000;

/** @type {[pattern: RegExp, section: string, page: (view: View) => Page][]} */
const ROUTES = [
  [/^\/?$/, 'overview', overviewPage],
  [/^\/functions$/, 'functions', functionsPage],
  [/^\/functions\/([^/]+)$/, 'functions', functionPage],
  [/^\/stores\/([^/]+)$/, 'functions', storePage],
  [/^\/jobs$/, 'jobs', jobsPage],
  [/^\/jobs\/([^/]+)$/, 'jobs', jobPage],
  [/^\/triggers$/, 'triggers', triggersPage],
  [/^\/triggers\/([^/]+)$/, 'triggers', triggerPage],
];

/** Stops the page that is showing. */
let leave = () => {};

/** @type {?string} The path that is on the screen. */
let shownPath = null;

/** Shows the page at the present address. */
export function route() {
  leave();
  if (location.hash.startsWith('#token=')) {
    signIn(decodeURIComponent(location.hash.slice('#token='.length)));
    history.replaceState(null, '', '#/');
  }
  if (!signedIn()) return askForToken('');
  byId('top').hidden = false;

  const [path, query] = location.hash.slice(1).split(/\?(.*)/);
  const found = ROUTES.find(([pattern]) => pattern.test(path));
  for (const link of byId('top').querySelectorAll('nav a')) {
    link.ariaCurrent = link.getAttribute('data-section') === found?.[1] ? 'page' : null;
  }
  if (!found) return show(path, failure('No such page', 'Nothing is at this address'));
  const [pattern, , page] = found;
  // Names and ids have no character that an address escapes.
  follow(path, page, pattern.exec(path)?.[1] ?? '', new URLSearchParams(query));
}

/**
 * Loads a page, and again every few seconds while its tab can be seen.
 * @param {string} path
 * @param {(view: View) => Page} makePage
 * @param {string} name
 * @param {URLSearchParams} query
 */
function follow(path, makePage, name, query) {
  /** @type {?() => Element} */
  let draw = null;
  let latest = 0; // numbers the loads, so that a slow answer never replaces a newer one
  let left = false;
  let timer = 0;

  const redraw = () => {
    if (draw && !left) show(path, draw());
  };
  const later = () => {
    timer = setTimeout(() => (document.hidden || page.held?.() ? later() : reload()), RELOAD_MS);
  };
  const reload = async () => {
    if (left) return;
    clearTimeout(timer);
    const mine = ++latest;
    const result = await page.load().catch((/** @type {Error} */ error) => error);
    if (left || mine !== latest) return;

    const status = result instanceof Problem ? result.status : 0;
    if (status === 401 || status === 403) return askForToken(explain(result));
    // Through an outage the last figures stay, marked as old.
    const stale = result instanceof Error && draw !== null && status !== 404;
    byId('stale').hidden = !stale;
    if (stale) byId('stale').textContent = `${explain(result)}. This page is out of date, and keeps trying.`;
    else if (result instanceof Error) draw = () => failure(status === 404 ? 'Not found' : 'This page cannot be shown', explain(result));
    else draw = result;
    later();
    redraw();
  };

  const page = makePage({ name, query, redraw, reload, left: () => left });
  document.title = `${page.title} · Runner`;
  leave = () => {
    left = true;
    clearTimeout(timer);
  };
  reload();
}

/**
 * @param {string} path
 * @param {Element} content
 */
function show(path, content) {
  const main = byId('page');
  if (path === shownPath && main.firstChild) return patch(main.firstChild, content);
  main.replaceChildren(content);
  if (shownPath !== null) main.focus({ preventScroll: true });
  scrollTo(0, 0);
  shownPath = path;
}

/**
 * @param {string} title
 * @param {string} detail
 */
function failure(title, detail) {
  return h('section', { class: 'card' }, empty(title, [detail, h('br'), h('a', { href: '#/' }, 'Go to the overview')]));
}

/** @param {string} refusal Why the last token was not accepted, if there was one. */
function askForToken(refusal) {
  leave();
  signOut();
  shownPath = null;
  document.title = 'Sign in · Runner';
  byId('top').hidden = byId('stale').hidden = true;
  byId('page').replaceChildren(signInForm(refusal, (token) => {
    signIn(token);
    route();
  }));
  byId('page').querySelector('input')?.focus();
}
