// Every page works without this. It adds live updates, search as you type, and a player that stays on the page.

const REFRESH_MS = 1000;
const LATE_MS = 4000;
const GIVE_UP_MS = 20000;
const TYPING_MS = 120;
const MESSAGE_MS = 8000;
const UNREACHABLE = "The console can’t be reached. Check that the media server is running.";
const SILENT = "The media server is not answering.";

const player = document.querySelector("#player");
const video = player.querySelector("video");
let opener, messageTimer, latestChoice;
// Answers arrive in any order. This rises when other results are asked for or shown, which outdates all on their way.
let turn = 0;

function say(text, ms = MESSAGE_MS) {
  const message = document.querySelector("#message");
  if (message.textContent !== text) message.textContent = text;
  clearTimeout(messageTimer);
  if (ms < Infinity) messageTimer = setTimeout(() => (message.textContent = ""), ms);
}

// Asking for JSON makes the server answer with a problem or an address where it would send a browser elsewhere.
async function request(address, options) {
  const response = await fetch(address, { ...options, headers: { Accept: "application/json" } }).catch(() => null);
  if (response?.ok) return response;
  const answer = await response?.json().catch(() => null);
  throw new Error(answer?.problem?.replaceAll("`", "") ?? UNREACHABLE);
}

async function freshCopy(region, address, options) {
  const page = await (await request(address, options)).text();
  const fresh = new DOMParser().parseFromString(page, "text/html").getElementById(region.id);
  if (!fresh) throw new Error(UNREACHABLE); // A proxy's own page, which must not wipe the region.
  return fresh;
}

// Morphing changes only what differs, so that focus and selection stay. So does what was typed, or is under way.
function update(region, fresh) {
  const isOwners = (name, node) => name === "aria-busy" || (["value", "checked"].includes(name) && node.matches("input:not([type=hidden])"));
  Idiomorph.morph(region, fresh, { callbacks: { beforeAttributeUpdated: (name, node) => !isOwners(name, node) } });
}

export async function showResults(region, loading) {
  const mine = ++turn;
  await Promise.allSettled([loading]);
  if (mine !== turn) return false;
  Idiomorph.morph(region, await loading);
  turn++;
  return true;
}

async function keepLive(region) {
  let freshAt = new Date();
  let isStale = false;
  function showAsStale(reason) {
    isStale = true;
    region.dataset.stale = `Not up to date since ${freshAt.toLocaleTimeString()}.`;
    say(`Not up to date. ${reason}`, Infinity);
  }
  while (region.dataset.live) {
    await new Promise((resolve) => setTimeout(resolve, REFRESH_MS));
    if (document.hidden) continue;
    const late = setTimeout(showAsStale, LATE_MS, SILENT);
    const askedIn = turn;
    try {
      const fresh = await freshCopy(region, region.dataset.live, { signal: AbortSignal.timeout(GIVE_UP_MS) });
      if (isStale) say("");
      isStale = false;
      if (askedIn === turn) update(region, fresh); // The fresh copy has no data-stale.
      freshAt = new Date();
    } catch (error) {
      showAsStale(error.message);
    }
    clearTimeout(late);
  }
}

function searchWhileTyping(form) {
  const region = document.getElementById(form.dataset.fills);
  let timer;
  async function search() {
    const address = `${form.action}?${new URLSearchParams(new FormData(form))}`;
    if (await showResults(region, freshCopy(region, address))) history.replaceState(null, "", address);
  }
  for (const type of ["input", "submit"]) {
    form.addEventListener(type, (event) => {
      event.preventDefault();
      clearTimeout(timer);
      // One Latin letter is in most names, and ranking them all would hold up the word that it begins.
      if (type === "input" && /^[a-z]$/i.test(event.target.value)) return;
      timer = setTimeout(() => search().catch((error) => say(error.message)), TYPING_MS);
    });
  }
}

function play(address, name, control) {
  opener = control;
  player.querySelector(".title").textContent = name;
  player.hidden = false;
  video.src = address;
  // A browser that won't start by itself still shows its play button.
  video.play().catch(() => {});
}

function closePlayer() {
  if (player.contains(document.activeElement)) opener.focus();
  player.hidden = true;
  video.removeAttribute("src");
  video.load();
}

async function send(button) {
  const address = button.getAttribute("formaction") ?? button.form.getAttribute("action");
  const response = await request(address, { method: "POST", body: new URLSearchParams(new FormData(button.form)) });
  return (await response.json()).address;
}

async function preview(button) {
  latestChoice = button;
  const address = await send(button);
  if (latestChoice === button) play(address, `Preview: ${button.dataset.preview}`, button);
}

async function preload(button) {
  const link = Object.assign(document.createElement("a"), { className: "button tinted good", href: await send(button) });
  link.textContent = "Added →";
  const hadFocus = document.activeElement === button;
  button.replaceWith(link);
  if (hadFocus) link.focus();
}

document.addEventListener("submit", (event) => {
  const button = event.submitter;
  const action = button?.matches("[data-preview]") ? preview : button?.matches("[data-preload]") ? preload : null;
  if (!action && !(button && event.target.matches("[data-slow]"))) return;
  // Busy rather than disabled, which would take the keyboard's focus away.
  const isBusy = button.ariaBusy === "true";
  if (action || (isBusy && event.target.method === "post")) event.preventDefault();
  if (isBusy) return;
  button.ariaBusy = "true";
  action?.(button)
    .catch((error) => say(error.message))
    .finally(() => (button.ariaBusy = null));
});

addEventListener("pageshow", () => document.querySelectorAll("[aria-busy]").forEach((each) => (each.ariaBusy = null)));

document.addEventListener("click", (event) => {
  const link = event.target.closest("[data-play]");
  if (!link || event.ctrlKey || event.metaKey) return;
  event.preventDefault();
  latestChoice = link;
  play(link.href, link.dataset.play, link);
});

document.addEventListener("keydown", (event) => {
  const search = document.querySelector("input[type=search]");
  if (event.key === "Escape" && !player.hidden) {
    closePlayer();
  } else if (event.key === "/" && search && !event.target.matches("input, textarea")) {
    event.preventDefault();
    search.select();
  }
});

// A browser shows a broken connection, not the reason, when the server refuses an upload half way.
document.querySelector("[data-max-bytes]")?.addEventListener("change", ({ target }) => {
  const limit = Number(target.dataset.maxBytes);
  target.setCustomValidity(target.files[0]?.size > limit ? `This file is larger than ${limit / 1e6} MB.` : "");
  target.reportValidity();
});

player.querySelector("button").addEventListener("click", closePlayer);
video.addEventListener("error", () => say("This can’t be played. Reload the page, and try again."));
document.querySelectorAll("[data-live]").forEach(keepLive);
document.querySelectorAll("[data-fills]").forEach(searchWhileTyping);
