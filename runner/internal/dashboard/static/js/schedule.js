// A cron schedule in plain words. The server has already accepted the schedule.

import { capital } from './format.js';

const WEEKDAYS = ['Sunday', 'Monday', 'Tuesday', 'Wednesday', 'Thursday', 'Friday', 'Saturday'];
const MONTHS = ['', 'January', 'February', 'March', 'April', 'May', 'June', 'July', 'August', 'September', 'October', 'November', 'December'];
const PLACES = ['', 'first', 'second', 'third', 'fourth', 'fifth'];

/** @type {Record<string, string>} */
const SHORTHANDS = {
  '@yearly': '0 0 1 1 *', '@annually': '0 0 1 1 *', '@monthly': '0 0 1 * *', '@weekly': '0 0 * * 0',
  '@daily': '0 0 * * *', '@midnight': '0 0 * * *', '@hourly': '0 * * * *',
};

/** @type {Record<string, string>} */
const UNITS = { ms: 'millisecond', s: 'second', m: 'minute', h: 'hour', d: 'day', w: 'week' };

const and = (/** @type {string[]} */ items) => new Intl.ListFormat('en-GB').format(items);
const two = (/** @type {number} */ n) => String(n).padStart(2, '0');
const isAny = (/** @type {string} */ field) => /^[*?](\/1)?$/.test(field);

/**
 * @param {string} schedule
 * @returns {string} Such as "At 02:30 on Monday to Friday".
 */
export function inWords(schedule) {
  const text = schedule.trim().toLowerCase();
  if (text.startsWith('@every')) return interval(text.replace(/\s/g, ''));
  const fields = (SHORTHANDS[text] ?? text).split(/\s+/);
  const [second, minute, hour, day, month, weekday] = fields.length === 5 ? ['0', ...fields] : fields;
  const time = timeOfDay(expand(second, 0, 59), expand(minute, 0, 59), expand(hour, 0, 23));

  // Cron fires on either kind of day when both are given.
  const days = [isAny(day) ? '' : daysOfMonth(day), isAny(weekday) ? '' : daysOfWeek(weekday)].filter(Boolean).join(' and ');
  const months = isAny(month) ? '' : `in ${runs(expand(month, 1, 12, MONTHS), (n) => MONTHS[n])}`;
  const daily = !days && /^at \d\d:/.test(time) ? 'every day' : '';
  return capital([time, daily, days, months].filter(Boolean).join(' '));
}

/** @param {string} text Such as "@every 1h30m". */
function interval(text) {
  const parts = [...text.matchAll(/([\d.]+)(ms|[smhdw])/g)].filter(([, n]) => Number(n) > 0);
  const words = parts.map(([, n, unit]) => `${n} ${UNITS[unit]}${n === '1' ? '' : 's'}`).join(' ');
  return `Every ${parts.length === 1 ? words.replace(/^1 /, '') : words}`;
}

/**
 * Returns, in order, the values that a field such as "1-5,10/15" stands for.
 * @param {string} field
 * @param {number} low
 * @param {number} high
 * @param {string[]} [names]
 */
function expand(field, low, high, names = []) {
  const value = (/** @type {string} */ word) => (/^\d/.test(word) ? Number(word) : names.findIndex((name) => name.toLowerCase().startsWith(word)));
  const values = field.split(',').flatMap((part) => {
    const [range, step] = part.split('/');
    const [from, to = step ? high : from] = isAny(range) ? [low, high] : range.split('-').map(value);
    const end = to < from ? to + names.length : to; // MON-SUN
    const every = Number(step ?? 1);
    return Array.from({ length: Math.floor((end - from) / every) + 1 }, (_, i) => from + i * every);
  });
  return [...new Set(values)].sort((a, b) => a - b);
}

/**
 * Lists values, with three or more in a row as "a to c".
 * @param {number[]} values
 * @param {(value: number) => string} [name]
 */
