// From the state to the page. Text is only ever set as text.

import { chosenFace, codeAt, lastFrame, obstacle, state } from "./state.js";
import { drawTimelines } from "./timeline.js";

export const $ = (selector) => document.querySelector(selector);

export function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

/** Only on a change: an open list would close, and a click in progress be lost. */
function fill(selector, children) {
  const target = $(selector);
  const same = (child, place) => child.isEqualNode(target.children[place]);
  if (children.length !== target.children.length || !children.every(same)) {
    target.replaceChildren(...children);
  }
}

function caption(face) {
  if (state.rest) return `At rest: frame ${state.rest.frame}. Press R to go back.`;
  const unsure = face && state.view.faces.length > 1 && !state.subject;
  return obstacle() || (unsure ? "Is this the face to code? If not, click the other." : "");
}

function box(face, chosen) {
  const button = element("button", {
    value: face.id ?? "",
    ariaPressed: `${chosen}`,
    tabIndex: -1,
  });
  const [left, top, width, height] = face.box.map((share) => `${100 * share}%`);
  Object.assign(button.style, { left, top, width, height });
  button.append(face.id ?? "");
  return button;
}

function renderPictures() {
  const view = state.rest ?? state.view;
  const face = view && chosenFace(view);
  const pen = $("#face").getContext("2d");
  pen.reset();
  pen.imageSmoothingQuality = "high";
  if (face) pen.drawImage(face.image, 0, 0, pen.canvas.width, pen.canvas.height);
  $("#face").dataset.frame = view?.frame ?? "";
  $("#caption").textContent = caption(face);
  const { width = 0, height = 0 } = view?.image ?? {};
  const whole = Object.assign($("#whole"), { width, height });
  if (view) whole.getContext("2d").drawImage(view.image, 0, 0);
  fill("#boxes", view?.faces.map((one) => box(one, one === face)) ?? []);
}

function renderUnits() {
  const rows = state.overview.aus.map(({ au, name }) => {
    const code = element("span", { className: "code" }, codeAt(au, state.view?.frame));
    code.dataset.code = code.textContent;
    const parts = [element("b", {}, au), element("span", { className: "name" }, name), code];
    return element("li", { id: au, ariaCurrent: `${au === state.au}` }, ...parts);
  });
  fill("#aus", rows);
  const lookFor = state.overview.aus.find(({ au }) => au === state.au)?.look_for ?? "";
  const guess = state.guesses?.[state.view?.frame] ?? "none here";
  $("#look-for").textContent = state.guesses ? `${lookFor}\nThe model's guess: ${guess}.` : lookFor;
}

function videoOption({ name, tracks }) {
  const total = (key) => tracks.reduce((sum, track) => sum + track[key], 0);
  const toCode = total("toCode") ? `, ${total("toCode")} to code` : "";
  return element("option", {}, `${name} (${total("coded")} coded${toCode})`);
}

function renderHeader() {
  const { overview, timeline, view, subject, face } = state;
  fill("#videos", overview.videos.map(videoOption));
  fill(
    "#subjects",
    overview.subjects.map((value) => element("option", { value })),
  );
  $("#videos").selectedIndex = state.video;
  $("#subject").textContent = `Face ${face}: ${subject ?? "not yet named"}`;
  const time = view?.time == null ? "" : `, ${view.time.toFixed(2)} s`;
  $("#place").textContent = view ? `Frame ${view.frame} of ${lastFrame()}${time}` : "";
  const tracking = timeline?.done ? "" : `Tracked to frame ${timeline?.surveyed ?? 0}. `;
  $("#status").textContent = tracking + state.status;
  const refusals = state.refusals.map(({ text }) => text);
  const dismiss = refusals.length ? "Escape hides this." : "";
  const alerts = [...refusals, dismiss, state.alert, timeline?.warning];
  $("#alert").textContent = alerts.filter(Boolean).join("\n");
  $("#alert").hidden = !$("#alert").textContent;
  $("#lost").hidden = !overview.lost;
  $("#lost span").textContent =
    `Another program saved ${overview.table} without ${overview.lost} of the codes given here.`;
}

export function render() {
  renderHeader();
  renderPictures();
  renderUnits();
  drawTimelines();
}

/** Null if the coder presses Escape. */
export function ask(question, { value = "", list = "" } = {}) {
  const { promise, resolve } = Promise.withResolvers();
  const [dialog, answer] = [$("#question"), $("#answer")];
  $("#question span").textContent = question;
  answer.value = value;
  answer.setAttribute("list", list);
  dialog.querySelector("form").onsubmit = () => resolve(answer.value.trim());
  dialog.oncancel = () => resolve(null);
  dialog.showModal();
  answer.select();
  return promise;
}
