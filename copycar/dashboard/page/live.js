// The car as it is now: the picture, the instruments and the controls.

import { WINDOW_S, drawFrame, drawTrace } from "./draw.js";
import { $, capitalised, counted, make, rebuild, say, signed, write } from "./tools.js";

const FLASH_MS = 2500;
const BADGES = { human: "YOU", coach: "COACH", other: "ANOTHER PAGE", stopped: "STOPPED", fault: "FAULT", manual: "MANUAL" };

let samples = [];
let departures = null; // how many had been shown
let flashUntilMs = 0;

export const presentSteering = () => samples.at(-1)?.steering ?? 0;

export function forgetSamples() {
  samples = [];
  departures = null;
}

export async function showNews(news) {
  for (const [time, steering, predicted, throttle, speed, latency, human, coach] of news.samples ?? []) {
    samples.push({ time, steering, predicted, throttle, speed, latency, by: human ? "human" : coach ? "coach" : "model" });
  }
  samples = samples.filter(({ time }) => news.now - WINDOW_S < time);
  const sending = !["waiting", "manual"].includes(news.state);
  showState(news.state, news.sentence, news.state === "driving" ? news.model.name : BADGES[news.state]);
  say("fault", news.state === "fault" && `${capitalised(news.fault ?? "")}.`);
  showControls(news);
  showRecording(news.recording);
  showCoach(news);
  showLap(news);
  showReadings(sending ? samples.at(-1) : undefined, news.timing);
  showTraces(news);
  if (!news.frame) return;
  $("key-road").hidden = !news.frame.road;
  await drawFrame($("camera"), news.frame);
}

// Nothing that was true a moment ago may stay on show as if it still were.
export function showLost(state, sentence) {
  showState(state, sentence);
  showReadings(undefined, [0]);
  showControls(null);
  showRecording(null);
  for (const id of ["fault", "flash", "lap", "share", "warning", "coach-panel", "rescues"]) $(id).hidden = true;
}

function showState(state, sentence, badge = "NO FRAMES") {
  document.body.dataset.state = state;
  write("sentence", sentence);
  write("driver", badge);
}

function showControls(news) {
  write("stop", news?.stopped ? "Go" : "Stop");
  $("stop").classList.toggle("primary", Boolean(news?.stopped));
  write("target-value", news ? `${+news.target_mph.toFixed(1)} mph` : "–");
}

function showRecording(recording) {
  const running = Boolean(recording?.running);
  write("record", running ? "Stop recording" : "Record");
  $("record").classList.toggle("on", running);
  $("rec").hidden = !running;
  say("recording-problem", recording?.problem);
  if (!recording?.frames) {
    say("recording", running && "Recording. No frame has been saved yet.");
    return;
  }
  const { frames, by_human: byHuman, by_coach: byCoach, dropped, names } = recording;
  const lost = dropped ? ` ${counted(dropped, "frame")} came too fast for the disk.` : "";
  const coached = byCoach ? ` and ${byCoach.toLocaleString("en")} around rescues` : "";
  const counts = `${counted(frames, "frame")}, ${byHuman.toLocaleString("en")} of them yours${coached}`;
  say("recording", `${running ? "Recording" : "Saved"} ${counts}, in ${names.join(" and ")}.${lost}`);
}

// Its share stays on show after it is switched off, so that a coached lap never passes for another.
function showCoach({ coaching, tally, advice, rescues, recording }) {
  $("coach").checked = coaching;
  $("coach-panel").hidden = !coaching;
  $("warning").hidden = !advice?.warning;
  const share = tally && (tally.share && tally.share < 0.001 ? "<0.1%" : `${(100 * tally.share).toFixed(1)}%`);
  say("share", tally && (coaching || tally.rescues) && `Coach steered ${share}`);
  const saved = rescues?.running && rescues.frames && `${counted(rescues.frames, "frame")} around rescues are saved.`;
  say("rescues", coaching && !recording?.running && (rescues?.problem || saved));
  $("rescues").className = rescues?.problem ? "problem" : "hint";
  if (!coaching) return;
  const counts = { rescues: tally.rescues, warnings: tally.warnings, "near misses": tally.near_misses, departures: tally.departures, steered: share };
  rebuild("tally", counts, () => Object.entries(counts).map(([name, value]) => make("div", {}, make("dt", {}, name), make("dd", {}, `${value}`))));
  showOffset(advice);
}

function showOffset(advice) {
  const { offset_m: offset = null, half_width_m: halfWidth, car_m: car } = advice ?? {};
  $("lane-car").hidden = offset === null;
  if (offset === null) return write("offset", advice ? "The coach cannot make out the road." : "");
  write("offset", `${Math.abs(offset).toFixed(car < 1 ? 2 : 1)} m ${offset < 0 ? "left" : "right"} of the centre`);
  $("lane-car").style.left = `${50 + 50 * Math.max(-0.9, Math.min(0.9, offset / halfWidth))}%`;
  $("lane-car").style.width = `${(50 * car) / Math.max(halfWidth, car)}%`;
}

function showLap({ lap, keep_driving: keepDriving }) {
  $("lap").hidden = !lap;
  if (!lap) return;
  const count = lap.departures;
  if (departures !== null && count > departures) {
    write("flash", `Left the road at ${lap.last_m.toLocaleString("en")} m`);
    flashUntilMs = performance.now() + FLASH_MS;
  }
  departures = count;
  $("flash").hidden = performance.now() > flashUntilMs;
  write("lap-text", lap.text);
  $("lap").classList.toggle("strayed", lap.strayed);
  $("lap-share").value = lap.share;
  $("keep-driving").hidden = keepDriving;
}

function showReadings(last, [rate, latency, budget, over]) {
  const speed = last?.speed == null ? "" : `${last.speed.toFixed(1)} mph`;
  write("steering-now", last ? signed(last.steering) : "–");
  write("throttle-now", last ? signed(last.throttle) : "–");
  write("speed-now", speed || "–");
  say("speedometer", speed);
  write("latency-now", rate ? `${latency.toFixed(1)} ms` : "–");
  write("budget", rate ? `${rate.toFixed(0)} fps, ${over} over ${budget} ms` : "");
  $("wheel-mark").style.left = `${50 + 47 * (last?.steering ?? 0)}%`;
  $("wheel-model").style.left = `${50 + 47 * (last?.predicted ?? 0)}%`;
  $("wheel").ariaValueNow = last?.steering.toFixed(2) ?? 0;
}

function showTraces({ now, target_mph: target, timing: [, , budget] }) {
  const reach = Math.max(0.3, ...samples.map((sample) => Math.abs(sample.steering)));
  drawTrace($("steering"), samples, now, "steering", [-reach, reach], 0);
  drawTrace($("throttle"), samples, now, "throttle", [-0.5, 1], 0);
  drawTrace($("speed"), samples, now, "speed", [0, 1.1 * Math.max(1, target, ...samples.map((sample) => sample.speed))], target);
  drawTrace($("latency"), samples, now, "latency", [0, 1.2 * budget], budget);
}
