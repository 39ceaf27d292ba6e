// One panel of the page. It asks the server for its content, and draws whichever parts that has: a `caution`, a `lead`,
// `facts`, `answers`, a `chart`, `stages` of trees with their `key`, `code`, a `table`, a working's `html`, and `notes`.

import { drawChart, moveCursor, saveChart } from "./charts.js";
import { go } from "./choice.js";
import { button, element, pause } from "./dom.js";
import { listOf } from "./lists.js";
import { ask } from "./server.js";
import { centre, naturalScale, scaleTrees, stagesOf } from "./trees.js";

export class Panel {
  /** `onNode` gets the panel, and the node of a tree that was clicked. */
  constructor(section, onNode) {
    this.section = section;
    this.name = section.dataset.panel;
    this.uses = ["variant", "run", ...section.dataset.uses.split(" ")];
    this.onNode = onNode;
    this.local = { opened: [], closed: [] };
    this.zoom = 1;
    this.chart = element("div", { className: "chart" });
    this.waiting = element("span", { className: "waiting", role: "status" });
    this.tools = element("div", { className: "tools" });
    this.command = element("pre", { className: "command", hidden: true });
    this.message = element("p", { className: "missing", role: "alert", hidden: true });
    this.body = element("div", { className: "body" });
    const [title, search] = ["h2", "[type=search]"].map((each) => section.querySelector(each));
    if (title) section.prepend(element("div", { className: "head" }, title, search, this.waiting, this.tools));
    if (search) search.oninput = () => this.change({ search: search.value, page: 0 });
    section.append(this.command, this.message, this.body);
  }

  /** Follow the choice. The promise is kept once the panel has had an answer, even if that only says to wait. */
  show(chosen) {
    const { needs, unless } = this.section.dataset;
    this.section.hidden = Boolean((needs && !chosen[needs]) || (unless && chosen[unless]));
    this.chosen = chosen;
    if (!this.isVisible()) return undefined;
    const subject = JSON.stringify(this.uses.map((key) => chosen[key]));
    const program = JSON.stringify([chosen.variant, chosen.run, chosen.generation, chosen.individual]);
    if (subject !== this.subject) this.message.hidden = true;
    if (program !== this.program) Object.assign(this.local, { opened: [], closed: [] });
    if (chosen.generation !== this.generation) this.local.page = 0;
    Object.assign(this, { subject, program, generation: chosen.generation });
    this.section.classList.toggle("is-stale", subject !== this.drawnSubject);
    if (this.chart.isConnected) moveCursor(this.chart, chosen.generation);
    return this.refresh();
  }

  isVisible() {
    return this.section.offsetParent !== null;
  }

  change(local) {
    Object.assign(this.local, local);
    this.refresh();
  }

  request() {
    const used = Object.fromEntries([...this.uses, "stamp"].map((key) => [key, this.chosen[key]]));
    return JSON.stringify({ ...used, ...this.local, width: Math.round(this.section.clientWidth / naturalScale()) });
  }

  /** Only one request is ever under way, so a fast reader's passing choices cost nothing. */
  refresh() {
    this.underWay ??= this.catchUp().finally(() => {
      this.underWay = null;
      this.section.ariaBusy = String(this.answered !== this.request());
    });
    return this.underWay;
  }

  async catchUp() {
    for (let request = this.request(); this.isVisible() && request !== this.answered; request = this.request()) {
      const subject = this.subject;
      this.section.ariaBusy = "true";
      const slow = setTimeout(() => this.waiting.hasChildNodes() || this.wait("Reading"), 400);
      const content = await ask(this.name, JSON.parse(request));
      clearTimeout(slow);
      await this.draw(content, subject);
      if (!content.waiting) this.answered = request;
      else if (request === this.request()) {
        this.answered = null;
        pause(150).then(() => this.refresh());
        return;
      }
    }
  }

  wait(doing, progress) {
    const bar = this.waiting.querySelector("progress") ?? element("progress");
    if (progress) bar.value = progress;
    else bar.removeAttribute("value");
    if (!doing) this.waiting.replaceChildren();
    else if (this.waiting.lastChild?.data !== `${doing}…`) this.waiting.replaceChildren(bar, `${doing}…`);
  }

