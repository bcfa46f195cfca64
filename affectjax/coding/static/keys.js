// Every key, with the line that explains it.

import { rename, setCode, undo } from "./editing.js";
import * as move from "./moving.js";
import { state } from "./state.js";

const SPEEDS = [0.25, 0.5, 1, 0.125];

const stride = (event) => (event.shiftKey ? 10 : 1);
const each = (keys, act) =>
  Object.fromEntries([...keys].map((key, place) => [key, () => act(place)]));

function changeSpeed() {
  state.speed = SPEEDS[(SPEEDS.indexOf(state.speed) + 1) % SPEEDS.length];
  state.status = `Playing at ${state.speed} times the true speed.`;
}

function toggleGuesses() {
  state.guesses = state.guesses ? null : {};
  return move.refreshTimeline();
}

function zoom(factor) {
  state.span = Math.min(Math.max(state.span * factor, 50), 12800);
}

export const KEYS = [
  [
    "0–5, A–E",
    "Give the intensity",
    {
      ...each("012345", (place) => setCode(`${place}`)),
      ...each("abcde", (place) => setCode(`${place + 1}`)),
    },
  ],
  [
    "X, Delete",
    "Cannot be seen; clear",
    {
      x: () => setCode("x"),
      delete: () => setCode(""),
      backspace: () => setCode(""),
    },
  ],
  ["Z", "Undo", { z: undo }],
  ["↑ ↓", "Choose the AU", { arrowup: () => move.nextAU(-1), arrowdown: () => move.nextAU(1) }],
  [
    "← →",
    "Step; with Shift, by 10",
    {
      arrowleft: (event) => move.step(-stride(event)),
      arrowright: (event) => move.step(stride(event)),
    },
  ],
  [
    "N, P",
    "Next, previous suggestion",
    {
      n: () => move.nextSuggestion(1),
      p: () => move.nextSuggestion(-1),
    },
  ],
  [", .", "Previous, next keyframe", each(",.", (place) => move.nextKeyframe(place ? 1 : -1))],
  [
    "G, Home, End",
    "Go to a frame",
    {
      g: move.askForFrame,
      home: () => move.goTo(1),
      end: () => move.step(Infinity),
    },
  ],
  [
    "Space, S",
    "Play; change the speed",
    {
      " ": (event) => Object.assign(state, { playing: !event.wasPlaying }),
      s: changeSpeed,
    },
  ],
  ["L, I, O", "Loop; set its start, its end", { l: move.toggleLoop, ...each("io", move.markLoop) }],
  [
    "R, Shift+R",
    "Flip to rest; choose it",
    {
      r: (event) => (event.shiftKey ? move.markRest() : move.flipToRest()),
    },
  ],
  ["F, W", "Next face; rename the subject", { f: move.nextFace, w: rename }],
  ["[ ]", "Previous, next video", each("[]", (place) => move.nextVideo(place ? 1 : -1))],
  ["+ −", "Zoom the timeline", { ...each("+=", () => zoom(0.5)), "-": () => zoom(2) }],
  ["M", "The model's guesses", { m: toggleGuesses }],
];

export const ACTIONS = new Map(KEYS.flatMap(([, , actions]) => Object.entries(actions)));
ACTIONS.set("escape", () => Object.assign(state, { refusals: [] }));
