// What the owner has typed or ticked stays in this tab until the server has taken it.

const SENT = "sent";
const DRAFTS = "drafts";
// Other drafts end with their page, so that an abandoned correction never looks like a stored name.
const LASTING = ["list"];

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

// The server redirects once it has taken a form, or else to the login.
const sent = sessionStorage.getItem(SENT);
sessionStorage.removeItem(SENT);
if (!document.querySelector("[type=password]")) {
  if (sent && performance.getEntriesByType("navigation")[0].redirectCount) keepDraft(sent, undefined);
  restore();
}

document.addEventListener("input", ({ target }) => {
  if (!target.matches("[data-draft]")) return;
  keepDraft(nameOf(target.form), { ...draftOf(nameOf(target.form)), [target.name]: target.value });
});

addEventListener("submit", (event) => {
  if (!event.defaultPrevented) sessionStorage.setItem(SENT, nameOf(event.target));
});
