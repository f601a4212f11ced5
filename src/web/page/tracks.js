// Draws a table of places from above, with x across and y upward, and the radar at the origin. A track has its id,
// a trail, and a line to where it will be in a second.

import {colour, html, prepare, say} from './dom.js';
import {ticks} from './plot.js';

const MARGIN = {left: 56, right: 16, top: 10, bottom: 40}, TRAIL_S = 5, TRAIL_POINTS = 100;
const hue = id => `hsl(${id * 137.5 % 360} 75% 65%)`; // the golden angle keeps neighbours apart

export const hasPlaces = ({columns}) => ['x', 'y', 'time_s'].every(name => columns?.includes(name));

function rowsOf({values, x, y}, columns) {
  const row = at => Object.fromEntries(columns.map((name, i) => [name, values[at * x.count + i]]));
  return Array.from({length: y.count}, (_, at) => row(at)).filter(each => Number.isFinite(each.x + each.y));
}

// The view grows to hold all that it has shown, so that it does not swim. A metre is as long on both axes.
function project(bounds, {width, height}) {
  const room = [width - MARGIN.left - MARGIN.right, height - MARGIN.top - MARGIN.bottom];
  const scale = 1 / (1.2 * Math.max(...bounds.map(([low, high], i) => (high - low) / room[i])) || 0.02);
  const [x, y] = bounds.map(([low, high], i) => [-1, 1].map(side => (low + high + side * room[i] / scale) / 2));
  return {x, y, room, at: place => [MARGIN.left + (place.x - x[0]) * scale, MARGIN.top + (y[1] - place.y) * scale]};
}

function stroke(pen, style, points) {
  pen.strokeStyle = style;
  pen.beginPath();
  points.forEach(point => pen.lineTo(...point));
  pen.stroke();
}

function drawGround(pen, {x, y, room, at}) {
  const bottom = MARGIN.top + room[1];
  const write = (text, align, ...place) => [pen.textAlign = align, pen.fillText(text, ...place)];
  Object.assign(pen, {fillStyle: colour('dim'), font: '11px system-ui, sans-serif', textBaseline: 'middle'});
  for (const tick of ticks(x, room[0] / 45)) {
    stroke(pen, colour(tick ? 'line' : 'faint'), y.map(end => at({x: tick, y: end})));
    write(say(tick), 'center', at({x: tick, y: 0})[0], bottom + 13);
  }
  for (const tick of ticks(y, room[1] / 45)) {
    stroke(pen, colour(tick ? 'line' : 'faint'), x.map(end => at({x: end, y: tick})));
    write(say(tick), 'right', MARGIN.left - 7, at({x: 0, y: tick})[1]);
  }
  pen.fillStyle = colour('text');
  pen.fillRect(...at({x: 0, y: 0}).map(middle => middle - 3), 6, 6);
  write('x (m)', 'center', MARGIN.left + room[0] / 2, bottom + 30);
  pen.save();
  pen.rotate(-Math.PI / 2);
  write('y (m)', 'center', -MARGIN.top - room[1] / 2, MARGIN.left - 46);
  pen.restore();
}

function drawRow(pen, at, row, trail) {
  const [x, y] = at(row), isTrack = 'id' in row;
  Object.assign(pen, {fillStyle: isTrack ? hue(row.id) : colour('frames'), lineWidth: 2, textAlign: 'left'});
  if (trail) stroke(pen, pen.fillStyle, trail.map(at));
  pen.lineWidth = 1;
  if ('vx' in row) stroke(pen, colour('text'), [[x, y], at({x: row.x + row.vx, y: row.y + row.vy})]);
  pen.beginPath();
  pen.arc(x, y, isTrack ? 5 : 3, 0, 2 * Math.PI);
  pen.fill();
  if (isTrack) pen.fillText(row.id, x + 8, y - 8);
}

export function placesView({columns}) {
  const canvas = html('canvas', {role: 'img'}), bounds = [[0, 0], [0, 0]], hasIds = columns.includes('id');
  let trails = new Map();
  const show = picture => {
    const rows = rowsOf(picture, columns);
    const isRecent = (earlier, row) => earlier.time_s < row.time_s && earlier.time_s > row.time_s - TRAIL_S;
    const trailOf = row => (trails.get(row.id) ?? []).filter(each => isRecent(each, row)).slice(-TRAIL_POINTS);
    trails = new Map(hasIds ? rows.map(row => [row.id, [...trailOf(row), row]]) : []);
    for (const row of rows)
      [row.x, row.y].forEach((value, i) => bounds[i] = [Math.min(bounds[i][0], value), Math.max(bounds[i][1], value)]);
    const {pen, ...size} = prepare(canvas), view = project(bounds, size);
    drawGround(pen, view);
    for (const row of rows) drawRow(pen, view.at, row, trails.get(row.id));
    const words = row => `${hasIds ? `track ${row.id}` : 'detection'} at ${say(row.x, 3)}, ${say(row.y, 3)} m`;
    canvas.ariaLabel = rows.map(words).join('; ') || 'nothing in view';
  };
  return {element: canvas, show};
}
