// Scrub through a recording, and leave stretches of it out.

import { drawFrame, drawTimeline } from "./draw.js";
import { $, attempt, complain, counted, make, pause, rebuild, signed, write } from "./tools.js";
import { gradeOf } from "./verdict.js";

const PLAYING_MS = 60;

let name = "";
let recording = null;
let crashes = [];
let markedFrom = null; // the row at which the stretch being chosen starts
let playing = false;
let fetching = false;

const row = () => Number($("scrub").value);
const within = (stretches, at) => stretches.some(([first, end]) => first <= at && at < end);
const marked = () => (markedFrom === null ? null : [Math.min(markedFrom, row()), Math.max(markedFrom, row()) + 1]);

export async function review(chosen) {
  const overview = await attempt("recording", { name: chosen });
  if (!overview) return;
  [name, recording, crashes, markedFrom] = [chosen, overview, [], null];
  write("review-name", name);
  $("scrub").max = recording.rows - 1;
  $("scrub").value = (recording.human[0] ?? recording.coach[0] ?? [0])[0];
  rebuild("crashes", [], () => []);
  $("review").showModal();
  showSkips();
  await moved();
}

// The list brings it, once the server has checked the recording. Until then, the last marks stay.
export function showAudit(recordings) {
  const audit = $("review").open && recordings.find((one) => one.name === name);
  if (!audit) return;
  rebuild("review-verdict", audit, () => (audit.grade ? [gradeOf(audit), audit.verdict] : [audit.checking ? "Checking it…" : audit.text]));
  const found = audit.checking ? crashes : (audit.crashes ?? []);
  if (found === crashes) return;
  crashes = found;
  showMarks();
  rebuild("crashes", crashes, () => crashes.map((crash) => make("button", { className: "small", onclick: () => goTo(crash.row) }, `Row ${crash.row}: ${crash.kind}`)));
}

function goTo(at) {
  $("scrub").value = at;
  moved();
}

function showMarks() {
  drawTimeline($("timeline"), recording, crashes, row(), marked());
  const [first, end] = marked() ?? [];
  write("mark", marked() ? `Leave out rows ${first} to ${end - 1}` : "Leave out from here…");
  $("mark").classList.toggle("primary", Boolean(marked()));
  $("unmark").hidden = !marked();
}

function showSkips() {
  const deleted = `Deleted in Donkeycar, and so left out: ${counted(recording.deleted, "row")}.`;
  $("skips").replaceChildren(
    ...(recording.deleted ? [make("li", {}, deleted)] : []),
    ...recording.restorable.map(([first, end]) =>
      make("li", {},
        make("span", {}, `Rows ${first} to ${end - 1} are left out (${counted(end - first, "row")}).`),
        make("button", { className: "small", onclick: () => skip(first, end, false) }, "Put back"))),
  );
}

// One frame is fetched at a time, and then the row that the slider has reached meanwhile.
async function moved() {
  showMarks();
  if (fetching) return;
  fetching = true;
  for (let shown = ""; shown !== `${name}/${row()}`; ) {
    shown = `${name}/${row()}`;
    await showRow(row());
  }
  fetching = false;
}

async function showRow(at) {
  const frame = await attempt("frame", { name, row: at });
  if (!frame) return (playing = false);
  const by = ["human", "coach"].find((driver) => within(recording[driver], at)) ?? "model";
  await drawFrame($("review-camera"), { image: frame.image ?? "", bonnet_row: frame.bonnet_row, [by]: frame.wheels });
  const who = { human: `by ${recording.teacher}`, coach: "in or near a rescue", model: "by the model" }[by];
  const out = within(recording.skipped, at) ? " Left out." : "";
  const speed = frame.speed_mph === null ? "" : `, at ${frame.speed_mph.toFixed(1)} mph`;
  write("review-row", `Row ${at}: steering ${signed(frame.steering)} ${who}${speed}.${out} ${frame.problem ?? ""}`);
}

async function skip(first, end, wanted) {
  const overview = await attempt("skip", { name, first, end, skip: wanted });
  if (!overview) return;
  [recording, markedFrom] = [overview, null];
  showSkips();
  await moved();
}

async function play() {
  playing = true;
  write("play", "Pause");
  if (row() >= recording.rows - 1) $("scrub").value = 0;
  while (playing && $("review").open && row() < recording.rows - 1) {
    $("scrub").value = row() + 1;
    await Promise.all([moved(), pause(PLAYING_MS)]);
  }
  playing = false;
  write("play", "Play");
}

function markFrom(at) {
  markedFrom = at;
  showMarks();
  $("scrub").focus();
}

$("scrub").oninput = moved;
$("play").onclick = () => (playing ? (playing = false) : play());
$("mark").onclick = () => (marked() ? skip(...marked(), true) : markFrom(row()));
$("unmark").onclick = () => markFrom(null);
$("review").onclose = () => complain("");
$("review-close").onclick = () => $("review").close();
addEventListener("resize", () => $("review").open && showMarks());
