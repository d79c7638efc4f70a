// Changes the page of results in place, so that the player, a chosen file and the ticked songs stay.

import { showResults } from "./console.js";
import { draftOf, keepDraft } from "./drafts.js";

const results = document.querySelector("[data-results]");
const search = document.querySelector("form[role=search]");
const selection = document.querySelector("#selection");

async function load(address) {
  const page = await (await fetch(address)).text();
  const fresh = new DOMParser().parseFromString(page, "text/html").getElementById(results.id);
  if (!fresh) throw new Error("This page has no results.");
  return fresh;
}

async function show(address) {
  if (search) search.elements.q.value = new URL(address).searchParams.get("q") ?? "";
  // A reload leads to the login, or to the page that says what is wrong.
  const isShown = await showResults(results, load(address)).catch(() => location.reload());
  if (isShown && search) search.querySelector("button").ariaBusy = null;
  return isShown;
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
    go(link.href).then((isShown) => isShown && results.scrollIntoView());
  });
  addEventListener("popstate", () => location.hash || show(location.href));
  if (!search || search.dataset.fills) return;
  search.addEventListener("submit", (event) => {
    event.preventDefault();
    go(`${search.action}?${new URLSearchParams(new FormData(search))}`);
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
