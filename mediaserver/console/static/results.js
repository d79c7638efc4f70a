// Changes the page of results in place, so that the player, a chosen file and the ticked songs stay.

import { draftOf, keepDraft } from "./drafts.js";

const results = document.querySelector("[data-results]");
const search = document.querySelector("form[role=search]");
const selection = document.querySelector("#selection");
let latest;

async function show(address) {
  latest = address;
  const page = await fetch(address).then((response) => response.text(), () => "");
  if (address !== latest) return;
  const fresh = new DOMParser().parseFromString(page, "text/html").getElementById(results.id);
  if (fresh) Idiomorph.morph(results, fresh);
  else location.reload(); // To the login, or the page that says what is wrong.
}

function go(address) {
  history.pushState(null, "", address);
  return show(address);
}

function turnPagesInPlace() {
  results.addEventListener("click", (event) => {
    const link = event.target.closest(".pager a");
    if (!link || event.ctrlKey || event.metaKey) return;
    event.preventDefault();
    go(link.href).then(() => results.scrollIntoView());
  });
  addEventListener("popstate", () => {
    if (location.hash) return;
    if (search) search.elements.q.value = new URLSearchParams(location.search).get("q") ?? "";
    show(location.href);
  });
  if (!search || search.dataset.fills) return;
  search.addEventListener("submit", (event) => {
    event.preventDefault();
    const address = `${search.action}?${new URLSearchParams(new FormData(search))}`;
    go(address).then(() => address === latest && (search.querySelector("button").ariaBusy = null));
  });
}

// The form holds every ticked song as a hidden field, also those that are not among the present results.
function keepSelection() {
  const ticked = new Set(Object.keys(draftOf(selection.id)));
  const tickBoxes = () => results.querySelectorAll(".tick input").forEach((box) => (box.checked = ticked.has(box.name)));
  function changed() {
    keepDraft(selection.id, Object.fromEntries([...ticked].map((name) => [name, "on"])));
    selection.querySelectorAll("[name^='song:']").forEach((field) => field.remove());
    for (const name of ticked) selection.append(Object.assign(document.createElement("input"), { type: "hidden", name, value: "on" }));
    selection.querySelector("output").textContent = `${ticked.size} selected`;
    tickBoxes();
  }
  results.addEventListener("change", ({ target }) => {
    if (target.form !== selection) return;
    ticked[target.checked ? "add" : "delete"](target.name);
    changed();
  });
  selection.addEventListener("reset", (event) => {
    event.preventDefault();
    ticked.clear();
    changed();
  });
  Idiomorph.defaults.callbacks.beforeAttributeUpdated = (name) => name !== "checked";
  new MutationObserver(tickBoxes).observe(results, { childList: true, subtree: true });
  changed();
}

// A notice is not shown again on reload.
const notice = document.querySelector("[data-once]");
if (notice) addEventListener("load", () => history.replaceState(null, "", notice.dataset.once));
if (results) turnPagesInPlace();
if (selection) keepSelection();
