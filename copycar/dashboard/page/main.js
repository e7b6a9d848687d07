// Ask the server for news, with the user's steering, and pass the answer to each part of the page.

import { Hands } from "./input.js";
import { forgetSamples, presentSteering, showLost, showNews } from "./live.js";
import { $, Unreachable, ask, attempt, complain, make, pause, rebuild, say, words, write } from "./tools.js";
import { showWorkshop } from "./workshop.js";

const WATCHING_MS = 66;
const STEERING_MS = 30;
const RETRY_MS = 250;
const SILENCE_MS = 1500; // a suspended server accepts a request, and never answers it
const SETTLE_MS = 700; // presses of Stop that come closer than this are all one press
const ECHO_MS = 400; // by when the server's news holds a change of ours
const SETTINGS = {
  "target speed": (news) => `${+news.target_mph.toFixed(1)} mph`,
  coach: (news) => (news.coaching ? "on" : "off"),
  model: (news) => news.model.name,
};

const page = Math.random().toString(36).slice(2); // tells this page from others that are open
const hands = new Hands([$("camera"), $("wheel")]);
let news = null; // the last that came
let stopPressedMs = -Infinity;
let sliding = ""; // the kind of pointer that holds the slider
let slidMs = -Infinity;

const change = (body) => attempt("control", body);

// A new server follows its own command line, so what differs is named. Only Stop is put on again.
async function afterRestart(before, after) {
  forgetSamples();
  complain("");
  const stopped = after.stopped || before.stopped || (!before.target_mph && after.target_mph > 0);
  if (stopped && !after.stopped) await ask("control", { stopped });
  const changes = Object.entries(SETTINGS).map(([name, of]) => of(after) !== of(before) && `The ${name} is now ${of(after)}, not ${of(before)}.`);
  say("notice", [
    "The server was restarted.",
    stopped && "Stop is on.",
    before.recording?.running && "The recording that was running has ended.",
    before.training?.stage === "running" && "The training that was running is no longer followed.",
    ...changes,
  ].filter(Boolean).join(" "));
  return { ...after, now: 0, stopped };
}

function showFarewell(farewell) {
  $("farewell").hidden = !farewell;
  document.body.classList.toggle("ended", Boolean(farewell));
  if (!farewell) return;
  $("farewell").dataset.good = farewell.good;
  write("farewell-title", farewell.title);
  rebuild("farewell-lines", farewell, () => farewell.lines.map((line) => make("p", {}, line.replace(/(\d) /g, "$1\u00a0"))));
  rebuild("to-try", farewell, () => [
    farewell.to_try.length && make("h3", {}, "What to try next"),
    ...farewell.to_try.flatMap(([why, command]) => [make("p", {}, why), make("code", { className: "command" }, ...words(command))]),
  ]);
}

async function tick() {
  const steering = hands.read(presentSteering());
  const before = news;
  const latest = await ask("tick", { page, steering, since: news?.now ?? 0 }, SILENCE_MS);
  if (before && before.run !== latest.run) {
    news = await afterRestart(before, latest);
    return 0;
  }
  if (before?.stopped && !latest.stopped) say("notice", ""); // Go, perhaps from another page
  news = latest;
  showFarewell(news.farewell);
  $("side").disabled = Boolean(news.farewell);
  if (news.farewell) {
    showLost("ended", "The server has finished.");
  } else {
    if (!sliding && performance.now() - slidMs > ECHO_MS) $("target").value = news.target_mph;
    showWorkshop(news);
    await showNews(news);
  }
  return steering === null ? WATCHING_MS : STEERING_MS;
}

$("stop").onclick = () => {
  const again = Math.abs(Date.now() - stopPressedMs) < SETTLE_MS;
  if (again || !news.stopped) stopPressedMs = Date.now();
  if (!again || !news.stopped) change({ stopped: !news.stopped });
};
$("record").onclick = (event) => event.detail < 2 && change({ recording: !news.recording?.running });
$("coach").onclick = (event) => {
  event.preventDefault(); // it shows what the server says
  if (event.detail < 2) change({ coaching: !news.coaching });
};
$("keep-driving").onclick = () => change({ keep_driving: true });
function slide() {
  slidMs = performance.now();
  change({ target_mph: Number($("target").value) });
}
// A finger may be about to scroll, which cancels its pointer, so it counts only once it lifts.
$("target").oninput = () => sliding === "touch" || slide();
$("target").onpointerdown = (event) => (sliding = event.pointerType);
addEventListener("pointercancel", () => (sliding = ""));
addEventListener("pointerup", () => {
  if (sliding === "touch") slide();
  sliding = "";
});
$("controls").addEventListener("click", () => say("notice", ""));
// After the mouse has been at a slider or its label, no key may change it.
addEventListener("click", (event) => event.detail && setTimeout(() => {
  if (document.activeElement.matches("main input")) document.activeElement.blur();
}));

for (;;) {
  const began = performance.now();
  let waitMs = RETRY_MS;
  try {
    waitMs = (await tick()) - (performance.now() - began);
  } catch (error) {
    $("side").disabled = true;
    if (!(error instanceof Unreachable && news?.farewell)) {
      showFarewell(null);
      showLost("lost", error.message);
    }
  }
  await pause(waitMs);
}
