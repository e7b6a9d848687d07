// The user's hands: keyboard, pointer and gamepad, as one steering value or null.

const KEYS = { ArrowLeft: -1, KeyA: -1, ArrowRight: 1, KeyD: 1 };
const TURN_PER_S = 1.2; // a key turns the wheel gradually, as a hand would
const RETURN_PER_S = 1.8;
const LINGER_S = 0.7; // taps make one correction, not many short ones
const DEAD_ZONE = 0.12;
const SIDEWAYS_PX = 10;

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
        // These keys steer whatever has the focus, so that they never change a control instead.
        if (event.ctrlKey || event.metaKey || event.altKey || document.querySelector("dialog[open]")) return;
        if (down) this.#held.add(event.code);
        event.preventDefault();
      });
    }
    addEventListener("blur", () => this.#letGo());
    for (const surface of surfaces) this.#followPointers(surface);
  }

  // A mouse steers at once. A finger may be about to scroll, so it must first move sideways.
  #followPointers(surface) {
    let landed = null;
    const follow = (event) => {
      if (!landed) return;
      const [across, down] = [event.clientX - landed.clientX, event.clientY - landed.clientY].map(Math.abs);
      const meant = event.pointerType === "mouse" || (across > SIDEWAYS_PX && across > 2 * down);
      if (this.#pointer === null && !meant) return;
      const box = surface.getBoundingClientRect();
      this.#pointer = clamp((2 * (event.clientX - box.left)) / box.width - 1, 1);
    };
    surface.addEventListener("pointerdown", (event) => {
      if (event.button !== 0) return;
      surface.setPointerCapture(event.pointerId);
      landed = event;
      follow(event);
    });
    surface.addEventListener("pointermove", follow);
    for (const type of ["pointerup", "pointercancel", "lostpointercapture"]) {
      surface.addEventListener(type, () => {
        landed = null;
        this.#letGo();
      });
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
