// Everything that is drawn on a canvas.

const style = getComputedStyle(document.documentElement);
const colour = (name) => style.getPropertyValue(`--${name}`).trim();
export const WINDOW_S = 10;
const DRIVERS = ["model", "coach", "human"]; // each outranks those before it

// `frame` has the image, the wheels' tracks for each driver who has a say, and perhaps the road.
export async function drawFrame(canvas, frame) {
  const picture = new Image();
  picture.src = `data:image/jpeg;base64,${frame.image}`;
  const pen = canvas.getContext("2d");
  try {
    await picture.decode();
  } catch {
    return pen.clearRect(0, 0, canvas.width, canvas.height);
  }
  const height = Math.round((canvas.width * picture.height) / picture.width);
  if (canvas.height !== height) canvas.height = height;
  canvas.parentElement.style.setProperty("--aspect", picture.width / picture.height);
  pen.save();
  pen.scale(canvas.width / picture.width, canvas.height / picture.height);
  pen.drawImage(picture, 0, 0);
  pen.beginPath();
  pen.rect(0, 0, picture.width, frame.bonnet_row);
  pen.clip();
  pen.translate(0.5, 0.5); // to the middle of a pixel
  pen.lineJoin = pen.lineCap = "round";
  const unit = picture.width / 320; // so that lines look the same from any camera
  const drivers = DRIVERS.filter((name) => frame[name]);
  for (const name of drivers) drawWheels(pen, frame[name], colour(name), name === drivers.at(-1) ? 0.25 : 0.06, unit);
  if (frame.road) drawRoad(pen, frame.road, unit);
  pen.restore();
}

function trace(pen, points) {
  pen.beginPath();
  for (const [x, y] of points) pen.lineTo(x, y);
}

function stroke(pen, points, paint, width, dashes = []) {
  trace(pen, points);
  pen.strokeStyle = paint;
  pen.lineWidth = width;
  pen.setLineDash(dashes);
  pen.stroke();
}

function drawWheels(pen, [left, right], paint, opacity, unit) {
  trace(pen, [...left, ...[...right].reverse()]);
  pen.fillStyle = paint;
  pen.globalAlpha = opacity;
  pen.fill();
  pen.globalAlpha = 1;
  for (const side of [left, right]) stroke(pen, side, paint, 0.7 * unit);
}

// With a dark rim, which shows on snow and on sand too.
function drawRoad(pen, [left, line, right], unit) {
  for (const [points, dashes] of [[left, []], [right, []], [line, [2 * unit, 4 * unit]]]) {
    stroke(pen, points, "#0007", 2 * unit, dashes);
    stroke(pen, points, colour("road"), unit, dashes);
  }
}

// A cleared canvas, as sharp as the screen, to draw on in the page's own pixels.
function cleared(canvas) {
  const [width, height] = [canvas.clientWidth, canvas.clientHeight];
  const size = { width: Math.round(width * devicePixelRatio), height: Math.round(height * devicePixelRatio) };
  if (canvas.width !== size.width || canvas.height !== size.height) Object.assign(canvas, size);
  const pen = canvas.getContext("2d");
  pen.setTransform(devicePixelRatio, 0, 0, devicePixelRatio, 0, 0);
  pen.clearRect(0, 0, width, height);
  pen.lineJoin = "round";
  return { pen, width, height };
}

// `guide` is the dashed line: zero, the target speed or the latency budget.
export function drawTrace(canvas, samples, nowS, key, [low, high], guide) {
  const { pen, width, height } = cleared(canvas);
  const x = (sample) => width * (1 + (sample.time - nowS) / WINDOW_S);
  const y = (value) => 2 + (height - 4) * (1 - (Math.max(low, Math.min(value, high)) - low) / (high - low));
  stroke(pen, [[0, y(guide)], [width, y(guide)]], colour("dim"), 0.6, [3, 5]);
  pen.setLineDash([]);
  pen.lineWidth = 1.6;
  for (const driver of DRIVERS) {
    pen.beginPath();
    samples.forEach((sample, at) => {
      const last = samples[at - 1];
      if (!last || sample.by !== driver || sample[key] === null || sample.time - last.time > 1) return;
      pen.moveTo(x(last), y(last[key] ?? sample[key]));
      pen.lineTo(x(sample), y(sample[key]));
    });
    pen.strokeStyle = colour(driver);
    pen.stroke();
  }
}

// A recording's steering, over bands that say who drove. `marked` is a stretch being chosen.
export function drawTimeline(canvas, recording, crashes, row, marked) {
  const { pen, width, height } = cleared(canvas);
  const x = (at) => (width * at) / recording.rows;
  const bands = (stretches, paint, opacity) => {
    pen.fillStyle = paint;
    pen.globalAlpha = opacity;
    for (const [first, end] of stretches) pen.fillRect(x(first), 0, Math.max(x(end - first), 1), height);
    pen.globalAlpha = 1;
  };
  bands(recording.human, colour("human"), 0.3);
  bands(recording.coach, colour("coach"), 0.4);
  const reach = Math.max(0.2, ...recording.steering.map(Math.abs));
  const points = recording.steering.map((value, at) => [x(at * recording.step + 0.5), (height / 2) * (1 - (0.9 * value) / reach)]);
  stroke(pen, [[0, height / 2], [width, height / 2]], colour("dim"), 0.6, [3, 5]);
  stroke(pen, points, colour("text"), 1.2);
  bands(recording.skipped, colour("back"), 0.7);
  bands(recording.skipped, colour("bad"), 0.25);
  bands(marked ? [marked] : [], colour("bad"), 0.35);
  pen.fillStyle = colour("crash");
  for (const crash of crashes) {
    pen.fillRect(x(crash.first), 0, x(crash.end - crash.first), 4);
    trace(pen, [[x(crash.row) - 7, 0], [x(crash.row) + 7, 0], [x(crash.row), 16]]);
    pen.fill();
  }
  stroke(pen, [[x(row + 0.5), 0], [x(row + 0.5), height]], colour("model"), 3);
}

// `curves` is a list of [a colour's name, a value for each epoch so far].
export function drawCurves(canvas, curves, epochs) {
  const { pen, width, height } = cleared(canvas);
  const high = Math.max(...curves.flatMap(([, values]) => values), 1e-9);
  const [left, foot] = [52, height - 18];
  const x = (at) => left + ((width - left - 6) * at) / Math.max(epochs - 1, 1);
  const y = (value) => 8 + (foot - 8) * (1 - Math.max(value, 0) / high);
  stroke(pen, [[left, 4], [left, foot], [width, foot]], colour("edge"), 1);
  pen.font = "11px system-ui";
  pen.fillStyle = colour("dim");
  pen.textAlign = "left";
  pen.fillText("epoch 1", left, height - 3);
  pen.textAlign = "right";
  pen.fillText(epochs, width, height - 3);
  pen.fillText(high.toPrecision(2), left - 6, 12);
  pen.fillText("0", left - 6, foot);
  for (const [name, values] of curves) {
    const points = values.map((value, at) => [x(at), y(value)]);
    stroke(pen, points, colour(name), 2);
    pen.fillStyle = colour(name);
    for (const [across, down] of points) pen.fillRect(across - 2, down - 2, 4, 4);
  }
}
