// A click or Enter on a column's name sorts its table, and a second one turns the order round.
const collator = new Intl.Collator(undefined, { numeric: true });

function sortBy(header) {
  const body = header.closest("table").tBodies[0];
  const isNumber = header.classList.contains("number");
  const was = header.getAttribute("aria-sort");
  const descends = was ? was === "ascending" : isNumber;
  for (const other of header.parentNode.cells) other.removeAttribute("aria-sort");
  header.setAttribute("aria-sort", descends ? "descending" : "ascending");

  const keyed = Array.from(body.rows, (row) => [row.cells[header.cellIndex].textContent, row]);
  const toNumber = (text) => Number(text.replaceAll(",", ""));
  const compare = isNumber ? (a, b) => toNumber(a) - toNumber(b) : collator.compare;
  keyed.sort(([a], [b]) => (descends ? compare(b, a) : compare(a, b)));
  body.replaceChildren();
  for (const [, row] of keyed) body.append(row);
}

for (const header of document.querySelectorAll("th")) {
  header.tabIndex = 0;
  header.addEventListener("click", () => sortBy(header));
  header.addEventListener("keydown", (event) => event.key === "Enter" && sortBy(header));
}
