import { badge, el, reconcile } from "./dom.js";
import { cameraState } from "./live.js";
import { machineState } from "./machines.js";
import { phrase, t, word } from "./text.js";

export function fleetView() {
  const [summary, list] = [el("p.summary"), el("div.boxes")];
  return {
    element: el("div.sheet", {}, summary, list),
    update({ boxes }, isLost) {
      const items = boxes.map((box) => ({ ...box, lost: box.lost || isLost }));
      const heard = items.filter((box) => !box.lost);
      const counts = {
        boxes: items.length,
        lost: items.length - heard.length,
        cameras: heard.flatMap((box) => box.cameras).length,
        stopped: heard.flatMap((box) => box.machines).filter((one) => one.permit === false).length,
      };
      summary.textContent = items.length
        ? t(
            "Boxes: {boxes} · lost: {lost} · cameras: {cameras} · machines stopped: {stopped}",
            counts,
          )
        : t("No box has reported to this broker yet.");
      reconcile(
        list,
        items.sort((a, b) => needsLook(b) - needsLook(a)),
        card,
      );
    },
  };
}

const needsLook = (box) =>
  2 * box.lost ||
  box.faults.length > 0 ||
  box.cameras.some((camera) => camera.alarm || !camera.healthy) ||
  box.machines.some((machine) => !machine.permit || machine.bypassed);

function card(box) {
  const link =
    box.url && el("a", { href: box.url, target: "_blank", rel: "noreferrer" }, t("Open"));
  const state = box.lost ? badge("critical", t("LOST")) : badge("ok", t("Online"));
  return el(
    `article.box.${box.lost ? "lost" : ""}`,
    {},
    el("div.title", {}, el("h2", {}, box.name), state, link),
    box.faults.map((fault) => el("p", {}, badge("critical", word(fault)))),
    box.machines.map((machine) =>
      el(
        "p",
        {},
        badge(...machineState(machine, box.lost)),
        el("b", {}, machine.name),
        machine.bypassed && badge("warning", t("BYPASSED")),
        !box.lost && machine.stopped_by && el("span.note", {}, phrase(machine.stopped_by)),
      ),
    ),
    el(
      "div.chips",
      {},
      box.cameras.map((camera) => chip(camera, box.lost)),
    ),
  );
}

function chip(camera, isLost) {
  const [state, words] = cameraState(camera, isLost);
  const shown = badge(state, state === "ok" || isLost ? camera.name : `${camera.name}: ${words}`);
  return Object.assign(shown, { title: words });
}
