// A fader moves relative to its value, and never jumps to the pointer. Over several channels it shows the highest, and
// the others follow.

import {clamp, html, say, showError} from './dom.js';
import {onSidewaysDrag} from './gestures.js';
import {SUDDEN_DB, agree, curveOf, idOf, isInDb, isLevel, riseDb} from './keys.js';
import {change} from './link.js';

const STEPS = 1000, PAGE_STEPS = 50, PAGE_DB = 3;
const SHORTEST_TRAVEL_PX = 240, WHEEL_PX_PER_PX = 25;
export const PX_PER_DB = 4;
const RISE_DB_PER_S = 30;

// Gives a function that holds a level's move to SUDDEN_DB at once and RISE_DB_PER_S from there, so that a flick, a
// spun wheel or a held key cannot throw it open. A linear gain counts as `floor` at least, or it could not leave 0.
export function riseLimiter(entry, floor, round) {
  let allowedDb = SUDDEN_DB, lastMs = -Infinity;
  return (from, to, ms) => {
    allowedDb = Math.min(allowedDb + RISE_DB_PER_S * Math.max(ms - lastMs, 0) / 1000, SUDDEN_DB);
    lastMs = ms;
    const start = isInDb(entry) ? from : Math.max(Math.abs(from), floor);
    const most = isInDb(entry) ? start + allowedDb : Math.sign(to) * start * 10 ** (allowedDb / 20);
    const isHeld = riseDb(entry, start, to) > allowedDb;
    const reached = isHeld ? clamp(round(most), Math.min(from, to), Math.max(from, to)) : to;
    allowedDb -= Math.max(riseDb(entry, start, reached), 0);
    return reached;
  };
}

// How channels follow the highest: frequencies keep their intervals, and all else its differences. `bottom` is the
// highest one's value when the lowest has reached the end of the range.
function gang(entry, values) {
  const {MIN} = entry.RANGE[0], top = Math.max(...values), lowest = Math.min(...values);
  if (top === lowest) return {top, bottom: MIN, follow: to => [to]};
  const keepsRatios = entry.UNIT?.[0] === 'Hz' && lowest >= 0;
  const moved = (value, to) => keepsRatios ? to * (value / top) : to + (value - top);
  const bottom = !keepsRatios ? MIN + (top - lowest) : MIN > 0 ? MIN * top / lowest : Math.min(top, 1);
  return {top, bottom, follow: to => values.map(value => Math.max(Number(moved(value, to).toPrecision(12)), MIN))};
}

export function fader(entry, attributes) {
  const {MIN, MAX} = entry.RANGE[0], {toValue, toPosition} = curveOf(entry), isWhole = entry.TYPE[0] === 'i';
  const spanDb = isInDb(entry) ? MAX - MIN : 0;
  let values = [];
  let ahead = 0; // the pointer's position less the value's: left over from rounding, or a drag past the bottom

  // Rounds to the fewest decimals that tell one step from the next.
  const round = value => {
    const grain = toValue(toPosition(value) + 1 / STEPS) - value;
    return Number(value.toFixed(isWhole ? 0 : clamp(Math.ceil(-Math.log10(grain)), 0, 20)));
  };
  const limitRise = isLevel(entry) && riseLimiter(entry, Math.min(toValue(0.02) - MIN, 0.5), round);
  const moveBy = (share, ms) => {
    if (slider.disabled || share === 0) return;
    const {top, bottom, follow} = gang(entry, values), at = Math.min(toPosition(top) + ahead + share, 1);
    const asked = at <= 0 ? MIN : at === 1 ? MAX : round(toValue(at));
    const wanted = share > 0 ? clamp(asked, top, MAX) : clamp(asked, bottom, top);
    const to = limitRise ? limitRise(top, wanted, ms) : wanted;
    ahead = to === wanted ? at - toPosition(to) : 0;
    if (to !== top) change(entry, ...follow(to));
    else if (asked < bottom && bottom > MIN) showError(`${entry.FULL_PATH}: one of its channels can go no lower`);
  };
  const step = (share, ms) => {
    const top = Math.max(...values), toNext = isWhole ? toPosition(top + Math.sign(share)) - toPosition(top) : 0;
    ahead = 0;
    moveBy(Math.abs(toNext) > Math.abs(share) ? toNext : share, ms);
  };

  // End does nothing, and Home only where the bottom is sure to be the quiet end.
  const page = Math.min(PAGE_STEPS / STEPS, PAGE_DB / spanDb);
  const keys = {
    ArrowUp: 1 / STEPS, ArrowRight: 1 / STEPS, ArrowDown: -1 / STEPS, ArrowLeft: -1 / STEPS,
    PageUp: page, PageDown: -page, Home: spanDb ? -1 : 0, End: 0,
  };
  const onkeydown = event => {
    if (!(event.key in keys)) return;
    event.preventDefault();
    if (keys[event.key]) step(keys[event.key], event.timeStamp);
  };
  // The pointer and the keys never reach the slider itself, so an input event is a screen reader's step.
  const oninput = ({timeStamp}) => {
    const way = Math.sign(slider.value - toPosition(Math.max(...values)) * STEPS);
    show(values);
    step(way * page, timeStamp);
  };
  const slider = html('input', {
    ...attributes, id: idOf('fader', entry), type: 'range', max: STEPS, onkeydown, oninput,
  });

  const dragBy = (px, ms) => moveBy(px / Math.max(track.clientWidth, SHORTEST_TRAVEL_PX, spanDb * PX_PER_DB), ms);
  // A plain wheel scrolls the page, and so does any wheel over a fader that has not been picked.
  const onwheel = event => {
    if (!event.shiftKey || document.activeElement !== slider) return;
    event.preventDefault();
    ahead = Math.max(ahead, -1 / STEPS);
    dragBy(-(event.deltaY || event.deltaX) / WHEEL_PX_PER_PX, event.timeStamp);
  };
  const pick = () => {
    ahead = 0;
    slider.focus({preventScroll: true});
  };
  const track = html('div', {class: 'fader', onwheel, onclick: pick, onmousedown: event => event.preventDefault()},
                     slider);
  onSidewaysDrag(track, pick, dragBy);

  // A fader with no value is disabled, since its moves are relative.
  function show(heard) {
    values = heard;
    slider.disabled = attributes.disabled || values.length === 0;
    slider.value = values.length ? toPosition(Math.max(...values)) * STEPS : 0;
    slider.style.setProperty('--filled', `${100 * slider.value / STEPS}%`);
    slider.classList.toggle('mixed', !agree(values));
    slider.setAttribute('aria-valuetext', agree(values) ? `${say(values[0])} ${entry.UNIT?.[0] ?? ''}` : 'mixed');
  }
  return {parts: [track], show};
}
