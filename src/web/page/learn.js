// MIDI learn. While the user is choosing, a button covers each control that can be learnt, so a tap changes no value.

import {byId, html} from './dom.js';
import {hasTag} from './keys.js';
import {send, watch} from './link.js';

const learnt = new Map(); // address -> {control, whyIdle}
let hasPort = false, isChoosing = false, waitingFor = '';

function showButton(button) {
  const path = button.dataset.learns;
  button.ariaPressed = String(path === waitingFor);
  button.firstChild.textContent = path === waitingFor ? 'waiting' : learnt.get(path)?.control ?? '';
}

function item([path, {control, whyIdle}]) {
  const forget = html('button', {'aria-label': `Forget ${path}`, onclick: () => send('/host/forget', path)}, 'Forget');
  return html('li', {}, html('span', {}, path, html('small', {}, whyIdle ? `${control}; idle: ${whyIdle}` : control)),
              forget);
}

function show() {
  document.body.classList.toggle('choosing', isChoosing);
  byId('midi').hidden = !hasPort && learnt.size === 0;
  byId('learn').disabled = !hasPort;
  byId('learn').ariaPressed = String(isChoosing);
  byId('learnt-count').textContent = `${learnt.size} learnt`;
  byId('learnt').replaceChildren(...[...learnt].map(item));
  byId('learning').hidden = !isChoosing && !waitingFor;
  byId('learning-hint').textContent = waitingFor ? `Move a MIDI control for ${waitingFor}` : 'Choose what to control';
  byId('learning-end').textContent = waitingFor ? 'Cancel' : 'Done';
  document.querySelectorAll('.learn').forEach(showButton);
}

function setChoosing(isOn) {
  if (!isOn && waitingFor) send('/host/learn', 'off');
  isChoosing = isOn;
  show();
}

function button(path) {
  const attributes = {class: 'learn', 'data-learns': path, 'aria-label': `Learn ${path}`};
  const element = html('button', {...attributes, onclick: () => send('/host/learn', path)}, html('span'));
  showButton(element);
  return element;
}

// The button that covers the row of an entry that can be set, if a MIDI control can be learnt for it.
export const learnButton = entry => !hasTag(entry, 'fixed') && !hasTag(entry, 'message') && button(entry.FULL_PATH);

// Call it for each new preset, which may leave other controls idle.
export function showLearnt(rig) {
  hasPort = Boolean(rig.midi);
  isChoosing &&= hasPort;
  learnt.clear();
  show();
  send('/host/learnt');
}

watch('/host/learning', ([path]) => {
  waitingFor = path;
  show();
});
watch('/host/learnt', ([path, kind, number, channel, whyIdle]) => {
  learnt.set(path, {control: `${kind} ${number}, channel ${channel}`, whyIdle});
  show();
});
watch('/host/forgotten', ([path]) => {
  learnt.delete(path);
  show();
});
byId('learn').onclick = () => setChoosing(!isChoosing);
byId('learning-end').onclick = () => waitingFor ? send('/host/learn', 'off') : setChoosing(false);
// The Mute at the top is never covered, since it may be needed at any moment.
byId('learn-mute').append(button('/host/mute'));
