// The loop, in three tabs: choose recordings, train on them, and choose the model that drives.

import { drawCurves } from "./draw.js";
import { review } from "./review.js";
import { $, ask, attempt, capitalised, counted, make, rebuild, say, sayCommand, write } from "./tools.js";
import { GRADES, gradeOf, verdictOf } from "./verdict.js";

const REFRESH_MS = 1500;
const TABS = [...document.querySelectorAll("[role=tab]")];
const CURVES = { loss: ["model", "training rows"], val_loss: ["human", "held-out rows"] };

let news = null;
let recordings = [];
let models = [];
let refreshedMs = -Infinity;
let refreshing = false;
let lastEvents = "";
let lastAssignment = "";
const chosen = new Set();
const offered = new Set(); // recordings of this server's, which start out chosen

export function showWorkshop(latest) {
  if (news?.training?.stage === "running" && latest.training?.stage === "done") {
    for (const name of latest.training.recordings) chosen.delete(name); // the next round is for new ones
  }
  news = latest;
  const events = JSON.stringify([news.run, news.recording?.running, news.recording?.names, news.rescues?.names, news.training?.stage, news.model]);
  if (!refreshing && (events !== lastEvents || performance.now() - refreshedMs > REFRESH_MS)) {
    lastEvents = events;
    refresh();
  }
  for (const name of [news.recording, news.rescues].flatMap((one) => one?.names ?? [])) {
    if (!offered.has(name)) chosen.add(name);
    offered.add(name);
  }
  showRecordings();
  showAssignment();
  showTraining(news.training);
  showModels();
}

async function refresh() {
  refreshing = true;
  await Promise.allSettled([
    ask("models").then((answer) => (models = answer.models)),
    ask("recordings").then((answer) => (recordings = answer.recordings)),
  ]);
  [refreshing, refreshedMs] = [false, performance.now()];
}

function openTab(chosenTab) {
  for (const tab of TABS) {
    tab.ariaSelected = tab === chosenTab;
    $(tab.getAttribute("aria-controls")).hidden = tab !== chosenTab;
  }
}

const teaches = (recording) => recording.growing || recording.human + recording.coach > 0;
const chosenNames = () => recordings.filter((one) => chosen.has(one.name) && teaches(one)).map((one) => one.name);

function inWords(recording) {
  if (recording.problem) return capitalised(recording.problem);
  if (recording.growing) return "Still being recorded.";
  const { rows, teacher, human, coach, skipped } = recording;
  const parts = [[human, `by ${teacher}`], [coach, "around rescues"], [skipped, "left out"]].filter(([count]) => count);
  const counts = parts.map(([count, what]) => `${count.toLocaleString("en")} ${what}`).join(", ");
  const nothing = teaches(recording) ? "" : " There is nothing to learn from, as a model cannot teach itself.";
  return `${counted(rows, "row")}: ${counts || "all by a model"}.${nothing}`;
}

function showRecordings() {
  $("no-recordings").hidden = recordings.length > 0;
  rebuild("recordings", [recordings, [...offered]], () =>
    recordings.map((recording) => {
      const { name } = recording;
      const onchange = ({ target }) => (target.checked ? chosen.add(name) : chosen.delete(name));
      const usable = Boolean(teaches(recording));
      return make("li", {},
        make("label", { className: "choice" },
          make("input", { type: "checkbox", checked: usable && chosen.has(name), disabled: !usable, onchange }),
          make("span", {}, make("b", {}, name), make("small", {}, inWords(recording)))),
        !recording.problem && make("button", { className: "small", onclick: () => review(name) }, "Review"));
    }),
  );
  const count = chosenNames().length;
  say("to-train", recordings.length && (count ? `Train on ${counted(count, "recording")}…` : "Tick the recordings to train on"));
  $("to-train").disabled = !count;
}

function assignment() {
  const init = $("start-tune").checked ? news.model.name : null;
  return { recordings: chosenNames(), init, from_nothing: $("start-nothing").checked };
}

