// Draws curves over a logarithmic frequency axis.

import {clamp, colour, html, prepare, say} from './dom.js';
import {ticks} from './plot.js';

const MARGIN = {left: 36, right: 12, top: 10, bottom: 22};
const COLOURS = ['#56c2d6', '#f0a04b', '#5fd08a', '#e87fb5', '#a594f9', '#e8d15a', '#ff8370', '#7fa8f5'];
const TOP_HZ = 24000;

export const colourOf = index => COLOURS[index % COLOURS.length];
export const sayHz = hz => hz < 999.5 ? `${say(Number(hz.toPrecision(3)))} Hz` : `${say(hz / 1000, 3)} kHz`;
export const signed = number => number.toFixed(1).replace(/^-0\.0$/, '0.0').replace(/^(?!-|0\.0$)/, '+');

// What lies far above hearing is left out, unless the rate is so high that it is surely meant.
export const topOf = nyquistHz => nyquistHz > 96000 ? nyquistHz : Math.min(nyquistHz, TOP_HZ);

export function swatch(index, ...children) {
  const element = html('span', {class: 'swatch'}, ...children);
  element.style.setProperty('--accent', colourOf(index));
  return element;
}

function scaleOf(width, height, [lowHz, highHz], [low, high]) {
  const [left, right, top, bottom] = [MARGIN.left, width - MARGIN.right, MARGIN.top, height - MARGIN.bottom];
  const octavePx = (right - left) / Math.log2(highHz / lowHz), unitPx = (bottom - top) / (high - low);
  return {
    left, right, top, bottom, octavePx, unitPx, x: hz => left + octavePx * Math.log2(hz / lowHz),
    y: value => top + unitPx * (high - value), hzAt: x => lowHz * 2 ** ((x - left) / octavePx),
  };
}

function drawGrid(pen, {left, right, top, bottom, octavePx, x, y}, [lowHz, highHz], marks) {
  const [line, faint, dim] = ['line', 'faint', 'dim'].map(colour), named = octavePx > 25 ? [1, 2, 5] : [1];
  const rule = (style, alpha, ...box) => {
    Object.assign(pen, {fillStyle: style, globalAlpha: alpha}).fillRect(...box.map(Math.round));
    Object.assign(pen, {fillStyle: dim, globalAlpha: 1});
  };
  rule(colour('well'), 1, left, top, right - left, bottom - top);
  Object.assign(pen, {font: '11px system-ui, sans-serif', textBaseline: 'middle', textAlign: 'center'});
  for (let decade = 10 ** Math.floor(Math.log10(lowHz)); decade <= highHz; decade *= 10) {
    for (let times = 1, hz = decade; times < 10 && hz <= highHz; hz = ++times * decade) {
      if (hz < lowHz) continue;
      rule(line, times === 1 ? 1 : 0.45, x(hz), top, 1, bottom - top);
      if (named.includes(times)) pen.fillText(hz < 1000 ? say(hz) : `${say(hz / 1000)}k`, x(hz), bottom + 12);
    }
  }
  pen.textAlign = 'right';
  for (const mark of marks) {
    rule(mark === 0 ? faint : line, mark === 0 ? 1 : 0.7, left, y(mark), right - left, 1);
    pen.fillText(say(mark), left - 6, y(mark));
  }
}

// Levels and angles go by the steps that are usual for them.
function marksOf([low, high], most, unit) {
  const step = {dB: [1, 3, 6, 12, 20, 40], '°': [90, 180]}[unit]?.find(each => (high - low) / each <= most);
  if (!step) return ticks([low, high], most);
  const first = Math.ceil(low / step);
  return Array.from({length: Math.floor(high / step) - first + 1}, (_, i) => (first + i) * step + 0);
}

// Each curve is {hz, values, index}. Those with `fillsTo` are shaded as far as that value. Gives the scale.
export function chart(canvas, {rangeHz, range, unit, fillsTo, lineWidth = 2}, curves) {
  const {pen, width, height} = prepare(canvas), scale = scaleOf(width, height, rangeHz, range);
  const {left, right, top, bottom, x} = scale, y = value => clamp(scale.y(value), -height, 2 * height);
  drawGrid(pen, scale, rangeHz, marksOf(range, (bottom - top) / 22, unit));
  pen.rect(left, top, right - left, bottom - top);
  pen.clip();
  Object.assign(pen, {lineWidth, lineJoin: 'round'});
  for (const {hz, values, index} of curves.toReversed()) {
    const path = new Path2D(), wraps = i => unit === '°' && Math.abs(values[i] - values[i - 1]) > 180;
    values.forEach((value, i) => path[wraps(i) ? 'moveTo' : 'lineTo'](x(hz[i]), y(value)));
    pen.strokeStyle = pen.fillStyle = colourOf(index);
    pen.stroke(path);
    if (fillsTo === undefined) continue;
    for (const end of [hz.at(-1), hz[0]]) path.lineTo(x(end), y(fillsTo));
    pen.globalAlpha = 0.12 / Math.sqrt(curves.length);
    pen.fill(path);
    pen.globalAlpha = 1;
  }
  return scale;
}
