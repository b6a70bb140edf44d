import { send } from "./api.js";
import { toast } from "./dialogs.js";
import { badge, button, el, fill, reconcile } from "./dom.js";
import { Screen } from "./pictures.js";
import { isOffered, loggedIn } from "./session.js";
import { t, word } from "./text.js";

/** The state that a camera's badge shows, and its words. */
export function cameraState(camera, isLost) {
  if (isLost) return ["unknown", t("Unknown")];
  if (camera.faults.length) return ["critical", camera.faults.map(word).join(", ")];
  if (camera.alarm && camera.alarm !== "info") return [camera.alarm, t("Alarm")];
  return camera.healthy ? ["ok", t("Healthy")] : ["unknown", t("Not ready")];
}

export function liveView() {
  const grid = el("div.cameras");
  const tiles = new Map();
  let enlarged = null;
  let names = [];

  function makeTile(camera) {
    const [screen, state] = [new Screen(camera), el("span")];
    const enlarge = button(
      "",
      () => {
        enlarged = enlarged === camera ? null : camera;
        arrange();
      },
      "stage",
    );
    enlarge.ariaLabel = t("Enlarge {camera}", { camera });
    const missed = loggedIn(async () => {
      await send("missed", { camera });
      toast(t("The frame is kept under Mistakes."));
    });
    const caption = el("figcaption", {}, el("h2", { title: camera }, camera), state);
    if (isOffered("operator")) caption.append(button(t("Missed someone"), missed, "quiet"));
    const element = el("figure.camera", {}, caption, fill(enlarge, screen.element));
    return { element, screen, state };
  }

  const shown = () => (names.includes(enlarged) ? [enlarged] : names);

  /** As many columns as make the pictures largest. */
  function arrange() {
    const count = shown().length;
    const size = (columns) =>
      Math.min(
        grid.clientWidth / columns,
        (grid.clientHeight / Math.ceil(count / columns) - 40) * 1.5,
      );
    const choices = shown().map((_, index) => index + 1);
    const fitting = choices.filter((columns) => columns === 1 || grid.clientWidth / columns >= 220);
    grid.style.setProperty(
      "--columns",
      fitting.reduce((a, b) => (size(b) > size(a) ? b : a), 1),
    );
    reconcile(grid, shown(), (name) => tiles.get(name).element);
  }

  return {
    element: grid,
    screens: () => shown().map((name) => tiles.get(name).screen),
    update({ boxes: [box] }, isLost) {
      names = box.cameras.map((camera) => camera.name);
      for (const camera of box.cameras) {
        if (!tiles.has(camera.name)) tiles.set(camera.name, makeTile(camera.name));
        const tile = tiles.get(camera.name);
        const state = cameraState(camera, isLost);
        tile.screen.zones = camera.zones;
        tile.element.dataset.state = state[0];
        reconcile(tile.state, [state], () => badge(...state));
      }
      arrange();
    },
  };
}