async function showAssignment() {
  $("assignment").hidden = news.training?.stage === "running";
  $("start-tune").disabled = models.some((one) => one.name === news.model.name && !one.is_file);
  if ($("start-tune").disabled && $("start-tune").checked) $("start-new").checked = true;
  write("start-tune-name", `Fine-tune ${news.model.name}.`);
  const names = chosenNames();
  write("chosen", names.length ? `${news.training ? "Train again" : "Train"} on ${names.join(", ")}.` : "First tick a recording under Recordings.");
  $("train").disabled = !names.length;
  const key = JSON.stringify([assignment(), models.length, news.run, news.training?.stage]);
  if (key === lastAssignment) return;
  lastAssignment = key;
  const answer = names.length ? await attempt("train-problem", "command", assignment()) : null;
  if (key === lastAssignment) sayCommand("command", answer?.command);
}

function showTraining(training) {
  $("training").hidden = !training;
  const running = training?.stage === "running";
  $("tab-train").classList.toggle("busy", running);
  if (!training) return;
  const made = training.stage === "done" && models.find((one) => one.name === training.model);
  const titles = { running: training.doing, done: training.model, failed: "Training failed", cancelled: "Training was cancelled" };
  write("training-title", titles[training.stage]);
  say("training-grade", made && GRADES[made.grade]);
  $("training-grade").className = `grade ${made?.grade}`;
  $("cancel").hidden = $("training-share").hidden = !running;
  if (training.share === null) $("training-share").removeAttribute("value");
  else $("training-share").value = training.share;
  say("training-note", running && training.note);
  say("training-problem", training.stage === "failed" && capitalised(training.problem));
  sayCommand("training-command", training.command);
  rebuild("verdict", made, () => (made ? verdictOf(made) : []));
  showSwitch(training, made);
  showCurves(training);
}

function showSwitch(training, made) {
  const driving = news.model.name === training.model;
  const poor = ["worse", "bad"].includes(made?.grade);
  say("drive-new", made && (driving ? "Driving it now" : `Drive it${poor ? " anyway" : ""}`));
  $("drive-new").disabled = driving;
  $("drive-new").classList.toggle("primary", !poor && !driving);
  say("drive-old", made && driving && news.model.previous && `Go back to ${news.model.previous}`);
}

function showCurves({ history, epochs }) {
  const names = Object.keys(CURVES).filter((name) => history[name]?.length);
  $("curves").hidden = !names.length;
  if (!$("curves-canvas").clientWidth) return;
  drawCurves($("curves-canvas"), names.map((name) => [CURVES[name][0], history[name]]), epochs);
  rebuild("curves-key", names, () => ["The error on ", ...names.map((name) => make("i", { className: CURVES[name][0] }, CURVES[name][1]))]);
}

const drive = (name) => attempt("problem", "control", { model: name });

function showModels() {
  const { name: current, loading, previous, problem } = news.model;
  say("model-problem", problem);
  rebuild("models", [models, current, loading, previous], () =>
    models.map((model) => {
      const { name } = model;
      const busy = name === loading || (name === current && !loading);
      const label = name === loading ? "Loading…" : { [previous]: "Go back", [current]: "Driving" }[name] ?? "Drive";
      const more = [...verdictOf(model), model.facts && make("p", { className: "hint" }, model.facts)];
      return make("li", { ariaCurrent: name === current },
        make("details", { open: name === current },
          make("summary", {}, make("b", {}, name), model.grade !== "unjudged" && gradeOf(model)),
          ...(more.some(Boolean) ? more : [make("p", { className: "hint" }, "Nothing is known of how it was made, or how it drives.")])),
        make("button", { className: "small", disabled: busy, onclick: () => drive(name) }, label));
    }),
  );
}

for (const tab of TABS) tab.onclick = () => openTab(tab);
openTab(TABS[0]);
$("to-train").onclick = () => {
  openTab($("tab-train"));
  $("train").scrollIntoView({ block: "nearest" }); // it may lie below the last model's verdict
};
$("train").onclick = () => attempt("train-problem", "train", assignment());
$("cancel").onclick = () => attempt("problem", "cancel");
$("drive-new").onclick = () => drive(news.training.model);
$("drive-old").onclick = () => drive(news.model.previous);
