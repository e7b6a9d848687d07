// The camera and the traces.

const style = getComputedStyle(document.documentElement);
const colour = (name) => style.getPropertyValue(`--${name}`).trim();
export const WINDOW_S = 10;
const BONNET_ROW = 135;

export async function drawCamera(canvas, { image, path, human_path: humanPath }) {
  const picture = new Image();
  picture.src = `data:image/jpeg;base64,${image}`;
  await picture.decode();
  const pen = canvas.getContext("2d");
  pen.save();
  pen.scale(canvas.width / picture.width, canvas.height / picture.height);
  pen.drawImage(picture, 0, 0);
  pen.beginPath();
  pen.rect(0, 0, picture.width, BONNET_ROW);
  pen.clip();
  drawLane(pen, path, colour("model"), humanPath ? 0.08 : 0.28);
  if (humanPath) drawLane(pen, humanPath, colour("human"), 0.28);
  pen.restore();
}

function drawLane(pen, [left, right], paint, opacity) {
  const trace = (points) => {
    pen.beginPath();
    for (const [x, y] of points) pen.lineTo(x, y);
  };
  pen.fillStyle = pen.strokeStyle = paint;
  pen.lineWidth = 0.8;
  pen.globalAlpha = opacity;
  trace([...left, ...[...right].reverse()]);
  pen.fill();
  pen.globalAlpha = 1;
  for (const side of [left, right]) {
    trace(side);
    pen.stroke();
  }
}

// `guide` is the dashed line: zero, the target speed or the latency budget.
export function drawTrace(canvas, samples, nowS, key, [low, high], guide) {
  const width = (canvas.width = canvas.clientWidth * devicePixelRatio);
  const height = (canvas.height = canvas.clientHeight * devicePixelRatio);
  const pen = canvas.getContext("2d");
  const x = (sample) => width * (1 + (sample.time - nowS) / WINDOW_S);
  const y = (value) => 2 + (height - 4) * (1 - (Math.min(value, high) - low) / (high - low));
  pen.strokeStyle = colour("dim");
  pen.setLineDash([3, 5]);
  pen.strokeRect(-2, y(guide), width + 4, height + 4);
  pen.setLineDash([]);
  pen.lineWidth = 1.6 * devicePixelRatio;
  for (const human of [false, true]) {
    pen.beginPath();
    samples.forEach((sample, at) => {
      const last = samples[at - 1];
      if (!last || sample.human !== human || sample[key] === null || sample.time - last.time > 1) return;
      pen.moveTo(x(last), y(last[key] ?? sample[key]));
      pen.lineTo(x(sample), y(sample[key]));
    });
    pen.strokeStyle = colour(human ? "human" : "model");
    pen.stroke();
  }
}
