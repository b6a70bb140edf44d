import { send } from "./api.js";
import { ask, timeAndReason } from "./dialogs.js";
import { badge, button, el, field, reconcile, select } from "./dom.js";
import { isOffered, loggedIn } from "./session.js";
import { phrase, place, t } from "./text.js";

export function machineState({ permit }, isLost) {
  if (isLost || permit === null) return ["unknown", t("UNKNOWN")];
  return permit ? ["ok", t("PERMITTED")] : ["critical", t("STOPPED")];
}

export function showMachines(parent, box, isLost) {
  const items = box.machines.map((machine) => ({
    ...machine,
    bypasses: machine.bypasses.map(({ seconds_left, ...bypass }) => ({
      ...bypass,
      minutes: Math.ceil(seconds_left / 60),
    })),
    guards: box.cameras.flatMap((camera) =>
      camera.zones
        .filter((zone) => zone.stops.includes(machine.name))
        .map((zone) => ({ camera: camera.name, zone: zone.name })),
    ),
    isLost,
    mayAct: isOffered("operator") && !isLost,
  }));
  reconcile(parent, items, card);
}

function card(machine) {
  const [state, name] = machineState(machine, machine.isLost);
  const isStopped = state === "critical";
  const reset = button(
    t("Reset"),
    loggedIn(() => askReset(machine)),
    "primary",
  );
  reset.disabled = machine.obstacles.length > 0;
  const bypass = button(
    t("Bypass"),
    loggedIn(() => askBypass(machine)),
    "quiet",
  );
  return el(
    `article.machine.${state}`,
    {},
    el("div.title", {}, badge(state, name), el("h2", {}, machine.name)),
    el("div.reasons", {}, isStopped && reasons(machine)),
    machine.mayAct && el("div.buttons", {}, bypass, isStopped && machine.remote_reset && reset),
    machine.bypasses.map((one) => bypassLine(one, machine.mayAct)),
  );
}

function reasons({ stopped_by, obstacles, remote_reset }) {
  const ready = remote_reset ? t("Ready for a reset") : t("Ready for a reset at the machine");
  const now = obstacles.length ? obstacles.map(phrase).join("; ") : ready;
  return [
    el("p", {}, el("b", {}, t("Cause")), phrase(stopped_by ?? "")),
    el("p", {}, el("b", {}, t("Now")), now),
  ];
}

function bypassLine({ camera, zone, by, reason, minutes }, mayAct) {
  const end = loggedIn(() => send("end-bypass", { camera, zone }));
  const words = t("{place}, by {by}, {m} min left: {reason}", {
    place: place({ camera, zone }),
    by,
    m: minutes,
    reason,
  });
  const ending = mayAct && button(t("End bypass"), end, "quiet");
  return el("div.bypassed", {}, badge("warning", t("BYPASSED")), el("span", {}, words), ending);
}

function askReset({ name }) {
  const warning = t(
    "The detector can lose someone who has fallen. Look at every stop zone first. " +
      "A reset gives the permit back and starts nothing.",
  );
  const submit = () => send("reset", { machine: name });
  return ask(t("Reset {name}", { name }), t("Reset"), submit, el("p", {}, warning));
}

function askBypass({ name, guards }) {
  const cameras = [...new Set(guards.map((guard) => guard.camera))];
  const places = [...guards, ...cameras.map((camera) => ({ camera, zone: null }))];
  const labels = places.map((one) => (one.zone ? place(one) : t("All of {camera}", one)));
  const submit = ({ index, minutes, reason }) =>
    send("bypass", { ...places[index], minutes: Number(minutes), reason });
  return ask(
    t("Bypass a guard of {name}", { name }),
    t("Bypass"),
    submit,
    el("p.caution", {}, t("While it is bypassed, nobody there is protected.")),
    field(t("Zone or camera"), select("index", [...labels.entries()])),
    timeAndReason(),
  );
}
