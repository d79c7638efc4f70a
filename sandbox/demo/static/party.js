const REFRESH_MILLISECONDS = 300;
const NOTICE_MILLISECONDS = 5000;
const OFFLINE = "The demo has stopped. Start it again with: roadie demo";

const byId = (id) => document.getElementById(id);
const player = byId("player");
let party = null;
let awaitedPreviewId = null;
let noticeTimer = null;

function notify(message) {
  byId("notice").textContent = message;
  clearTimeout(noticeTimer);
  noticeTimer = setTimeout(() => (byId("notice").textContent = ""), NOTICE_MILLISECONDS);
}

async function act(action, argument) {
  try {
    const answer = await fetch(`/${action}`, { method: "POST", body: argument });
    if (!answer.ok) notify((await answer.json()).error);
  } catch {
    notify(OFFLINE);
  }
}

function play(url, caption) {
  awaitedPreviewId = null;
  byId("idle").hidden = true;
  byId("caption").textContent = caption;
  player.hidden = false;
  player.src = url;
  player.scrollIntoView({ behavior: "smooth", block: "nearest" });
  // A browser may refuse to start by itself. The controls still work.
  player.play().catch(() => {});
}

const isPending = (job) => job.status === "waiting" || job.status === "claimed";
const hasFailed = (job) => !isPending(job) && job.status !== "done";

function describe(job) {
  if (job.status === "done") return "Ready";
  if (hasFailed(job)) return job.error ?? "Roadie took too long.";
  if (!job.phase) return "Waiting…";
  const phase = job.phase[0].toUpperCase() + job.phase.slice(1);
  return job.percent === null ? `${phase}…` : `${phase} ${Math.round(job.percent)}%`;
}

function clock(seconds) {
  return `${Math.floor(seconds / 60)}:${String(Math.floor(seconds % 60)).padStart(2, "0")}`;
}

function songRow(template, song) {
  const row = byId(template).content.firstElementChild.cloneNode(true);
  row.querySelector(".title").textContent = song.title;
  // yt-dlp reports real thumbnail addresses even for the stand-in's songs.
  if (song.thumbnailUrl && (party.remoteThumbnails || song.thumbnailUrl.startsWith("http://127.0.0.1:"))) {
    row.querySelector(".thumbnail").src = song.thumbnailUrl;
  }
  return row;
}

function resultRow(song) {
  const row = songRow("result-row", song);
  const details = [song.artist, song.durationSeconds && clock(song.durationSeconds)];
  row.querySelector(".detail").textContent = details.filter(Boolean).join(" · ");
  row.querySelector(".preview").onclick = () => act("preview", song.externalId);
  row.querySelector(".add").onclick = () => act("add", song.externalId);
  return row;
}

function showSuggestions(terms) {
  for (const term of terms) {
    const button = byId("suggestions").appendChild(document.createElement("button"));
    button.textContent = term;
    button.onclick = () => {
      byId("term").value = term;
      byId("search").requestSubmit();
    };
  }
  byId("suggestions").hidden = terms.length === 0;
}

function showSearch(search, before) {
  if (!search || (search.id === before?.id && search.status === before.status)) return;
  const count = search.results.length;
  const found = count === 1 ? "1 song" : `${count || "No"} songs`;
  byId("search-status").textContent = isPending(search) ? "Searching…" : hasFailed(search) ? describe(search) : found;
  byId("results").replaceChildren(...search.results.map(resultRow));
}

function showPreview(preview, before) {
  if (preview && preview.id !== before?.id) awaitedPreviewId = preview.id;
  if (!preview || preview.id !== awaitedPreviewId) return;
  const caption = `Preview: ${preview.song.title}`;
  if (preview.url) play(preview.url, caption);
  else byId("caption").textContent = `${caption} · ${describe(preview)}`;
}

// Rows are updated in place, so that a click or the focus survives a refresh.
function showQueue(queue) {
  for (const row of [...byId("queue").children]) {
    if (!queue.some((job) => job.id === row.id)) row.remove();
  }
  for (const job of queue) {
    const row = byId(job.id) ?? byId("queue").appendChild(songRow("queue-row", job.song));
    row.id = job.id;
    row.classList.toggle("bad", hasFailed(job));
    row.querySelector(".detail").textContent = describe(job);
    row.querySelector(".remove").onclick = () => act("remove", job.id);
    row.querySelector(".play").onclick = () => play(job.url, `Now playing: ${job.song.title}`);
    row.querySelector(".play").disabled = !job.url;
    const bar = row.querySelector("progress");
    bar.hidden = !isPending(job);
    if (job.percent === null) bar.removeAttribute("value");
    else bar.value = job.percent;
  }
  byId("queue-empty").hidden = queue.length > 0;
}

async function refresh() {
  const latest = await fetch("/party").then((answer) => answer.json()).catch(() => null);
  setTimeout(refresh, REFRESH_MILLISECONDS);
  if (!latest) return notify(OFFLINE);
  if (!party) showSuggestions(latest.suggestions);
  // A preview from before the page was loaded must not start playing.
  const before = party ?? { preview: latest.preview };
  party = latest;
  showSearch(party.search, before.search);
  showPreview(party.preview, before.preview);
  showQueue(party.queue);
  byId("rules").textContent = party.violations.map((violation) => `Rule broken, ${violation}.`).join(" ");
}

byId("search").onsubmit = (event) => {
  event.preventDefault();
  act("search", byId("term").value);
};
player.onerror = () => notify("The browser could not play that song.");
refresh();
