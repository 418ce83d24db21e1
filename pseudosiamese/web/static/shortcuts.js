// Keyboard shortcuts, printing and confirmation dialogs: every page works without this file.

document.addEventListener("keydown", (event) => {
  if (event.ctrlKey || event.metaKey || event.altKey || event.target.closest("input, textarea, select")) return;
  if (event.key === "/") {
    event.preventDefault();
    document.getElementById("search")?.focus();
  } else if (event.key === "j" || event.key === "k") {
    const cases = [...document.querySelectorAll("[data-step]")];
    cases[cases.indexOf(document.activeElement) + (event.key === "j" ? 1 : -1)]?.focus();
  }
});

document.addEventListener("click", (event) => {
  const { dataset } = event.target;
  if ("print" in dataset) window.print();
  if (dataset.confirm && !window.confirm(dataset.confirm)) event.preventDefault();
});