function runs(values, name = String) {
  const starts = values.filter((value) => !values.includes(value - 1));
  const ends = values.filter((value) => !values.includes(value + 1));
  return and(starts.flatMap((start, i) => (ends[i] - start >= 2 ? [`${name(start)} to ${name(ends[i])}`] : [...new Set([start, ends[i]])].map((n) => name(n)))));
}

/**
 * Returns "every 5 minutes" if values start at 0 and divide the cycle evenly, or else "".
 * @param {number[]} values
 * @param {number} cycle
 * @param {string} unit
 */
function evenly(values, cycle, unit) {
  const step = cycle / values.length;
  if (values.length === 1 || values.some((value, i) => value !== i * step)) return '';
  return step === 1 ? `every ${unit}` : `every ${step} ${unit}s`;
}

/**
 * @param {number[]} seconds
 * @param {number[]} minutes
 * @param {number[]} hours
 */
function timeOfDay(seconds, minutes, hours) {
  const onTheMinute = String(seconds) === '0';
  if (seconds.length === 1 && hours.length * minutes.length <= 4 && minutes.length <= 2) {
    const suffix = onTheMinute ? '' : `:${two(seconds[0])}`;
    return `at ${and(hours.flatMap((hour) => minutes.map((minute) => `${two(hour)}:${two(minute)}${suffix}`)))}`;
  }
  const listed = (/** @type {number[]} */ values, /** @type {string} */ unit) => `${unit}${values.length > 1 ? 's' : ''} ${runs(values)}`;
  const everyMinutes = evenly(minutes, 60, 'minute');
  const everyHours = evenly(hours, 24, 'hour');
  const [first, last] = [hours[0], hours[hours.length - 1]];
  const inARow = last - first + 1 === hours.length;

  if (onTheMinute && minutes.length === 1) {
    const at = (/** @type {number} */ hour) => `${two(hour)}:${two(minutes[0])}`;
    if (everyHours) return minutes[0] ? `${everyHours} at ${minutes[0]} past` : everyHours;
    return inARow ? `every hour from ${at(first)} to ${at(last)}` : `at ${and(hours.map(at))}`;
  }
  const during = hours.length === 24 ? '' : inARow ? ` from ${two(first)}:00 to ${two(last)}:59` : ` in ${listed(hours, 'hour')}`;
  const someMinutes = `${listed(minutes, 'minute')}${during ? '' : ' of every hour'}`;
  if (onTheMinute) return (everyMinutes || `at ${someMinutes}`) + during;

  const everySeconds = evenly(seconds, 60, 'second');
  const ofMinutes = minutes.length < 60 ? ` in ${someMinutes}` : everySeconds ? '' : ' of every minute';
  return (everySeconds || `at ${listed(seconds, 'second')}`) + ofMinutes + during;
}

/** @param {string} field */
function daysOfMonth(field) {
  const parts = field.split(',');
  const numbered = parts.filter((part) => part !== 'l').join(',');
  const suffixes = /** @type {Record<string, string>} */ ({ one: 'st', two: 'nd', few: 'rd', other: 'th' });
  const ordinal = (/** @type {number} */ n) => n + suffixes[new Intl.PluralRules('en', { type: 'ordinal' }).select(n)];
  const days = [numbered && runs(expand(numbered, 1, 31), ordinal), parts.includes('l') ? 'last day' : ''];
  return `on the ${and(days.filter(Boolean))} of the month`;
}

/** @param {string} field */
function daysOfWeek(field) {
  // Numbered from Monday, so that a weekend reads "Saturday and Sunday".
  const days = (/** @type {string} */ part) => [...new Set(expand(part, 0, 6, WEEKDAYS).map((n) => n % 7 || 7))].sort();
  const name = (/** @type {number} */ n) => WEEKDAYS[n % 7];
  const parts = field.split(',');
  const plain = parts.filter((part) => !part.includes('#')).join(',');
  const placed = parts.filter((part) => part.includes('#')).map((part) => {
    const [day, place] = part.split('#');
    return `the ${PLACES[Number(place)]} ${name(days(day)[0])} of the month`;
  });
  return `on ${and([plain && runs(days(plain), name), ...placed].filter(Boolean))}`;
}
