// A handle for each band of an eq. Like a fader, it moves relative to its value, and raises a level only so fast.

import {followBand, isBand, sayBand, uses} from './bands.js';
import {colourOf} from './chart.js';
import {byId, clamp, html} from './dom.js';
import {PX_PER_DB, riseLimiter} from './fader.js';
import {onSidewaysDrag} from './gestures.js';
import {nameOf} from './keys.js';
import {change} from './link.js';

const MOST_HANDLES = 64, PICKED_MS = 3000, LEAST_SPAN_DB = 6, WHEEL_PX_PER_OCTAVE = 600;
// Steps of frequency and Q are in octaves.
const KEYS = {
  ArrowLeft: ['hz', -1 / 24], ArrowRight: ['hz', 1 / 24], ArrowUp: ['gain_db', 0.5], ArrowDown: ['gain_db', -0.5],
  PageUp: ['q', 1 / 6], PageDown: ['q', -1 / 6],
};
const HELP = 'Drag it, or use the arrow keys. Page Up and Down, or the wheel with Shift, set its Q.';

// Gives a function that moves one key of the band, if that can be set.
function mover(entry, band, key) {
  const target = entry.CONTENTS[key], {MIN, MAX} = target.RANGE[0], isGain = key === 'gain_db';
  if (!uses(entry, key) || !(target.ACCESS & 2) || MIN === MAX) return null;
  const [toScale, fromScale] = isGain ? [db => db, db => Number(db.toFixed(1))]
                                      : [Math.log2, octaves => Number((2 ** octaves).toPrecision(3))];
  const limitRise = riseLimiter({UNIT: ['dB']}, 0, db => Math.floor(db * 10 + 1e-6) / 10);
  let ahead = 0; // the pointer's place less the value's: left over from rounding, or a drag past the bottom
  return (by, ms, startsAfresh, most = Infinity) => {
    const from = band[key];
    if (startsAfresh) ahead = 0;
    if (by === 0) return;
    // A Q can raise a level whichever way it goes, and twice the Q counts as 6 dB.
    const step = key === 'q' ? Math.sign(by) * limitRise(0, 6 * Math.abs(by), ms) / 6 : by;
    const at = Math.min(toScale(from) + ahead + step, toScale(MAX), Math.max(most, toScale(from)));
    const wanted = by > 0 ? clamp(fromScale(at), from, MAX) : clamp(fromScale(at), MIN, from);
    const to = isGain ? limitRise(from, wanted, ms) : wanted;
    ahead = to === wanted ? at - toScale(to) : 0;
    if (to !== from) change(target, to);
  };
}

function handle(entry, shared) {
  const element = html('button', {class: 'handle', id: `handle:${entry.FULL_PATH}`}, nameOf(entry));
  const band = followBand(entry, element, place);
  const movers = Object.fromEntries(['hz', 'gain_db', 'q'].map(key => [key, mover(entry, band, key)]));
  let timer = 0;
  element.disabled = !Object.values(movers).some(Boolean);

  function place() {
    const {scale, curves} = shared;
    element.ariaLabel = `band ${nameOf(entry)}: ${sayBand(band)}`;
    element.title = element.disabled ? element.ariaLabel : `${element.ariaLabel}\n${HELP}`;
    element.hidden = !scale;
    if (!scale) return;
    element.style.left = `${clamp(scale.x(band.hz), scale.left, scale.right)}px`;
    element.style.top = `${clamp(scale.y(band.gain_db ?? 0), scale.top, scale.bottom)}px`;
    const own = curves.findIndex(({paths}) => paths.some(([, out]) => out === band.channels[0]));
    element.style.setProperty('--accent', own >= 0 || curves.length < 2 ? colourOf(Math.max(own, 0)) : 'var(--text)');
  }
  // A finger that goes up or down scrolls the page, unless it has just tapped or dragged this handle.
  function pick() {
    element.focus({preventScroll: true});
    element.classList.add('picked');
    clearTimeout(timer);
    timer = setTimeout(() => element.classList.remove('picked'), PICKED_MS);
  }
  const begin = () => {
    shared.held.add(element);
    for (const move of Object.values(movers)) move?.(0, 0, true);
    pick();
  };
  const drag = (across, ms, down) => {
    if (!shared.scale) return;
    const {octavePx, unitPx, y, top} = shared.scale, topDb = (y(0) - top) / unitPx;
    movers.hz?.(across / octavePx, ms);
    movers.gain_db?.(-down / Math.max(unitPx, PX_PER_DB), ms, false, topDb);
  };
  onSidewaysDrag(element, begin, drag, event => event.pointerType === 'mouse' || element.matches('.picked'));
  element.addEventListener('lostpointercapture', () => {
    if (!shared.held.delete(element)) return;
    pick();
    shared.released();
  });
  // The band's own controls open below, for its Q on a phone and for typing.
  element.onclick = () => {
    pick();
    const own = byId(`fold:${entry.FULL_PATH}`);
    for (const fold of own?.parentElement.children ?? []) fold.open = fold === own;
  };
  element.onkeydown = event => {
    const [key, by] = KEYS[event.key] ?? [];
    if (!key || event.altKey || event.ctrlKey || event.metaKey) return;
    event.preventDefault();
    movers[key]?.(by, event.timeStamp, true);
  };
  element.onwheel = event => {
    if (!event.shiftKey || document.activeElement !== element) return;
    event.preventDefault();
    movers.q?.(-(event.deltaY || event.deltaX) / WHEEL_PX_PER_OCTAVE, event.timeStamp, Math.abs(event.deltaY) > 20);
  };
  return {element, band, place};
}

// `bands` is the OSCQuery entry of that key. The result is for response.js, which sets `onrelease`.
export function handlesOf(bands) {
  const shared = {scale: null, curves: [], held: new Set(), released: () => result.onrelease()};
  const handles = Object.values(bands.CONTENTS ?? {}).slice(0, MOST_HANDLES)
    .filter(entry => isBand(entry) && uses(entry, 'hz')).map(entry => handle(entry, shared));
  const gains = () => handles.map(({band}) => band.gain_db).filter(db => db !== undefined);
  const result = {
    element: html('div', {}, handles.map(each => each.element)),
    isHeld: () => shared.held.size > 0,
    marks: () => [0, ...gains(), ...gains().length ? [-LEAST_SPAN_DB, LEAST_SPAN_DB] : []],
    place(scale, curves) {
      Object.assign(shared, {scale, curves});
      handles.forEach(each => each.place());
    },
  };
  result.place(null, []);
  return result;
}
