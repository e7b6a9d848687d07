// The user's hands: keyboard, pointer and gamepad, as one steering value or null.

const KEYS = { ArrowLeft: -1, KeyA: -1, ArrowRight: 1, KeyD: 1 };
const TURN_PER_S = 1.2; // a key turns the wheel gradually, as a hand would
const RETURN_PER_S = 1.8;
const LINGER_S = 0.7; // taps make one correction, not many short ones
const DEAD_ZONE = 0.12;

const clamp = (value, limit) => Math.max(-limit, Math.min(limit, value));

export class Hands {
  #held = new Set();
  #shift = false;
  #pointer = null;
  #steering = null;
  #idleS = 0;
  #lastS = 0;

  constructor(surfaces) {
    for (const [type, down] of [["keydown", true], ["keyup", false]]) {
      addEventListener(type, (event) => {
        this.#shift = event.shiftKey;
        if (!(event.code in KEYS)) return;
        if (!down) this.#held.delete(event.code);
        // Arrows belong to a focused slider or list, and shortcuts to the browser.
        if (event.ctrlKey || event.metaKey || event.altKey || event.target.matches?.("input, select")) return;
        if (down) this.#held.add(event.code);
        event.preventDefault();
      });
    }
    addEventListener("blur", () => this.#letGo());
    for (const surface of surfaces) {
      const follow = (event) => {
        const box = surface.getBoundingClientRect();
        this.#pointer = clamp((2 * (event.clientX - box.left)) / box.width - 1, 1);
      };
      surface.addEventListener("pointerdown", (event) => {
        if (event.button !== 0) return;
        surface.setPointerCapture(event.pointerId);
        follow(event);
      });
      surface.addEventListener("pointermove", (event) => this.#pointer !== null && follow(event));
      surface.addEventListener("lostpointercapture", () => this.#letGo());
    }
  }

  // Keys start from the wheel's present position, so that taking over does not jerk it.
  read(present) {
    const nowS = performance.now() / 1000;
    const dtS = Math.min(nowS - this.#lastS, 0.1);
    this.#lastS = nowS;
    const direct = this.#pointer ?? this.#stick();
    const direction = Math.sign([...this.#held].reduce((sum, code) => sum + KEYS[code], 0));
    this.#idleS = direct !== null || this.#held.size || this.#shift ? 0 : this.#idleS + dtS;
    if (direct !== null) {
      this.#steering = direct;
    } else if (direction) {
      this.#steering = clamp((this.#steering ?? present) + direction * TURN_PER_S * dtS, 1);
    } else if (this.#steering !== null) {
      this.#steering -= clamp(this.#steering, RETURN_PER_S * dtS);
      if (this.#idleS > LINGER_S) this.#steering = null;
    }
    return this.#steering;
  }

  #stick() {
    for (const pad of navigator.getGamepads?.() ?? []) {
      const x = pad?.axes[0] ?? 0;
      if (Math.abs(x) > DEAD_ZONE) return clamp((x - Math.sign(x) * DEAD_ZONE) / (1 - DEAD_ZONE), 1);
      if (pad?.buttons[0]?.pressed) return 0;
    }
    return null;
  }

  #letGo() {
    this.#held.clear();
    this.#shift = false;
    this.#pointer = this.#steering = null;
  }
}
