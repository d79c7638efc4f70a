// What the owner has typed or ticked stays in this tab until the server has taken it, or the owner signs out.

const SENT = "sent";
const DRAFTS = "drafts";
const SIGNED_OUT = "signed-out-at";
// Other drafts end with their page, so that an abandoned correction never looks like a stored name.
const LASTING = ["list", "selection"];

const nameOf = (form) => form.dataset.drafts ?? form.getAttribute("id") ?? "";
const all = () => JSON.parse(sessionStorage.getItem(DRAFTS)) ?? {};

export const draftOf = (name) => all()[name] ?? {};

export function keepDraft(name, fields) {
  try {
    sessionStorage.setItem(DRAFTS, JSON.stringify({ ...all(), [name]: fields }));
  } catch {
    // Megabytes of text don't fit.
  }
}

function restore() {
  const forms = [...document.forms].map(nameOf);
  for (const name of Object.keys(all())) {
    if (!LASTING.includes(name) && !forms.includes(name)) keepDraft(name, undefined);
  }
  for (const field of document.querySelectorAll("[data-draft]")) {
    field.value = draftOf(nameOf(field.form))[field.name] ?? field.value;
  }
}

// Only the fields that were sent, so that removing one song leaves the others ticked.
function forgetSent({ name, fields }) {
  keepDraft(name, Object.fromEntries(Object.entries(draftOf(name)).filter(([field]) => !fields.includes(field))));
}

// Tabs share localStorage, so one that was asleep or on another site also learns of a sign-out.
function forgetIfSignedOut() {
  const latest = localStorage.getItem(SIGNED_OUT);
  if (!latest || latest === sessionStorage.getItem(SIGNED_OUT)) return;
  sessionStorage.setItem(SIGNED_OUT, latest);
  if (!sessionStorage.getItem(DRAFTS)) return;
  // Or the browser would fill the fields in again on the way back.
  document.querySelectorAll("[data-draft]").forEach((field) => field.form.reset());
  document.querySelector("#selection")?.reset();
  sessionStorage.removeItem(DRAFTS);
}

forgetIfSignedOut();
addEventListener("storage", forgetIfSignedOut);
addEventListener("pageshow", forgetIfSignedOut);

// The server redirects once it has taken a form, or else to the login.
const sent = sessionStorage.getItem(SENT);
sessionStorage.removeItem(SENT);
if (!document.querySelector("[type=password]")) {
  if (sent && performance.getEntriesByType("navigation")[0].redirectCount) forgetSent(JSON.parse(sent));
  restore();
}

document.addEventListener("input", ({ target }) => {
  if (!target.matches("[data-draft]")) return;
  keepDraft(nameOf(target.form), { ...draftOf(nameOf(target.form)), [target.name]: target.value });
});

addEventListener("submit", ({ target: form, defaultPrevented }) => {
  if (defaultPrevented) return;
  sessionStorage.setItem(SENT, JSON.stringify({ name: nameOf(form), fields: [...new FormData(form).keys()] }));
  if (form.getAttribute("action") === "logout") localStorage.setItem(SIGNED_OUT, Date.now());
  forgetIfSignedOut();
});
