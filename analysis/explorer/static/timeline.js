// Moving through the generations: by the buttons, the slider and the keyboard.

import { choice, go } from "./choice.js";
import { byId, pause } from "./dom.js";

const FRAME_MILLISECONDS = 300;
let numbers = [];
let playing = null;

/** The stored generation that is nearest to the chosen one. With none chosen, it is the latest. */
export function currentGeneration(stored = numbers, wanted = choice().generation) {
  if (wanted === undefined) return stored.at(-1);
  return stored.reduce((best, number) => (Math.abs(number - wanted) < Math.abs(best - wanted) ? number : best), stored[0]);
}

export function showTimeline(stored) {
  numbers = stored;
  byId("timeline").hidden = !numbers.length;
  const place = numbers.indexOf(currentGeneration());
  Object.assign(byId("slider"), { max: Math.max(numbers.length - 1, 0), value: place });
  byId("generation").value = numbers[place] ?? "";
  byId("last").textContent = numbers.at(-1) ?? "";
  byId("previous").disabled = place < 1;
  byId("next").disabled = place + 1 >= numbers.length;
}

/** Programs are numbered within a generation, so each move goes to the best again. */
function moveTo(place, options) {
  const generation = numbers[Math.min(Math.max(place, 0), numbers.length - 1)];
  if (generation !== currentGeneration()) go({ generation, individual: null }, options);
}

const step = (by, options) => moveTo(numbers.indexOf(currentGeneration()) + by, options);

function setPlaying(value) {
  playing = value;
  byId("play").textContent = playing ? "Pause" : "Play";
}

async function togglePlay(shown) {
  if (playing) return setPlaying(null);
  const own = {};
  setPlaying(own);
  const isAtEnd = () => currentGeneration() === numbers.at(-1);
  if (isAtEnd()) moveTo(0);
  else step(1);
  while (playing === own && !isAtEnd()) {
    await Promise.all([shown(), pause(FRAME_MILLISECONDS)]);
    if (playing === own) step(1, { passing: true });
  }
  if (playing === own) setPlaying(null);
}

/** `shown` gives a promise that is kept once the page has caught up with the choice. */
export function startTimeline(shown) {
  byId("previous").onclick = () => step(-1);
  byId("next").onclick = () => step(1);
  byId("play").onclick = () => togglePlay(shown);
  let isSliding = false;
  byId("slider").oninput = ({ target }) => {
    moveTo(Number(target.value), { passing: isSliding });
    isSliding = true;
  };
  byId("slider").onchange = () => (isSliding = false);
  byId("generation").onchange = ({ target }) =>
    go({ generation: target.value === "" ? null : currentGeneration(numbers, Number(target.value)), individual: null });
  // A field or menu that has been used gives the keys back, unless the reader is moving by Tab.
  addEventListener("change", ({ target }) => isByKeyboard || target.blur());
  addEventListener("keydown", (event) => {
    const isTyping = event.target.matches("input:not([type=radio], [type=range]), select");
    if (isTyping || event.altKey || event.ctrlKey || event.metaKey) return;
    // A control that was reached by keyboard keeps its own keys. One that was only clicked gives them up.
    if (event.target.matches("button, [type=radio]") && isByKeyboard && (event.key === " " || event.target.type === "radio")) return;
    const stride = event.shiftKey ? 10 : 1;
    const actions = {
      ArrowLeft: () => step(-stride, { passing: event.repeat }),
      ArrowRight: () => step(stride, { passing: event.repeat }),
      Home: () => moveTo(0),
      End: () => go({ generation: null, individual: null }),
      " ": () => togglePlay(shown),
    };
    const view = document.querySelectorAll("nav button")[Number(event.key) - 1];
    if (!actions[event.key] && !view) return;
    event.preventDefault();
    if (event.key === " " && event.target.matches("button")) event.target.blur();
    if (view) view.click();
    else actions[event.key]();
  });
}

let isByKeyboard = false;
addEventListener("keydown", (event) => (isByKeyboard ||= event.key === "Tab"), true);
addEventListener("pointerdown", () => (isByKeyboard = false), true);
