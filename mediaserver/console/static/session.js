// Takes a tab that is signed out to the login, from which it comes back with its drafts.

import "./drafts.js";

const CHECK_MS = 5000;
const tabs = new BroadcastChannel("session");
let asked = 0;
let answered = 0;

async function check() {
  const mine = ++asked;
  const response = await fetch("session", { headers: { Accept: "application/json" } }).catch(() => null);
  const answer = await response?.json().catch(() => null);
  if (mine < answered) return; // A later check knows better.
  answered = mine;
  if (response?.status === 403) {
    location.replace(`login?${new URLSearchParams({ next: location.pathname.split("/").pop() + location.search })}`);
  } else if (answer?.csrf) {
    // Another tab may have signed in afresh.
    document.querySelectorAll("[name=csrf]").forEach((field) => (field.value = answer.csrf));
  }
}

if (document.querySelector("[type=password]")) {
  tabs.postMessage("signed out");
} else {
  const checkIfSeen = () => document.hidden || check();
  tabs.onmessage = check;
  setInterval(checkIfSeen, CHECK_MS);
  document.addEventListener("visibilitychange", checkIfSeen);
  addEventListener("pageshow", (event) => event.persisted && check());
}
