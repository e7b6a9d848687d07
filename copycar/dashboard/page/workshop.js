// The loop, in three tabs: choose recordings, train on them, and choose the model that drives.

import { drawCurves } from "./draw.js";
import { review, showAudit } from "./review.js";
import { $, ask, attempt, capitalised, complain, counted, make, rebuild, say, sayCommand, write } from "./tools.js";
import { GRADES, gradeOf, verdictOf } from "./verdict.js";

const REFRESH_MS = 1500;
const SHIPPED = "shipped";
const NO_VERDICT = "It carries no verdict. Drive it to see how it does.";
const TABS = [...document.querySelectorAll("[role=tab]")];
const CURVES = { loss: ["model", "training rows"], val_loss: ["human", "held-out rows"] };

let news = null;
let recordings = [];
let models = [];
let refreshedMs = -Infinity;
let refreshing = false;
let lastEvents = "";
let lastAssignment = "";
let shownProblem = null;
// What the user has chosen. The history's entry keeps it through a reload.
const chose = { ticks: {}, start: "tune", tab: TABS[0].id, ...history.state };

function choose(change) {
  history.replaceState(Object.assign(chose, change), "");
  for (const tab of TABS) {
    tab.ariaSelected = tab.id === chose.tab;
    $(tab.getAttribute("aria-controls")).hidden = tab.id !== chose.tab;
  }
}

export function showWorkshop(latest) {
  if (!news && latest.training?.stage === "running") choose({ tab: "tab-train" });
  if (news?.training?.stage !== latest.training?.stage) $("train-panel").scrollTop = 0;
  news = latest;
  const events = JSON.stringify([news.run, news.recording?.running, news.recording?.names, news.rescues?.names, news.training?.stage, news.model]);
  if (!refreshing && (events !== lastEvents || performance.now() - refreshedMs > REFRESH_MS / (recordings.some((one) => one.checking) ? 3 : 1))) {
    lastEvents = events;
    refresh();
  }
  showRecordings();
  showAudit(recordings);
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

// Those that this server recorded start out ticked.
const ticked = (recording) => recording.teaches && (chose.ticks[`/${recording.name}`] ?? recording.ours);
const chosenNames = () => recordings.filter(ticked).map((one) => one.name);

function showRecordings() {
  $("no-recordings").hidden = recordings.length > 0;
  rebuild("recordings", recordings, () =>
    recordings.map((recording) => {
      const { name } = recording;
      const onchange = ({ target }) => choose({ ticks: { ...chose.ticks, [`/${name}`]: target.checked } });
      return make("li", {},
        make("label", { className: "choice" },
          make("input", { type: "checkbox", checked: ticked(recording), disabled: !recording.teaches, onchange }),
          make("span", {}, make("b", {}, name),
            make("small", {}, capitalised(recording.text), recording.checking && " Checking it…"),
            recording.grade && make("small", {}, gradeOf(recording), recording.headline))),
        recording.opens && make("button", { className: "small", onclick: () => review(name) }, "Review"));
    }),
  );
  const count = chosenNames().length;
  say("to-train", recordings.length && (count ? `Train on ${counted(count, "recording")}…` : "Tick the recordings to train on"));
  $("to-train").disabled = !count;
}

// The start that was chosen, or the nearest that is on offer with the model that drives.
function start() {
  const tunable = models.find((one) => one.name === news.model.name)?.tunable ?? true;
  const offered = { tune: tunable && news.model.name !== SHIPPED, nothing: true, shipped: true };
  const kind = offered[chose.start] ? chose.start : "shipped";
  return { tunable, kind, init: { tune: news.model.name, nothing: null, shipped: SHIPPED }[kind] };
}

const assignment = () => ({ recordings: chosenNames(), init: start().init });

async function showAssignment() {
  $("assignment").hidden = news.training?.stage === "running";
  const { tunable, kind } = start();
  $(`start-${kind}`).checked = true;
  $("start-tune").disabled = !tunable;
  $("start-tune").parentElement.hidden = news.model.name === SHIPPED;
  write("start-tune-name", tunable ? `Fine-tune ${news.model.name}.` : `${news.model.name} cannot be fine-tuned.`);
  const names = chosenNames();
  const what = names.length > 1 ? `the ${names.length} ticked recordings` : names[0];
  write("chosen", what ? `${news.training ? "Train again" : "Train"} on ${what}.` : "First tick a recording under Recordings.");
  $("train").disabled = !what;
  const key = JSON.stringify([assignment(), models.length, news.run, news.training?.stage]);
  if (key === lastAssignment) return;
  lastAssignment = key;
  const answer = what && (await ask("command", assignment()).catch(() => null)); // Train will say why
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
  say("training-note", running ? training.note : made?.origin);
  say("training-problem", training.stage === "failed" && capitalised(training.problem));
  say("training-terminal", training.in_terminal && `In a terminal, with the command below: ${training.in_terminal}`);
  sayCommand("training-command", training.command);
  rebuild("verdict", made, () => (made ? verdictOf(made) : []));
  showSwitch(training, made);
  showCurves(training);
}

function showSwitch(training, made) {
  const driving = news.model.name === training.model;
  const poor = ["worse", "bad"].includes(made?.grade) || made?.keep_old;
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

async function drive(name) {
  if (await attempt("control", { model: name })) shownProblem = "";
}

function showModels() {
  const { name: current, loading, previous, problem } = news.model;
  shownProblem ??= problem; // one from before this page was opened is no news
  if (problem !== shownProblem) complain((shownProblem = problem));
  rebuild("models", [models, current, loading, previous], () =>
    models.map((model) => {
      const { name } = model;
      const busy = name === loading || (name === current && !loading);
      const label = name === loading ? "Loading…" : { [previous]: "Go back", [current]: "Driving" }[name] ?? "Drive";
      const ontoggle = ({ target }) => target.children.length > 1 || target.append(make("div", {}, ...(model.text || model.trials.length ? verdictOf(model) : [NO_VERDICT])));
      return make("li", { ariaCurrent: name === current },
        make("details", { open: name === current, ontoggle },
          make("summary", {}, make("b", {}, name), model.grade !== "unjudged" && gradeOf(model), make("small", {}, model.origin))),
        make("button", { className: "small", disabled: busy, onclick: () => drive(name) }, label));
    }),
  );
}

choose({});
for (const tab of TABS) tab.onclick = () => choose({ tab: tab.id });
$("assignment").onchange = ({ target }) => choose({ start: target.value });
$("to-train").onclick = () => {
  choose({ tab: "tab-train" });
  $("assignment").scrollIntoView({ block: "nearest" }); // it may lie below the last model's verdict
};
$("train").onclick = () => attempt("train", assignment());
$("cancel").onclick = () => attempt("cancel");
$("drive-new").onclick = () => drive(news.training.model);
$("drive-old").onclick = () => drive(news.model.previous);
