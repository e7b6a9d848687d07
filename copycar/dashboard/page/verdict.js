// What `fit` said of a model: the same words and table after training and in the list of models.

import { capitalised, counted, make } from "./tools.js";

export const GRADES = { good: "GOOD", fair: "FAIR", bad: "BAD", worse: "WORSE", unjudged: "NOT JUDGED" };

export const gradeOf = ({ grade }) => make("span", { className: `grade ${grade}` }, GRADES[grade]);

export function verdictOf({ text, trials }) {
  const compared = trials.some((trial) => trial.before);
  const heads = compared ? ["Old model", "New model"] : ["This model"];
  const rows = trials.map((trial) =>
    make("tr", {},
      make("th", { scope: "row" },
        capitalised(trial.name),
        make("small", {}, `${trial.km.toFixed(2)} km${trial.trained_on ? ", trained on" : ""}`)),
      compared && scoreCell(trial.before),
      scoreCell(trial.after, trial.before)));
  return [
    text && make("p", { className: "words" }, text),
    rows.length && make("table", {}, make("tr", {}, make("td"), ...heads.map((head) => make("th", { scope: "col" }, head))), ...rows),
  ];
}

function scoreCell(score, before) {
  if (!score) return make("td", {}, "–");
  const [interventions, offset] = score;
  const change = before ? Math.sign(interventions - before[0]) : 0;
  return make("td", { className: { "-1": "better", 0: "", 1: "worse" }[change] },
    counted(interventions, "intervention"),
    make("small", {}, `mean offset ${offset.toFixed(2)} m`));
}
