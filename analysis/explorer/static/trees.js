// Trees come as SVG from the server, which has escaped their names. Here they are scaled, folded and clicked.

import { button, element, save } from "./dom.js";

const SMALLEST_FIT = 0.6;
const LARGEST_FIT = 1.6;

/** The page's text grows with the screen, and so do the trees. */
export const naturalScale = () => parseFloat(getComputedStyle(document.body).fontSize) / 14;

export function stagesOf(stages, actions) {
  let number = 0;
  return stages.flatMap(({ account, trees }) => [
    account && element("p", { className: "account" }, account),
    element("div", { className: "trees" }, trees.map((tree) => figureOf(tree, number++, actions))),
  ]);
}

function figureOf(tree, number, { fold, clickNode, follow }) {
  const canvas = element("div", { className: tree.of ? "canvas can-click" : "canvas", innerHTML: tree.svg });
  const parts = "[data-node], [data-open], [data-close]";
  const act = ({ target }) => {
    const { node, repeats, open, close } = target.closest(parts)?.dataset ?? {};
    if (open ?? close) fold(number, Number(open ?? close), open !== undefined);
    else if (node && tree.of) clickNode({ ...tree.of, node: Number(node), repeats: Number(repeats) });
  };
  canvas.onclick = act;
  canvas.onkeydown = (event) => event.key === "Enter" && act(event);
  canvas.querySelectorAll(tree.of ? "[data-node], [data-open]" : "[data-open]").forEach((each) => (each.tabIndex = 0));
  const whole = () => tree.frame.replace("<!--tree-->", () => tree.svg);
  const caption = element(
    "figcaption",
    {},
    tree.go ? button(tree.caption, () => follow(tree.go), { className: "go" }) : tree.caption,
    button("SVG", () => save(`${tree.name}.svg`, "image/svg+xml", whole()), { className: "save", title: "Save this tree" }),
  );
  return element("figure", {}, caption, canvas);
}

/** Fit each row of trees to its panel as far as they stay readable, and then apply the reader's zoom. */
export function scaleTrees(body, zoom) {
  const widthOf = (svg) => svg.viewBox.baseVal.width;
  for (const row of body.querySelectorAll(".trees")) {
    const trees = [...row.querySelectorAll("svg")];
    const fit = (row.clientWidth - 30 * trees.length) / trees.reduce((sum, svg) => sum + widthOf(svg), 0);
    const tallest = Math.max(...trees.map((svg) => svg.viewBox.baseVal.height));
    const largest = naturalScale() * Math.min(Math.max(250 / tallest, 1), LARGEST_FIT);
    const scale = zoom * Math.max(Math.min(fit, largest), SMALLEST_FIT);
    for (const svg of trees) svg.style.width = `${scale * widthOf(svg)}px`;
  }
  for (const svg of body.querySelectorAll(".key svg")) svg.style.width = `${naturalScale() * widthOf(svg)}px`;
}

/** Scroll a tree that is larger than its frame, so that a node stands in the middle. */
export function centre(canvas, selector) {
  const node = canvas.querySelector(selector) ?? canvas.querySelector("[data-node]");
  const [inner, outer] = [node.getBoundingClientRect(), canvas.getBoundingClientRect()];
  canvas.scrollBy(inner.x + inner.width / 2 - outer.x - outer.width / 2, inner.y - outer.y - outer.height / 2);
}
