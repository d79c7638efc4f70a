const REFRESH_MILLISECONDS = 300;
const NOTICE_MILLISECONDS = 5000;
const SHIFT_MILLISECONDS = 700;
const OFFLINE = "The demo has stopped. Start it again with: roadie demo";

const byId = (id) => document.getElementById(id);
const player = byId("player");
const idleCaption = byId("caption").textContent;
const headers = { "X-Device": (sessionStorage.device ??= crypto.randomUUID()) };
let party = null;
// The job whose song or preview is on this device's screen.
let playing = null;
let awaitedPreviewId = null;
let noticeTimer = null;
let shiftTimer = null;

// Only on a change, so that a selection survives and a screen reader doesn't repeat itself.
function write(element, text) {
  if (element.textContent !== text) element.textContent = text;
}

function notify(message) {
  write(byId("notice"), message);
  clearTimeout(noticeTimer);
  noticeTimer = setTimeout(() => (byId("notice").textContent = ""), NOTICE_MILLISECONDS);
}

async function act(action, argument) {
  try {
    const answer = await fetch(`/${action}`, { method: "POST", headers, body: argument });
    if (!answer.ok) notify((await answer.json()).error);
  } catch {
    notify(OFFLINE);
  }
}

function play(job, label) {
  awaitedPreviewId = null;
  playing = { ...job, label };
  showStage();
  player.src = job.url;
  byId("stage").scrollIntoView({ behavior: "smooth", block: "nearest" });
  // A browser may refuse to start by itself. The controls still work.
  player.play().catch(() => {});
}

function stop() {
  playing = null;
  player.removeAttribute("src");
  player.load();
  showStage();
}

function showStage() {
  player.hidden = !playing;
  byId("idle").hidden = Boolean(playing);
  write(byId("caption"), playing ? `${playing.label}: ${playing.song.title}` : idleCaption);
}

const isPending = (job) => job.status === "waiting" || job.status === "claimed";
const hasFailed = (job) => !isPending(job) && job.status !== "done";

function describe(job) {
  if (job.status === "done") return "Ready";
  if (job.status === "removed") return "Removed from the library";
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
  // yt-dlp reports real thumbnail addresses even for the stand-in's songs.
  if (song.thumbnailUrl && (party.remoteThumbnails || song.thumbnailUrl.startsWith("http://127.0.0.1:"))) {
    row.querySelector(".thumbnail").src = song.thumbnailUrl;
  }
  return row;
}

function resultRow(song) {
  const row = songRow("result-row", song);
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
  if (!search) return;
  if (search.id !== before?.id || search.status !== before.status) {
    const count = search.results.length;
    const found = count === 1 ? "1 song" : `${count || "No"} songs`;
    write(byId("search-status"), isPending(search) ? "Searching…" : hasFailed(search) ? describe(search) : found);
    byId("results").replaceChildren(...search.results.map(resultRow));
    // Not for the results that a reload brings back.
    if (before !== undefined) (byId("results").firstChild ?? byId("search-status")).scrollIntoView({ block: "nearest" });
  }
  search.results.forEach((song, place) => showResult(byId("results").children[place], song));
}

// What a tap did shows in the row that was tapped, since on a phone nothing else may be in view.
function showResult(row, song) {
  const isOfSong = (job) => job?.song.externalId === song.externalId;
  const preview = isOfSong(party.preview) && !party.preview.url ? party.preview : null;
  const details = [song.artist, song.durationSeconds && clock(song.durationSeconds)].filter(Boolean).join(" · ");
  const isQueued = party.queue.some((job) => isOfSong(job) && !hasFailed(job));
  write(row.querySelector(".title"), song.title);
  write(row.querySelector(".detail"), preview ? `Preview: ${describe(preview)}` : details);
  row.classList.toggle("bad", Boolean(preview) && hasFailed(preview));
  write(row.querySelector(".add"), isQueued ? "✓ Queued" : "Queue");
  row.querySelector(".add").ariaDisabled = isQueued;
}

function showPreview(preview, before) {
  if (preview && preview.id !== before?.id) awaitedPreviewId = preview.id;
  if (!preview || preview.id !== awaitedPreviewId || isPending(preview)) return;
  awaitedPreviewId = null;
  if (preview.url) play(preview, "Preview");
  else notify(`No preview of ${preview.song.title}. ${describe(preview)}`);
}

// When a row leaves, another slides under the finger, and must not take a tap that was meant for the first.
function removeRow(row) {
  row.remove();
  byId("queue").classList.add("shifting");
  clearTimeout(shiftTimer);
  shiftTimer = setTimeout(() => byId("queue").classList.remove("shifting"), SHIFT_MILLISECONDS);
}

function followPlaying(queue, before = []) {
  const isPlaying = (job) => job.id === playing?.id;
  if (!before.some(isPlaying)) return;
  const job = queue.find(isPlaying);
  if (!job?.url) return stop();
  playing.song = job.song;
  showStage();
}

// Rows are updated in place, so that a click or the focus survives a refresh.
function showQueue(queue) {
  for (const row of [...byId("queue").children]) {
    if (!queue.some((job) => job.id === row.id)) removeRow(row);
  }
  for (const job of queue) {
    const row = byId(job.id) ?? byId("queue").appendChild(songRow("queue-row", job.song));
    row.id = job.id;
    row.classList.toggle("bad", hasFailed(job));
    write(row.querySelector(".title"), job.song.title);
    write(row.querySelector(".detail"), describe(job));
    row.querySelector(".remove").onclick = () => act("remove", job.id);
    row.querySelector(".play").onclick = () => play(job, "Now playing");
    row.querySelector(".play").disabled = !job.url;
    const bar = row.querySelector("progress");
    bar.hidden = !isPending(job);
    if (job.percent === null) bar.removeAttribute("value");
    else bar.value = job.percent;
  }
  byId("queue-empty").hidden = queue.length > 0;
  write(byId("count"), String(queue.length));
}

async function refresh() {
  const latest = await fetch("/party", { headers }).then((answer) => answer.json()).catch(() => null);
  setTimeout(refresh, REFRESH_MILLISECONDS);
  if (!latest) return notify(OFFLINE);
  if (!party) showSuggestions(latest.suggestions);
  // A preview from before the page was loaded must not start playing.
  const before = party ?? { preview: latest.preview };
  party = latest;
  showSearch(party.search, before.search);
  showPreview(party.preview, before.preview);
  showQueue(party.queue);
  followPlaying(party.queue, before.queue);
  byId("rules").textContent = party.violations.map((violation) => `Rule broken, ${violation}.`).join(" ");
}

byId("search").onsubmit = (event) => {
  event.preventDefault();
  act("search", byId("term").value);
};
player.onended = stop;
player.onerror = () => {
  notify("The browser could not play that song.");
  stop();
};
refresh();
