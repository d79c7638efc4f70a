// Takes a tab that is signed out to the login, from which it comes back with its drafts.

import "./drafts.js";

const CHECK_MS = 5000;
const tabs = new BroadcastChannel("session");

async function check() {
  const response = await fetch("session", { headers: { Accept: "application/json" } }).catch(() => null);
  if (response?.status === 403) {
    location.replace(`login?${new URLSearchParams({ next: location.pathname.split("/").pop() + location.search })}`);
  } else if (response?.ok) {
    // Another tab may have signed in afresh.
    const { csrf } = await response.json().catch(() => ({}));
    if (csrf) document.querySelectorAll("[name=csrf]").forEach((field) => (field.value = csrf));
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
