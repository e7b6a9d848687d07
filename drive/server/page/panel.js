// Ask the server for news, with the user's steering, and show the answer.

import { WINDOW_S, drawCamera, drawTrace } from "./draw.js";
import { Hands } from "./hands.js";

const WATCHING_MS = 66;
const STEERING_MS = 30;
const DRIVERS = { driving: "MODEL", human: "YOU", stopped: "STOPPED", fault: "FAULT" };

const $ = (id) => document.getElementById(id);
const token = new URLSearchParams(location.hash.slice(1)).get("token") ?? "";
const hands = new Hands([$("camera"), $("wheel")]);
let samples = [];
let news = {};
let steered = false;

async function ask(what, body = {}) {
  const reply = await fetch(`api/${what}`, {
    method: "POST",
    headers: { "Content-Type": "application/json", "X-Token": token },
    body: JSON.stringify(body),
  });
  const answer = await reply.json();
  if (!reply.ok) throw new Error(answer.error);
  return answer;
}

const counted = (count, thing) => `${count.toLocaleString("en")} ${thing}${count === 1 ? "" : "s"}`;
const inWords = (error) => (error instanceof TypeError ? "The server has stopped." : error.message);

async function change(body) {
  try {
    await ask("control", body);
    $("problem").hidden = true;
  } catch (error) {
    $("problem").textContent = inWords(error);
    $("problem").hidden = false;
  }
}

function showState(state, sentence) {
  $("state").className = $("view").className = state;
  if ($("sentence").textContent !== sentence) $("sentence").textContent = sentence;
  $("driver").textContent = DRIVERS[state] ?? "NO FRAMES";
}

function showControls() {
  $("stop").textContent = news.stopped ? "Go" : "Stop";
  $("stop").classList.toggle("on", news.stopped);
  $("record").textContent = news.recording ? "Stop recording" : "Record";
  $("record").classList.toggle("on", Boolean(news.recording));
  $("rec").hidden = !news.recording;
  const [folder, frames, corrections] = news.recording ?? [];
  $("recording").textContent = folder
    ? `${frames} frames, ${corrections} of them corrections, in ${folder}`
    : "Not recording.";
  if (document.activeElement !== $("target")) $("target").value = news.target_mph;
  $("target-value").textContent = `${news.target_mph} mph`;
}

function showInstruments() {
  const [rate, latency, budget, over] = news.timing;
  const last = samples.at(-1);
  const signed = (value) => (value < 0 ? "" : "+") + value.toFixed(2);
  $("steering-now").textContent = last ? signed(last.steering) : "–";
  $("throttle-now").textContent = last ? signed(last.throttle) : "–";
  $("speed-now").textContent = last?.speed == null ? "–" : `${last.speed.toFixed(1)} mph`;
  $("latency-now").textContent = rate ? `${latency.toFixed(1)} ms` : "–";
  $("budget").textContent = `${rate.toFixed(0)} frames/s, ${over} over the ${budget} ms budget`;
  $("wheel-mark").style.left = `${50 + 48 * (last?.steering ?? 0)}%`;
  $("wheel-model").style.left = `${50 + 48 * (last?.predicted ?? 0)}%`;
  $("wheel").ariaValueNow = last?.steering.toFixed(2) ?? 0;
  const reach = Math.max(0.3, ...samples.map((sample) => Math.abs(sample.steering)));
  drawTrace($("steering"), samples, news.now, "steering", [-reach, reach], 0);
  drawTrace($("throttle"), samples, news.now, "throttle", [-0.5, 1], 0);
  drawTrace($("speed"), samples, news.now, "speed", [0, 33], news.target_mph);
  drawTrace($("latency"), samples, news.now, "latency", [0, 1.2 * budget], budget);
}

async function showModels() {
  const { names, card } = await ask("models");
  const listed = [...$("model").options].map((option) => option.value);
  if (listed.join("/") !== names.join("/")) {
    $("model").replaceChildren(...names.map((name) => new Option(name, name)));
  }
  $("model").value = news.model;
  const score = card.scores["new section"]?.after ?? card.scores;
  const rows = card.data.reduce((sum, source) => sum + source.rows, 0);
  const facts = {
    Recipe: card.recipe,
    Made: card.created.slice(0, 10),
    From: card.parent,
    Data: rows && `${counted(rows, "row")} in ${counted(card.data.length, "recording")}`,
    Score: score.km && `${counted(score.interventions, "intervention")} in ${score.km.toFixed(2)} km of replay`,
    Offset: score.km && `${score.offset_m.toFixed(2)} m on average`,
  };
  const cell = (tag, textContent) => Object.assign(document.createElement(tag), { textContent });
  $("card").replaceChildren(
    ...Object.entries(facts).flatMap(([name, value]) => (value ? [cell("dt", name), cell("dd", value)] : [])),
  );
}

async function tick() {
  const steering = hands.read(samples.at(-1)?.steering ?? 0);
  const modelBefore = news.model;
  // Only the page that held the wheel may hand it back: another may be open just to watch.
  news = await ask("tick", { steering, since: news.now ?? 0, release: steered && steering === null });
  steered = steering !== null;
  for (const [time, steering, predicted, throttle, speed, latency, human] of news.samples ?? []) {
    samples.push({ time, steering, predicted, throttle, speed, latency, human });
  }
  samples = samples.filter(({ time }) => news.now - WINDOW_S < time && time <= news.now);
  showState(news.state, news.sentence);
  showControls();
  showInstruments();
  if (news.image) await drawCamera($("camera"), news);
  if (news.model !== modelBefore) await showModels();
}

$("stop").onclick = () => change({ stopped: !news.stopped });
$("record").onclick = () => change({ recording: !news.recording });
$("target").oninput = () => change({ target_mph: Number($("target").value) });
$("target").onpointerup = () => $("target").blur(); // gives the arrow keys back to steering
$("model").onfocus = showModels;
$("model").onchange = async () => {
  await change({ model: $("model").value });
  $("model").blur();
  await showModels();
};

for (;;) {
  const began = performance.now();
  let waitMs = 1000;
  try {
    await tick();
    waitMs = (steered ? STEERING_MS : WATCHING_MS) - (performance.now() - began);
  } catch (error) {
    news = {};
    showState("lost", inWords(error));
  }
  await new Promise((resolve) => setTimeout(resolve, waitMs));
}
