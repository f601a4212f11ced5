// The callback's time against its deadline, and what has been lost.

import {byId, colour, prepare, say, sleep} from './dom.js';
import {checkConnection, getJson} from './link.js';

const EVERY_MS = 500, KEPT = 120;
const history = [];
const sayTime = us => us < 1000 ? `${Math.round(us)} µs` : `${(us / 1000).toFixed(2)} ms`;

// The longest callback of each half second, with the median in front of it.
function drawHistory(limitUs) {
  const {pen, width, height} = prepare(byId('history')), line = 5, step = width / KEPT;
  history.forEach(({p50, max, isLate}, index) => {
    for (const [us, name] of [[max, isLate || max > limitUs ? 'bad' : 'faint'], [p50, 'signal']]) {
      const tall = Math.max((height - line) * us / limitUs, 1);
      pen.fillStyle = colour(name);
      pen.fillRect(width - (history.length - index) * step, height - tall, step + 0.3, tall);
    }
  });
  pen.fillStyle = colour('bad');
  for (let x = 0; x < width; x += 6) pen.fillRect(x, line, 3, 1);
}

function showFailures({failed, restarts}) {
  const restarted = Object.entries(restarts).filter(([name]) => !failed.includes(name));
  const parts = [...failed.map(name => `${name} is out of action`),
                 ...restarted.map(([name, count]) => `${name} was restarted ${count > 1 ? `${count} times` : 'once'}`)];
  const text = parts.join(' · ');
  if (byId('failures').textContent !== text) Object.assign(byId('failures'), {textContent: text, hidden: !text});
}

function show(status) {
  showFailures(status);
  const facts = status.period ? [`${say(status.rate_hz / 1000)} kHz`, `period ${status.period}`] : [];
  const state = status.state === 'waiting' ? 'waiting for JACK' : status.state;
  byId('state').textContent = [state, status.backend, ...facts].join(' · ');
  byId('state').className = status.state;
  for (const name of ['late', 'xruns', 'frames_dropped']) {
    byId(name).textContent = status[name];
    byId(name).classList.toggle('bad', status[name] > 0);
  }
  if (!status.period) return;
  const limitUs = status.deadline_us ?? 1e6 * status.period / status.rate_hz;
  history.push({...status.recent_us, late: status.late, isLate: status.late > history.at(-1)?.late});
  history.splice(0, history.length - KEPT);
  byId('callback').textContent = sayTime(status.recent_us.max);
  byId('callback').classList.toggle('bad', status.recent_us.max > limitUs);
  byId('limit-name').textContent = status.deadline_us ? 'deadline' : 'period';
  byId('limit').textContent = sayTime(limitUs);
  drawHistory(limitUs);
}

// Polling also detects a connection that has died silently, as when a tablet leaves the network.
export async function followStatus() {
  for (;; await sleep(EVERY_MS))
    if (!document.hidden && !document.body.classList.contains('offline'))
      await getJson('/status.json', 1).then(show, checkConnection);
}
