// The newest spectrum of each channel, on a logarithmic frequency axis.

import {chart, sayHz, signed, swatch, topOf} from './chart.js';
import {html} from './dom.js';

const RANGE_DB = [-120, 3], LOWEST_HZ = 10, STEPS_PER_OCTAVE = 48, FALL_DB_PER_S = 40;
const ONE_SIDED_DB = 20 * Math.log10(2); // half of a real signal lies at negative frequencies

// That of a real signal, as `spectrum` gives it and `average` passes it on.
export function isSpectrum({kind, axes}) {
  const {name, unit, start, step, count} = axes.at(-1) ?? {};
  return kind !== 'table' && axes.length <= 2 && name === 'frequency' && unit === 'Hz' && start === 0 && step > 0 &&
         count > 2;
}

// Where bins crowd together, the greatest stands for its neighbours, so that a tone keeps its level.
function thin(row, {start, step}, toDb) {
  const hz = [], values = [];
  for (let first = 1, end; first < row.length; first = end) {
    end = Math.min(Math.max(Math.round(first * 2 ** (1 / STEPS_PER_OCTAVE)), first + 1), row.length);
    let best = first;
    for (let i = first; i < end; i++) if (Math.abs(row[i]) > Math.abs(row[best])) best = i;
    hz.push(start + best * step);
    values.push(Math.max(toDb(Math.abs(row[best])), RANGE_DB[0] - 10));
  }
  return {hz, values};
}

export function spectrumView({power, axes}) {
  const canvas = html('canvas', {role: 'img'}), legend = html('div', {class: 'legend'});
  const toDb = value => (power ? 10 : 20) * Math.log10(value) + ONE_SIDED_DB;
  let shown = [], shownAtS = 0;
  function show({values, x, y, time_s: timeS}) {
    const rows = Array.from({length: y.count}, (_, row) => values.subarray(row * x.count, (row + 1) * x.count));
    const newest = rows.map(row => thin(row, x, toDb)), fallDb = FALL_DB_PER_S * Math.abs(timeS - shownAtS);
    shown = newest.map(({hz, values: levels}, index) =>
      ({hz, index, values: levels.map((db, i) => Math.max(db, (shown[index]?.values[i] ?? db) - fallDb))}));
    shownAtS = timeS;
    const topHz = topOf(x.start + x.step * (x.count - 1));
    const rangeHz = [Math.max(Math.min(LOWEST_HZ, topHz / 1000), x.start + x.step), topHz];
    chart(canvas, {rangeHz, range: RANGE_DB, unit: 'dB', fillsTo: RANGE_DB[0], lineWidth: 1.2}, shown);
    const rest = axes.length > 1 && axes[0].count > y.count ? `of ${axes[0].count}` : '';
    legend.replaceChildren(...shown.map(({index}) => swatch(index, `ch ${index + 1}`)), rest);
    const peakDb = Math.max(...newest.map(each => Math.max(...each.values)));
    const loudest = newest.find(each => each.values.includes(peakDb));
    return canvas.ariaLabel = !(peakDb > RANGE_DB[0]) ? 'silent'
      : `peak ${signed(peakDb)} dB at ${sayHz(loudest.hz[loudest.values.indexOf(peakDb)])}`;
  }
  const parts = [html('div', {class: 'plot'}, canvas), html('div', {class: 'key'}, legend)];
  return {element: html('div', {class: 'response'}, parts), show};
}
