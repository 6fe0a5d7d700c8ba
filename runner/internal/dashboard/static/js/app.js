// Starts the dashboard, and works the controls of its header.

import { signOut } from './api.js';
import { byId, submitted } from './dom.js';
import { capital } from './format.js';
import { route } from './router.js';
import { href } from './widgets.js';

const THEME = 'runner.theme';
const THEMES = ['auto', 'light', 'dark'];

/** @param {string} theme */
function useTheme(theme) {
  document.documentElement.dataset.theme = theme;
  byId('theme').textContent = `◐ ${capital(theme)}`;
  byId('theme').ariaLabel = `Change the theme; it is now ${theme}`;
  byId('theme').onclick = () => {
    const next = THEMES[(THEMES.indexOf(theme) + 1) % THEMES.length];
    localStorage.setItem(THEME, next);
    useTheme(next);
  };
}

byId('skip').onclick = () => byId('page').focus();

byId('sign-out').onclick = () => {
  signOut();
  route();
};

byId('lookup').onsubmit = submitted(({ id }, form) => {
  location.hash = href(['jobs', id.trim()]);
  form.reset();
});

addEventListener('keydown', (event) => {
  if (event.key !== '/' || document.activeElement?.matches('input, textarea, select')) return;
  event.preventDefault();
  byId('lookup').querySelector('input')?.focus();
});

addEventListener('hashchange', route);
useTheme(localStorage.getItem(THEME) ?? 'auto');
route();
