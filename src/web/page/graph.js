// Draws the wiring from left to right. A click on a node goes to its card.

import {byId, svg} from './dom.js';

const WIDTH = 112, HEIGHT = 38, COLUMN = 140, ROW = 48;
const shorten = text => text.length > 14 ? `${text.slice(0, 13)}…` : text;

// Each node lies right of its sources, and in the row of the first if that is free.
function layOut(nodes) {
  const places = new Map(), taken = new Set();
  let rows = 0;
  for (const node of nodes) {
    const sources = node.from.map(name => places.get(name)).filter(Boolean);
    const column = Math.max(-1, ...sources.map(source => source.column)) + 1;
    let row = sources[0]?.row ?? rows;
    while (taken.has(`${column} ${row}`)) row++;
    taken.add(`${column} ${row}`);
    rows = Math.max(rows, row + 1);
    places.set(node.key ?? node.name, {node, sources, column, row, x: column * COLUMN + 2, y: row * ROW + 8});
  }
  return [...places.values()];
}

// A wire that passes other nodes runs in the gap above its row.
function wire(from, to) {
  const [x0, y0, x1, y1] = [from.x + WIDTH, from.y + HEIGHT / 2, to.x, to.y + HEIGHT / 2], gap = COLUMN - WIDTH;
  const bend = (x, y, end) => `C${x + gap / 2} ${y} ${x + gap / 2} ${end} ${x + gap} ${end}`, lane = from.y - 5;
  const way = to.column === from.column + 1 ? bend(x0, y0, y1)
    : `${bend(x0, y0, lane)}H${x1 - gap}${bend(x1 - gap, lane, y1)}`;
  return svg('path', {d: `M${x0} ${y0}${way}`, class: from.node.frames && 'frames'});
}

function box({node, x, y}) {
  const visit = event => {
    event.preventDefault();
    const card = byId(`node:${node.name}`);
    card.open = true;
    card.scrollIntoView({block: 'center'});
    card.firstChild.focus();
  };
  const parts = [
    svg('title', {}, `${node.name}: ${node.plugin}`), svg('rect', {x, y, width: WIDTH, height: HEIGHT, rx: 6}),
    svg('text', {x: x + 10, y: y + 16}, shorten(node.name)),
    svg('text', {x: x + 10, y: y + 30, class: 'plugin'}, shorten(node.plugin)),
  ];
  return node.isPort ? svg('g', {class: 'port'}, parts)
                     : svg('a', {href: '#', class: node.frames && 'frames', onclick: visit}, parts);
}

export function showGraph(place, rig) {
  const port = (name, count, from, key) =>
    count ? [{name, key, from, plugin: `${count} channel${count > 1 ? 's' : ''}`, isPort: true}] : [];
  // A node may be called `out`, though not `in`.
  const places = layOut([...port('in', rig.inputs, []), ...rig.nodes, ...port('out', rig.outputs, rig.output, '.out')]);
  const width = Math.max(1, ...places.map(({x}) => x + WIDTH + 2));
  const height = Math.max(1, ...places.map(({y}) => y + HEIGHT + 2));
  const wires = places.flatMap(to => to.sources.map(from => wire(from, to)));
  const drawing = svg('svg', {viewBox: `0 0 ${width} ${height}`}, wires, places.map(box));
  // A wide graph shrinks a little to fit, and beyond that it scrolls.
  drawing.style.width = `clamp(${0.7 * width}px, 100%, ${width}px)`;
  place.replaceChildren(drawing);
}
