"""Time the coding page in Chromium, from a key to its frame being drawn.

python -m benchmarks.coding_page VIDEO
"""

import re
import shutil
import subprocess
import sys
import tempfile
import time

import numpy as np
from playwright.sync_api import Page, sync_playwright

_STEPS, _JUMPS = 100, 40
_STEP_PAUSE, _JUMP_PAUSE = 0.1, 1.0  # Seconds: ten steps a second is quick for a coder.
_WATCH = """() => {
  addEventListener("keydown", (event) => { window.pressed = event.timeStamp; }, true);
  const note = () => { window.drawn = [face.dataset.frame, performance.now() - window.pressed]; };
  const changed = ([{ oldValue }]) => oldValue !== face.dataset.frame && note();
  new MutationObserver(changed).observe(face, { attributeOldValue: true });
}"""


def _press(page: Page, key: str, frame: int, pause: float) -> float:
    page.keyboard.press(key)
    page.wait_for_function(f"() => window.drawn?.[0] === '{frame}'")
    time.sleep(pause)
    return page.evaluate("() => window.drawn[1]")


def _jump(page: Page, frame: int) -> float:
    page.keyboard.press("g")
    page.locator("#answer").fill(str(frame))
    return _press(page, "Enter", frame, _JUMP_PAUSE)


def measure(page: Page) -> dict[str, list[float]]:
    page.evaluate(_WATCH)
    last = int(re.findall(r"of (\d+)", page.inner_text("#place"))[0])
    targets = np.random.default_rng(0).integers(_STEPS + 1, last - _STEPS, _JUMPS).tolist()
    found, here = {"jump": [_jump(page, frame) for frame in targets]}, targets[-1]
    found["step"] = [_press(page, "ArrowRight", here + n + 1, _STEP_PAUSE) for n in range(_STEPS)]
    _jump(page, here := targets[0])
    found["step back"] = [
        _press(page, "ArrowLeft", here - n - 1, _STEP_PAUSE) for n in range(_STEPS)
    ]
    return found


def main(video: str) -> None:
    with tempfile.TemporaryDirectory() as folder, sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        page.set_default_timeout(120_000)
        line = [sys.executable, "-m", "affectjax", "code", video, "--no-browser"]
        began = time.monotonic()
        server = subprocess.Popen([*line, "--out", f"{folder}/labels.csv"], stdout=subprocess.PIPE)
        try:
            assert server.stdout
            page.goto(server.stdout.readline().decode().strip())
            page.wait_for_selector("#face[data-frame='1']")
            print(f"first frame: {time.monotonic() - began:.1f} s after the command")
            for name, times in measure(page).items():
                middle, most, worst = np.percentile(times, [50, 95, 100])
                print(f"{name}: median {middle:.0f} ms, 95% {most:.0f} ms, worst {worst:.0f} ms")
        finally:
            server.terminate()


if __name__ == "__main__":
    main(*sys.argv[1:])
