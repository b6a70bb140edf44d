import { button, byId, el, field, select } from "./dom.js";
import { t } from "./text.js";

let toastTimer;

export function toast(message, isError = false) {
  const box = Object.assign(byId("toast"), { textContent: message, hidden: false });
  box.className = isError ? "error" : "";
  clearTimeout(toastTimer);
  toastTimer = setTimeout(() => (box.hidden = true), isError ? 10000 : 4000);
}

export function open(title, ...children) {
  const dialog = el("dialog", { onclose: () => dialog.remove() }, el("h2", {}, title), children);
  dialog.ariaLabel = title;
  document.body.append(dialog);
  dialog.showModal();
  return dialog;
}

/** A form that stays open, showing why, until `submit` succeeds. Resolves to whether it did. */
export function ask(title, verb, submit, ...children) {
  const problem = el("p.problem", { role: "alert" });
  const go = el("button.primary", {}, verb);
  const cancel = button(t("Cancel"), () => dialog.close());
  const form = el("form", {}, children, problem, el("div.buttons", {}, cancel, go));
  const dialog = open(title, form);
  form.onsubmit = async (event) => {
    event.preventDefault();
    go.disabled = true;
    try {
      await submit(Object.fromEntries(new FormData(form)));
      dialog.close("done");
    } catch (error) {
      problem.textContent = error.message;
      go.disabled = false;
    }
  };
  return new Promise((resolve) =>
    dialog.addEventListener("close", () => resolve(dialog.returnValue === "done")),
  );
}

export function timeAndReason() {
  const lengths = [15, 30, 60, 120, 240, 480].map((m) => [m, t("{m} min", { m })]);
  return [
    field(t("For how long"), select("minutes", lengths)),
    field(t("Reason"), el("input", { name: "reason", required: true, maxLength: 200 })),
  ];
}