  say(message) {
    Object.assign(this.message, { textContent: message ?? "", hidden: !message });
  }

  async draw({ waiting, progress, ...content }, subject) {
    this.wait(waiting, progress);
    if (!Object.keys(content).length) return;
    this.drawnSubject = subject;
    this.section.classList.toggle("is-stale", subject !== this.subject);
    if (JSON.stringify(content) === this.drawn) return;
    this.drawn = JSON.stringify(content);
    const hadFocus = [...this.body.querySelectorAll("button, [tabindex]")].indexOf(document.activeElement);
    this.body.replaceChildren(...this.partsOf(content).flat().filter(Boolean));
    this.body.querySelectorAll("button, [tabindex]")[hadFocus]?.focus({ preventScroll: true });
    this.tools.replaceChildren(...this.toolsOf(content).flat().filter(Boolean));
    this.command.textContent = content.command ?? "";
    this.command.hidden ||= !content.command;
    this.placeTrees();
    if (content.chart) {
      await drawChart(this.chart, content.chart, subject, this.chosen.generation, (row) => this.pick(content.chart, row));
    }
  }

  partsOf({ missing, caution, lead, facts, answers, chart, stages, key, code, table, html, notes }) {
    const terms = (entries) => entries.map(([term, value]) => [element("dt", {}, term), element("dd", {}, value)]);
    const side = ({ heading, entries }) =>
      element("div", {}, heading && element("h3", {}, heading), element("dl", {}, terms(entries).flat()));
    const actions = { fold: this.fold.bind(this), clickNode: (node) => this.onNode(this, node), follow: go };
    return [
      missing && element("p", { className: "missing" }, missing),
      caution && element("p", { className: "caution" }, caution),
      lead && element("p", { className: "lead" }, lead),
      facts && element("dl", { className: "facts" }, terms(facts).map((pair) => element("div", {}, pair))),
      answers && element("div", { className: "answers" }, answers.map(side)),
      chart && this.chart,
      code?.map((text) => element("pre", { tabIndex: 0 }, text)),
      stages && stagesOf(stages, actions),
      key && element("div", { className: "key", innerHTML: key }),
      table && listOf(table, this.local, (local) => this.change(local), go),
      html && element("div", { className: "working", innerHTML: html }),
      notes?.map((note) => element("p", { className: "note" }, note)),
    ];
  }

  toolsOf({ chart, stages, command }) {
    const zoomTo = (zoom) => {
      this.zoom = Math.min(Math.max(zoom, 0.05), 4);
      this.placeTrees();
    };
    const showCommand = () => (this.command.hidden = !this.command.hidden);
    return [
      stages?.length > 0 && [
        button("−", () => zoomTo(this.zoom / 1.3), { ariaLabel: "Zoom out", title: "Zoom out" }),
        button("+", () => zoomTo(this.zoom * 1.3), { ariaLabel: "Zoom in", title: "Zoom in" }),
        button("Unfold all", () => this.change({ opened: [], closed: [], unfolded: true })),
        button("Fit", () => {
          zoomTo(1);
          this.change({ opened: [], closed: [], unfolded: false });
        }),
      ],
      chart && button("CSV", () => saveChart(this.name, chart), { title: "Save this chart’s data" }),
      command && button("Command", showCommand, { title: "The command that prints these numbers" }),
    ];
  }

  placeTrees() {
    scaleTrees(this.body, this.zoom);
    const [tree, node] = this.lastFolded ?? [];
    this.body.querySelectorAll(".canvas").forEach((canvas, number) => {
      centre(canvas, number === tree ? `[data-node="${node}"]` : "[data-wanted]");
    });
  }

  fold(tree, node, opens) {
    const without = (list) => list.filter(([ownTree, ownNode]) => ownTree !== tree || ownNode !== node);
    const [opened, closed] = [without(this.local.opened), without(this.local.closed)];
    (opens ? opened : closed).push([tree, node]);
    this.lastFolded = [tree, node];
    this.change({ opened, closed });
  }

  pick({ columns, x }, row) {
    if (x === "generation") go({ generation: columns.generation[row], individual: null });
    else go({ generation: this.chosen.generation, individual: columns.individual[row], view: "program" });
  }
}
