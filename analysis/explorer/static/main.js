// The page as a whole: its controls, and which panels follow the choice.

import { choice, go, onChoice } from "./choice.js";
import { byId, element, pause } from "./dom.js";
import { Panel } from "./panel.js";
import { ask } from "./server.js";
import { currentGeneration, showTimeline, startTimeline } from "./timeline.js";

const WATCH_MILLISECONDS = 2000;
const tabs = [...document.querySelectorAll("nav button")];
const panels = [...document.querySelectorAll("[data-panel]")].map((section) => new Panel(section, clickNode));
let outline = {};
let outlined = null;
let caughtUp = Promise.resolve();

const runsOf = ({ variant, run, beside_variant, beside_run }) => JSON.stringify({ variant, run, beside_variant, beside_run });

/** The choice with its defaults filled in. */
function chosen() {
  return { ...choice(), generation: currentGeneration(), stamp: outline.stamp };
}

async function readOutline() {
  const runs = runsOf(choice());
  const found = await ask("outline", JSON.parse(runs));
  if (runs !== runsOf(choice())) return;
  const isNew = runs !== outlined || JSON.stringify(found) !== JSON.stringify(outline);
  [outline, outlined] = [found, runs];
  if (isNew) show();
}

async function watch() {
  for (;;) {
    if (!document.hidden) await readOutline();
    await pause(outline.waiting ? 200 : WATCH_MILLISECONDS);
  }
}

function fill(id, options, value, isWanted = options.length > 1) {
  const select = byId(id);
  if (select.dataset.options !== JSON.stringify(options)) {
    select.dataset.options = JSON.stringify(options);
    select.replaceChildren(...options.map(([own, label]) => element("option", { value: own }, label ?? own)));
  }
  select.value = value ?? options[0]?.[0];
  select.parentElement.hidden = !isWanted;
}

const variantNamed = (name) => outline.variants?.find((each, place) => (name === undefined ? !place : each.name === name));

function showControls(now) {
  const variants = outline.variants ?? [];
  const runs = (name) => (variantNamed(name)?.runs ?? []).map((run) => [run]);
  const isLost = !outline.generations && variants.length > 0;
  fill("variant", variants.map(({ name }) => [name]), now.variant, variants.length > 1 || isLost);
  fill("run", runs(now.variant), now.run, runs(now.variant).length > 1 || isLost);
  const others = variants.map(({ name }) => [name, variants.length > 1 ? name : "another run"]);
  fill("beside_variant", [["", "nothing"], ...others], now.beside_variant, variants.length > 1 || runs().length > 1);
  fill("beside_run", runs(now.beside_variant), now.beside_run, now.beside_variant !== undefined);
  byId("name").textContent = outline.name ?? "";
  byId("name").title = outline.question ?? "";
  document.title = `${outline.name ?? "gpexp"}: ${now.view ?? "run"}, generation ${now.generation ?? "?"}`;
  const state = outline.missing ?? (outline.waiting ? `${outline.waiting}…` : outline.state);
  Object.assign(byId("state"), { textContent: state, hidden: !state });
  byId("individual").value = now.individual ?? "";
  document.querySelectorAll("[name=colour]").forEach((each) => (each.checked = each.value === (now.colour ?? "born")));
  if (byId("schema").dataset.shown !== (now.schema ?? "")) {
    byId("schema").value = byId("schema").dataset.shown = now.schema ?? "";
    complain(null);
  }
}

function show() {
  if (runsOf(choice()) !== outlined) {
    panels.forEach((panel) => panel.section.classList.add("is-stale"));
    caughtUp = readOutline();
    return;
  }
  showTimeline(outline.generations ?? []);
  const now = chosen();
  if (outline.generations && (choice().generation ?? now.generation) !== now.generation) {
    // The run lacks that generation, and a program's number means nothing in another.
    go({ generation: now.generation, individual: null }, { passing: true });
    return;
  }
  const view = tabs.some((tab) => tab.dataset.view === now.view) ? now.view : "run";
  showControls(now);
  for (const tab of tabs) {
    tab.ariaCurrent = String(tab.dataset.view === view);
    byId(`view-${tab.dataset.view}`).hidden = tab.dataset.view !== view || !outline.generations;
  }
  caughtUp = Promise.all(panels.map((panel) => panel.show(now)));
}

function complain(message) {
  Object.assign(byId("schema-message"), { textContent: message ?? "", hidden: !message });
  byId("schema").ariaInvalid = String(Boolean(message));
}

async function makeSchema(name, details) {
  const now = chosen();
  const { go: changes, missing } = await ask(name, { ...now, ...details });
  complain(missing);
  if (!changes) return;
  byId("schema").dataset.shown = null;
  go(changes);
}

async function clickNode(panel, node) {
  if (panel.section.dataset.click === "edit") {
    return makeSchema("edit", { ...node, tool: document.querySelector("[name=tool]:checked").value });
  }
  // Tracing can take a while. It is given up if the reader moves on.
  const [address, click] = [location.hash, (panel.click = {})];
  while (location.hash === address && panel.click === click) {
    const found = await ask("origin", { ...chosen(), ...node });
    if (location.hash !== address || panel.click !== click) break;
    panel.wait(found.waiting);
    panel.say(found.missing);
    if (!found.waiting) return found.go && go(found.go);
    await pause(150);
  }
  panel.wait(null);
}

function chooseVariant(name) {
  const { runs } = variantNamed(name);
  go({ variant: name, run: runs.includes(choice().run) ? choice().run : null, individual: null });
}

/** Another variant is laid beside with the same run's seed, and the same variant with its next run. */
function chooseBeside(name) {
  if (!name) return go({ beside_variant: null, beside_run: null });
  const own = variantNamed(choice().variant);
  const { runs } = variantNamed(name);
  const place = Math.max(runs.indexOf(choice().run ?? own.runs[0]), 0) + (name === own.name);
  go({ beside_variant: name, beside_run: runs[place % runs.length] });
}

tabs.forEach((tab) => (tab.onclick = () => go({ view: tab.dataset.view })));
byId("variant").onchange = ({ target }) => chooseVariant(target.value);
byId("run").onchange = ({ target }) => go({ run: target.value, individual: null });
byId("beside_variant").onchange = ({ target }) => chooseBeside(target.value);
byId("beside_run").onchange = ({ target }) => go({ beside_run: target.value });
byId("individual").onchange = ({ target }) => go({ generation: currentGeneration(), individual: target.value || null });
document.querySelectorAll("[name=colour]").forEach((each) => (each.onchange = () => go({ colour: each.value })));
byId("shape").onclick = () => makeSchema("edit", { tool: "shape" });
byId("clear").onclick = () => makeSchema("check", { schema: "" });
byId("schema-form").onsubmit = (event) => {
  event.preventDefault();
  makeSchema("check", { schema: byId("schema").value });
};
addEventListener("resize", show);
onChoice(show);
startTimeline(() => caughtUp);
readOutline().then(watch);
