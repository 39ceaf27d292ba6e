// The reader's choice. It lives in the address, so reloading, going back and bookmarks work.

const NUMBERS = ["run", "generation", "individual", "beside_run"];
const listeners = [];

export function choice() {
  const entries = [...new URLSearchParams(location.hash.slice(1))];
  const isWhole = (value) => /^-?\d{1,15}$/.test(value);
  const sound = entries.filter(([key, value]) => !NUMBERS.includes(key) || isWhole(value));
  return Object.fromEntries(sound.map(([key, value]) => [key, NUMBERS.includes(key) ? Number(value) : value]));
}

/** Change the choice; null removes a key. A change that is only in `passing` takes no place in the history. */
export function go(changes, { passing = false } = {}) {
  const entries = Object.entries({ ...choice(), ...changes }).filter(([, value]) => value !== null);
  const hash = `#${new URLSearchParams(entries)}`;
  if (hash !== location.hash) history[passing ? "replaceState" : "pushState"](null, "", hash);
  announce();
}

export function onChoice(listener) {
  listeners.push(listener);
}

function announce() {
  listeners.forEach((listener) => listener());
}

addEventListener("popstate", announce);
