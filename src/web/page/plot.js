// Draws a picture with its axes and colour bar. Both axes rise from the bottom left corner.

import {clamp, colour, prepare, say} from './dom.js';

const MARGIN = {left: 56, right: 66, top: 22, bottom: 40};

// Lightness rises evenly, from blue through red to yellow.
const STOPS = [
  [6, 9, 22], [44, 26, 88], [122, 38, 116], [198, 70, 88], [240, 140, 52], [246, 206, 84], [252, 252, 200],
];
const PALETTE = Array.from({length: 256}, (_, level) => {
  const at = level / 256 * (STOPS.length - 1), from = STOPS[Math.floor(at)], to = STOPS[Math.floor(at) + 1];
  return [...from.map((part, i) => Math.round(part + (to[i] - part) * (at % 1))), 255];
});
const PIXELS = new Uint32Array(new Uint8Array(PALETTE.flat()).buffer);
const scratch = document.createElement('canvas');

// The outer edges of an axis's cells, lower first.
const edges = ({start, step, count}) => [start - step / 2, start + step * (count - 0.5)].sort((a, b) => a - b);
const title = ({name, unit}) => unit ? `${name} (${unit})` : name;

export function ticks([low, high], most) {
  const rough = (high - low) / Math.max(most, 2), power = 10 ** Math.floor(Math.log10(rough));
  const step = power * [1, 2, 5, 10].find(factor => factor * power >= rough), first = Math.ceil(low / step);
  return Array.from({length: Math.floor(high / step) - first + 1 || 0}, (_, i) => (first + i) * step);
}

export function findPeak({values, x, y}) {
  let best = 0;
  for (let i = 1; i < values.length; i++) if (Math.abs(values[i]) > Math.abs(values[best])) best = i;
  return {value: values[best], x: x.start + best % x.count * x.step, y: y.start + Math.floor(best / x.count) * y.step};
}

// `rangeDb` is 0 for a linear scale.
function scaleOf(picture, rangeDb, isPower) {
  if (rangeDb) {
    const toDb = value => (isPower ? 10 : 20) * Math.log10(Math.abs(value));
    const top = toDb(findPeak(picture).value || 1);
    return {range: [top - rangeDb, top], map: toDb, unit: 'dB'};
  }
  let low = 0, high = 0;
  for (const value of picture.values) [low, high] = [Math.min(low, value), Math.max(high, value)];
  return {range: [low, high > low ? high : low + 1], map: value => value, unit: ''};
}

function shade({values, x, y}, {range: [low, high], map}) {
  const image = new ImageData(x.count, y.count), pixels = new Uint32Array(image.data.buffer);
  for (let top = 0; top < y.count; top++) {
    const row = y.step < 0 ? top : y.count - 1 - top;
    for (let left = 0; left < x.count; left++) {
      const value = map(values[row * x.count + (x.step < 0 ? x.count - 1 - left : left)]);
      pixels[top * x.count + left] = PIXELS[Math.round(255 * clamp((value - low) / (high - low), 0, 1))];
    }
  }
  [scratch.width, scratch.height] = [x.count, y.count];
  scratch.getContext('2d').putImageData(image, 0, 0);
  return scratch;
}

function drawAxes(pen, area, {x, y}, scale) {
  const {left, top, width, height} = area, bottom = top + height, bar = left + width + 10;
  const share = (value, [low, high]) => (value - low) / (high - low);
  const write = (text, align, at, down) => [pen.textAlign = align, pen.fillText(text, at, down)];
  for (let level = 0; level < 256; level++) {
    pen.fillStyle = `rgb(${PALETTE[level].slice(0, 3)})`;
    pen.fillRect(bar, bottom - height * (level + 1) / 256, 10, height / 256 + 0.5);
  }
  Object.assign(pen, {fillStyle: colour('dim'), font: '11px system-ui, sans-serif', textBaseline: 'middle'});
  for (const tick of ticks(edges(x), width / 45)) {
    const at = left + width * share(tick, edges(x));
    pen.fillRect(at, bottom, 1, 4);
    write(say(tick), 'center', at, bottom + 13);
  }
  for (const tick of ticks(edges(y), height / 32)) {
    const at = bottom - height * share(tick, edges(y));
    pen.fillRect(left - 4, at, 4, 1);
    write(say(tick), 'right', left - 7, at);
  }
  for (const tick of ticks(scale.range, height / 32))
    write(say(tick), 'left', bar + 15, bottom - height * share(tick, scale.range));
  pen.fillStyle = colour('text');
  write(scale.unit, 'left', bar, top - 11);
  write(title(x), 'center', left + width / 2, bottom + 30);
  pen.rotate(-Math.PI / 2);
  write(title(y), 'center', -top - height / 2, left - 46);
}

// Axes in the same unit keep their proportions, unless that would leave only a strip.
function areaFor({x, y}, fullWidth, fullHeight) {
  const room = {width: fullWidth - MARGIN.left - MARGIN.right, height: fullHeight - MARGIN.top - MARGIN.bottom};
  const aspect = Math.abs(x.step * x.count / (y.step * y.count));
  const isTrue = x.unit === y.unit && aspect > 0.4 && aspect < 5;
  const width = isTrue ? Math.min(room.width, room.height * aspect) : room.width;
  const height = isTrue ? width / aspect : room.height;
  return {left: MARGIN.left + (room.width - width) / 2, top: MARGIN.top + (room.height - height) / 2, width, height};
}

export function plot(canvas, picture, rangeDb, isPower) {
  const {pen, width, height} = prepare(canvas), area = areaFor(picture, width, height);
  const scale = scaleOf(picture, rangeDb, isPower);
  pen.imageSmoothingEnabled = picture.x.count > area.width || picture.y.count > area.height;
  pen.imageSmoothingQuality = 'high';
  pen.drawImage(shade(picture, scale), area.left, area.top, area.width, area.height);
  drawAxes(pen, area, picture, scale);
}
