// A page of a table. Sorting and paging are done by the server, through `change`.

import { button, element } from "./dom.js";

export function listOf(table, local, change, follow) {
  if (!table.total) return null;
  const classOf = (column) => (column.is_number ? "number" : column.sorts ? "" : "code");
  const head = element("tr", {}, table.columns.map((column) => headingOf(column, classOf(column), local, change)));
  const rows = table.rows.map((row) => {
    const cells = row.cells.map((cell, place) => element("td", { className: classOf(table.columns[place]) }, cell));
    const made = element("tr", { ariaCurrent: String(row.is_chosen) }, cells);
    if (row.go) {
      made.tabIndex = 0;
      made.onclick = () => follow(row.go);
      made.onkeydown = (event) => event.key === "Enter" && follow(row.go);
    }
    return made;
  });
  const list = element("table", { className: "list" }, element("thead", {}, head), element("tbody", {}, rows));
  return element("div", {}, list, table.pages > 1 && pagesOf(table, change));
}

function headingOf(column, className, { sort, descending }, change) {
  if (!column.sorts) return element("th", {}, column.name);
  const isSorted = sort === column.name;
  const onclick = () => change({ sort: column.name, descending: isSorted && !descending, page: 0 });
  const label = column.name + (isSorted ? (descending ? " ↓" : " ↑") : "");
  const ariaSort = isSorted ? (descending ? "descending" : "ascending") : "none";
  return element("th", { className, ariaSort }, button(label, onclick, { title: "Sort by this" }));
}

function pagesOf({ page, pages, total }, change) {
  return element(
    "div",
    { className: "pages" },
    `${total.toLocaleString("en")} rows; page ${(page + 1).toLocaleString("en")} of ${pages.toLocaleString("en")}`,
    button("‹", () => change({ page: page - 1 }), { disabled: !page, ariaLabel: "Previous page" }),
    button("›", () => change({ page: page + 1 }), { disabled: page + 1 === pages, ariaLabel: "Next page" }),
  );
}
