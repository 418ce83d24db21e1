// Protection of typed input. The server also ignores a repeated form and validates every field.

const RESUBMIT_DELAY_MS = 5000;
const FIELD_SELECTOR = "textarea, select, input:not([type=hidden], [type=file])";
// Only the forms of one case carry over to each other, and only within this tab.
const storageKey = `unsaved ${new URLSearchParams(location.search).get("id")}`;

const isCheckable = (field) => ["radio", "checkbox"].includes(field.type);

function isChanged(field) {
  if (isCheckable(field)) return field.checked !== field.defaultChecked;
  if (field.tagName !== "SELECT") return field.value !== field.defaultValue;
  return field.selectedIndex !== Math.max(0, [...field.options].findIndex((option) => option.defaultSelected));
}

function storeOtherForms(submittedForm) {
  const values = [...document.querySelectorAll("form[data-keep]")]
    .filter((form) => form !== submittedForm)
    // A form that the server sent back unsaved has its input as the default values.
    .flatMap((form) => [...form.querySelectorAll(FIELD_SELECTOR)].filter((field) => form.dataset.keep === "unsaved" || isChanged(field)))
    .map((field) => ({ form: field.form.getAttribute("id"), name: field.name, value: field.value, checked: field.checked }));
  sessionStorage.setItem(storageKey, JSON.stringify(values));
}

function restoreOtherForms() {
  for (const { form, name, value, checked } of JSON.parse(sessionStorage.getItem(storageKey) ?? "[]")) {
    for (const field of document.getElementById(form)?.querySelectorAll(FIELD_SELECTOR) ?? []) {
      if (field.name !== name || (isCheckable(field) && field.value !== value)) continue;
      Object.assign(field, isCheckable(field) ? { checked } : { value });
      field.closest("details")?.setAttribute("open", "");
    }
  }
  sessionStorage.removeItem(storageKey);
}

if (document.querySelector("form[data-keep]")) restoreOtherForms();

document.addEventListener("submit", (event) => {
  const form = event.target;
  if (form.getAttribute("method") !== "post") return;
  if (Date.now() - Number(form.dataset.submittedAt ?? 0) < RESUBMIT_DELAY_MS) return event.preventDefault();
  form.dataset.submittedAt = Date.now();
  if ("keep" in form.dataset) storeOtherForms(form);
});

document.addEventListener("change", ({ target }) => {
  if (target.dataset.maxBytes) {
    target.setCustomValidity(target.files[0]?.size > target.dataset.maxBytes ? target.dataset.message : "");
  }
  // A closing verdict ends the earlier follow-up, unless the editor has typed another date.
  const followUp = target.name === "status" && target.form.elements.follow_up;
  const shownDate = followUp && target.form.elements.shown_follow_up.value;
  if (shownDate && "closes" in target.dataset && followUp.value === shownDate) followUp.value = "";
});

document.addEventListener("invalid", ({ target }) => {
  const message = target.dataset.message && target.closest(".field")?.querySelector(".field-error");
  if (message) Object.assign(message, { textContent: target.dataset.message, hidden: false });
}, true);
