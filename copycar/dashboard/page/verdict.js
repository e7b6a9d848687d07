// What `fit` said of a model: the same words and table after training and in the list of models.

import { ask, capitalised, counted, make } from "./tools.js";

export const GRADES = { good: "GOOD", fair: "FAIR", bad: "BAD", worse: "WORSE", unjudged: "NOT JUDGED" };

export const gradeOf = ({ grade }) => make("span", { className: `grade ${grade}` }, GRADES[grade]);

export function verdictOf({ name, text, trials, next }) {
  const compared = trials.some((trial) => trial.before);
  const heads = compared ? ["Old model", "New model"] : ["This model"];
  const rows = trials.map((trial) =>
    make("tr", {},
      make("th", { scope: "row" },
        capitalised(trial.name),
        make("small", {}, `${trial.km.toFixed(2)} km${trial.trained_on ? ", trained on" : ""}`)),
      compared && scoreCell(trial.before),
      scoreCell(trial.after, trial.change)));
  return [
    text && make("p", { className: "words" }, text),
    next && make("p", { className: "words next" }, next),
    next && picturesOf(name),
    (compared || !next) && rows.length && make("table", {}, make("tr", {}, make("td"), ...heads.map((head) => make("th", { scope: "col" }, head))), ...rows),
  ];
}

function scoreCell(score, change = "") {
  if (!score) return make("td", {}, "–");
  const [interventions, offset] = score;
  return make("td", { className: change }, counted(interventions, "intervention"), make("small", {}, `mean offset ${offset.toFixed(2)}\u00a0m`));
}

function picturesOf(name) {
  const figure = ({ place, jpeg }) =>
    make("figure", {}, make("img", { src: `data:image/jpeg;base64,${jpeg}`, alt: "The road at that place" }), make("figcaption", {}, capitalised(place)));
  const places = make("div", { className: "places" });
  ask("pictures", { name }).then(({ pictures }) => places.append(...pictures.map(figure)), () => {});
  return places;
}
