// The chosen AU near this frame, and the whole video below it.

import { codeAt, keyframes, lastFrame, state, TO_CODE } from "./state.js";

const MARGIN = 22;
const colour = (name) => getComputedStyle(document.body).getPropertyValue(`--${name}`);

/** The first and last frame drawn. The window moves by half pages, so that steps leave it still. */
export function nearRange() {
  const half = state.span / 2;
  const centred = Math.round(state.wanted / half - 1) * half + 1;
  const first = Math.max(Math.min(centred, lastFrame() - state.span), 1);
  return [first, Math.max(Math.min(first + state.span, lastFrame()), first + 1)];
}

export const wholeRange = () => [1, Math.max(lastFrame(), 2)];

export function frameUnder(event, [first, last]) {
  const share = (event.offsetX - MARGIN) / (event.target.clientWidth - 2 * MARGIN);
  return Math.round(first + share * (last - first));
}

/** Clears a canvas, and shades the loop and the frames that lack the face. */
function begin(canvas, [first, last]) {
  const { clientWidth: width, clientHeight: height } = canvas;
  canvas.width = width * devicePixelRatio;
  canvas.height = height * devicePixelRatio;
  const pen = canvas.getContext("2d");
  pen.scale(devicePixelRatio, devicePixelRatio);
  const x = (frame) => MARGIN + ((frame - first) / (last - first)) * (width - 2 * MARGIN);
  const shade = (from, to, fill) => {
    pen.fillStyle = fill;
    pen.fillRect(x(from), 0, Math.max(x(to) - x(from), 1.5), height);
  };
  for (const [from, to] of state.timeline?.absences ?? []) shade(from - 0.5, to + 0.5, "#000a");
  if (state.loop) shade(...state.loop, "#58a6ff26");
  return { pen, x, shade, width, height };
}

function stroke(pen, points, style, width) {
  Object.assign(pen, { strokeStyle: style, lineWidth: width });
  pen.beginPath();
  for (const point of points) pen.lineTo(...point);
  pen.stroke();
}

function drawNear(canvas) {
  const [first, last] = nearRange();
  const { pen, x, shade, width, height } = begin(canvas, [first, last]);
  const y = (value) => height - 24 - (value / 5) * (height - 48);
  const point = (frame) => [x(frame), y(Number(codeAt(state.au, frame)))];
  const write = (text, left, top, fill) => {
    Object.assign(pen, { fillStyle: fill, textAlign: "center", textBaseline: "middle" });
    pen.fillText(text, left, top);
  };
  pen.font = "12px system-ui, sans-serif";
  for (let level = 0; level <= 5; level++) {
    stroke(
      pen,
      [MARGIN, width - MARGIN].map((left) => [left, y(level)]),
      "#fff1",
      1,
    );
    write(level, 8, y(level), colour("faint"));
  }
  for (const frame of [first, last]) write(frame, x(frame), 9, colour("faint"));
  shade(state.wanted, state.wanted, colour("ink"));

  pen.fillStyle = colour("guess");
  for (let frame = first; state.guesses && frame <= last; frame++) {
    if (frame in state.guesses) pen.fillRect(x(frame) - 1, y(state.guesses[frame]) - 1, 3, 3);
  }
  for (const ends of state.timeline?.lines[state.au] ?? []) {
    stroke(pen, ends.map(point), colour("code"), 2);
  }
  pen.font = "bold 15px system-ui, sans-serif";
  for (const frame of keyframes(state.au).filter((frame) => first <= frame && frame <= last)) {
    const code = codeAt(state.au, frame);
    if (code === TO_CODE) write(code, x(frame), height - 10, colour("todo"));
    else if (code === "x") write(code, x(frame), height - 10, colour("wrong"));
    else write("●", ...point(frame), colour("code"));
  }
}

function drawWhole(canvas) {
  const { shade } = begin(canvas, wholeRange());
  shade(...nearRange(), "#fff2");
  for (const frame of keyframes(state.au)) {
    shade(frame, frame, colour(codeAt(state.au, frame) === TO_CODE ? "todo" : "code"));
  }
  shade(state.wanted, state.wanted, colour("ink"));
}

export function drawTimelines() {
  drawNear(document.querySelector("#timeline"));
  drawWhole(document.querySelector("#overview"));
}
