// Sends forms without leaving the page, so that a refusal loses nothing that was typed or chosen.
"use strict";

const POLL_MS = 400;
const chosenFiles = new WeakMap(); // by form: [path, file] pairs
const address = () => location.pathname + location.search;
let shown = address();
let poller;

const parse = (html) => new DOMParser().parseFromString(html, "text/html");
const element = (tag, properties) => Object.assign(document.createElement(tag), properties);

// Of a job that was being followed, and is done.
const resultIn = (page) => page.querySelector("[data-result] a")?.getAttribute("href");

function show(page, url) {
  if (resultIn(page)) return location.assign(resultIn(page));
  if (url !== location.href) history.pushState(null, "", url);
  shown = address();
  document.title = page.title;
  document.body.replaceWith(page.body);
  scrollTo(0, 0);
  document.querySelector("main").focus({ preventScroll: true });
  watch();
}

// A part marked data-live is fetched again until the page comes back without one.
function watch() {
  clearTimeout(poller);
  const live = document.querySelector("[data-live]");
  if (!live) return;
  poller = setTimeout(async () => {
    const response = await fetch(location.href).catch(() => null);
    const page = response?.ok && parse(await response.text());
    if (!live.isConnected) return;
    if (!page) return watch();
    const fresh = page.querySelector("[data-live]");
    if (resultIn(page)) return location.replace(resultIn(page));
    if (!fresh) return location.reload();
    if (!live.contains(document.activeElement)) live.replaceWith(fresh);
    watch();
  }, POLL_MS);
}

function clearErrors(form) {
  for (const error of form.querySelectorAll(".error")) error.remove();
  for (const input of form.querySelectorAll("[aria-invalid]")) {
    input.removeAttribute("aria-invalid");
    input.removeAttribute("aria-errormessage");
  }
}

// Beside the first of the named fields that the form has, or else at its end.
function addError(form, names, ...content) {
  const field = names.map((name) => form.querySelector(`[data-field="${CSS.escape(name)}"]`)).find(Boolean);
  const id = `error-${document.querySelectorAll(".error").length}`;
  const error = element("div", { className: "error", role: "alert", id });
  error.append(...content);
  (field ?? form).append(error);
  field?.closest("details")?.setAttribute("open", "");
  const input = field?.querySelector("input, select, textarea");
  input?.setAttribute("aria-invalid", "true");
  input?.setAttribute("aria-errormessage", id);
}

function showRefusal(form, request) {
  const main = [404, 409, 413, 422].includes(request.status) ? [form.dataset.main ?? ""] : [];
  const messages = parse(request.responseText).querySelectorAll("[data-about]");
  for (const { dataset, childNodes } of messages) addError(form, [...dataset.about.split(" "), ...main], ...childNodes);
  if (!messages.length) {
    const isProblem = request.getResponseHeader("Content-Type")?.includes("problem+json");
    const silence = "The site did not answer. Check that it is running and that any files are within its limits.";
    addError(form, main, isProblem ? JSON.parse(request.responseText).detail : silence);
  }
  form.querySelector("[aria-invalid]")?.focus();
}

function send(form) {
  const body = new FormData(form);
  const files = chosenFiles.get(form);
  const request = new XMLHttpRequest(); // fetch cannot tell how far an upload is
  const progress = element("progress", { ariaLabel: "Sending" });
  if (files) {
    body.delete("files");
    for (const [path, file] of files) {
      body.append("files", file, path);
      body.append("modified_at", new Date(Math.max(0, file.lastModified)).toISOString());
    }
    form.append(progress);
    request.upload.onprogress = (sent) => (progress.value = sent.loaded / sent.total);
    request.upload.onload = () => progress.removeAttribute("value");
  }
  request.onloadend = () => {
    form.ariaBusy = null;
    progress.remove();
    if (request.status === 200) show(parse(request.responseText), request.responseURL);
    else showRefusal(form, request);
  };
  clearErrors(form);
  form.ariaBusy = "true";
  request.open("POST", form.action);
  request.send(body);
}

function choose(zone, files) {
  chosenFiles.set(zone.closest("form"), files);
  const tops = [...new Set(files.map(([path]) => path.split("/")[0]))];
  const count = files.length === 1 ? "1 file" : `${files.length} files`;
  zone.querySelector("output").textContent = `${count}: ${tops.slice(0, 3).join(", ")}${tops.length > 3 ? ", …" : ""}`;
  zone.classList.add("filled");
}

async function filesUnder(entry) {
  if (entry.isFile) return [[entry.fullPath.slice(1), await new Promise((...done) => entry.file(...done))]];
  const reader = entry.createReader();
  const found = [];
  for (let batch; (batch = await new Promise((...done) => reader.readEntries(...done))).length; ) {
    for (const child of batch) found.push(...(await filesUnder(child)));
  }
  return found;
}

function on(type, selector, handle) {
  document.addEventListener(type, (event) => {
    const target = event.target.closest?.(selector);
    if (target) handle(target, event);
  });
}

on("submit", "form[method=post]", (form, event) => {
  event.preventDefault();
  if (!form.ariaBusy && (!form.dataset.confirm || confirm(form.dataset.confirm))) send(form);
});
on("change", ".drop", (zone, { target }) => {
  choose(zone, [...target.files].map((file) => [file.webkitRelativePath || file.name, file]));
});
// Files that miss the marked zone count too, or the browser would leave the page to show them.
const onDrag = (type, handle) =>
  on(type, "body:has(.drop)", (body, event) => {
    if (!event.dataTransfer.types.includes("Files")) return;
    event.preventDefault();
    const zone = body.querySelector(".drop");
    zone.classList.toggle("over", type === "dragover");
    handle?.(zone, event.dataTransfer);
  });
onDrag("dragover");
onDrag("dragleave");
onDrag("drop", async (zone, { items }) => {
  const entries = [...items].map((item) => item.webkitGetAsEntry()).filter(Boolean);
  choose(zone, (await Promise.all(entries.map(filesUnder))).flat());
  zone.scrollIntoView({ block: "nearest" });
});
on("click", "[data-copy]", async (button) => {
  await navigator.clipboard.writeText(document.getElementById(button.dataset.copy).value);
  button.textContent = "Copied";
});
addEventListener("popstate", () => address() === shown || location.reload());
watch();
