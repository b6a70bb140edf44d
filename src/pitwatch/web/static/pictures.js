// One request brings every camera's picture, so a page needs two connections however many it shows.
import { request, url } from "./api.js";
import { el } from "./dom.js";
import { duration, t } from "./text.js";

const STALE_AFTER = 4; // seconds
const COLOURS = {
  clear: "#7fd1a0",
  disarmed: "#9aa5b1",
  info: "#6cb6ff",
  warning: "#f2b63c",
  critical: "#ff6259",
  draft: "#6cb6ff",
};

let isFetching = false;

export async function fetchPictures(screens) {
  if (isFetching || document.hidden || !screens.length) return;
  isFetching = true;
  try {
    const query = { camera: screens.map((screen) => screen.camera), large: screens.length === 1 };
    const asked = performance.now();
    const parts = await (await request(url("pictures", query), { seconds: 10 })).formData();
    const shown = screens.map(async (screen, index) => {
      if (!parts.has(`picture${index}`)) return;
      const about = JSON.parse(parts.get(`about${index}`));
      screen.show(await createImageBitmap(parts.get(`picture${index}`)), about, asked);
    });
    await Promise.all(shown);
  } catch {
    // Each screen goes stale by itself.
  } finally {
    isFetching = false;
  }
}

/** A camera's picture with its zones and boxes, which says so when it is not live. */
export class Screen {
  zones = [];
  #picture = null;
  #found = [];
  #takenAt = null;

  constructor(camera) {
    this.camera = camera;
    this.canvas = el("canvas");
    this.notice = el("div.notice");
    this.element = el("div.screen", {}, this.canvas, this.notice);
    this.tick();
  }

  show(picture, { age, found }, asked) {
    this.#picture?.close();
    [this.#picture, this.#found] = [picture, found];
    this.#takenAt = age === null ? null : asked - age * 1000;
    this.element.style.setProperty("--shape", picture.width / picture.height);
    this.paint();
    this.tick();
  }

  tick() {
    const age = this.#takenAt === null ? null : (performance.now() - this.#takenAt) / 1000;
    const isStale = age === null || age > STALE_AFTER;
    this.element.classList.toggle("stale", isStale);
    const text = !this.#picture ? t("NO PICTURE") : t("NOT LIVE");
    this.notice.textContent = isStale ? text + (age ? ` · ${duration(age)}` : "") : "";
  }

  paint() {
    const { canvas } = this;
    const [width, height] = [canvas.clientWidth, canvas.clientHeight];
    if (!width) return;
    canvas.width = width * devicePixelRatio;
    canvas.height = height * devicePixelRatio;
    const pen = canvas.getContext("2d");
    pen.scale(devicePixelRatio, devicePixelRatio);
    pen.font = `600 ${Math.min(16, 9 + width / 130)}px Inter, system-ui, sans-serif`;
    pen.lineJoin = "round";
    if (this.#picture) pen.drawImage(this.#picture, 0, 0, width, height);
    const scaled = (points) => points.map(([x, y]) => [x * width, y * height]);
    for (const zone of this.zones) paintZone(pen, zone, scaled(zone.points), width);
    for (const { name, score, box } of this.#found) {
      const [[left, top], [right, bottom]] = scaled([box.slice(0, 2), box.slice(2)]);
      Object.assign(pen, { strokeStyle: "#fff", lineWidth: 2 }).setLineDash([]);
      pen.strokeRect(left, top, right - left, bottom - top);
      paintLabel(pen, `${name} ${Math.round(score * 100)}%`, left, top - 20, "#fff", width);
    }
  }
}

function paintZone(pen, { name, state, stops, counts }, points, width) {
  if (!points.length) return;
  const isLit = !["clear", "disarmed"].includes(state);
  const colour = COLOURS[state];
  pen.beginPath();
  points.forEach((point) => pen.lineTo(...point));
  if (points.length > 2) pen.closePath();
  Object.assign(pen, { strokeStyle: colour, fillStyle: `${colour}30`, lineWidth: isLit ? 3 : 1.5 });
  pen.setLineDash(stops.length || isLit ? [] : [7, 5]);
  if (isLit) pen.fill();
  pen.stroke();
  const tally = counts && t("{in} in, {out} out", { in: counts[0], out: counts[1] });
  const label = [name, state === "disarmed" && t("disarmed"), tally].filter(Boolean).join(" · ");
  const [x, y] = points.reduce((a, b) => (b[0] + 2 * b[1] < a[0] + 2 * a[1] ? b : a));
  if (label) paintLabel(pen, label, x + 3, y + 3, colour, width);
}

function paintLabel(pen, text, x, y, colour, width) {
  const length = pen.measureText(text).width + 10;
  const [left, top] = [Math.max(0, Math.min(x, width - length)), Math.max(0, y)];
  pen.fillStyle = "#0d1117cc";
  pen.fillRect(left, top, length, 19);
  Object.assign(pen, { fillStyle: colour, textBaseline: "middle" });
  pen.fillText(text, left + 5, top + 10);
}
