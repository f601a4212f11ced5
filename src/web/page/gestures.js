// Tells deliberate drags and presses from accidental touches.

const TOUCH_SLOP_PX = 16, MOUSE_SLOP_PX = 3; // by 15 px, a browser has decided whether a touch scrolls
const ASKING_MS = 3000;
const askings = new WeakMap(); // element -> the press that waits to be confirmed

// Reports a drag that starts sideways: `begin()`, and then `move(px, time, pxDown)` for each piece of it. A tap is
// ignored. So is a drag that starts up or down, which the element's touch-action leaves to the browser for scrolling,
// unless `mayGoAnyWay` allows it.
export function onSidewaysDrag(element, begin, move, mayGoAnyWay = () => false) {
  let last = null, isDragging = false;
  element.onpointerdown = event => {
    if (event.button !== 0) return;
    element.setPointerCapture(event.pointerId);
    [last, isDragging] = [event, false];
  };
  element.onlostpointercapture = () => last = null;
  element.onpointermove = event => {
    if (event.pointerId !== last?.pointerId) return;
    const across = event.clientX - last.clientX, down = event.clientY - last.clientY;
    if (isDragging) {
      move(across, event.timeStamp, down);
      last = event;
    } else if (Math.hypot(across, down) >= (event.pointerType === 'mouse' ? MOUSE_SLOP_PX : TOUCH_SLOP_PX)) {
      isDragging = Math.abs(across) > 2 * Math.abs(down) || mayGoAnyWay(event);
      last = isDragging ? event : null;
      if (isDragging) begin();
    }
  };
}

// A held Enter presses a button over and over, and would confirm itself.
export const ignoreHeldEnter = event => event.repeat && event.key === 'Enter' && event.preventDefault();

// Whether this press confirms one just before it. If not, the element has the class `asking` for as long as a second
// press would confirm this one.
export function isConfirmed(element, {timeStamp}) {
  const first = askings.get(element), confirms = timeStamp - first?.timeStamp < ASKING_MS;
  clearTimeout(first?.timer);
  element.classList.toggle('asking', !confirms);
  if (confirms) askings.delete(element);
  else askings.set(element, {timeStamp, timer: setTimeout(() => element.classList.remove('asking'), ASKING_MS)});
  return confirms;
}
