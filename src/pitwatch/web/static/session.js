import { get, send } from "./api.js";
import { ask, toast } from "./dialogs.js";
import { el, field } from "./dom.js";
import { t } from "./text.js";

const ROLES = ["viewer", "operator", "engineer"];

export const session = { mode: null, name: null, role: null, may_look: false };
export const sessionChanges = new EventTarget();

export const may = (role) => ROLES.indexOf(session.role) >= ROLES.indexOf(role);

/** On a local page anyone may look, so buttons are offered there, and ask for a login. */
export const isOffered = (role) => session.mode === "site" && (!session.name || may(role));

export async function refreshSession() {
  const before = JSON.stringify(session);
  Object.assign(session, await get("session", {}, 20));
  if (JSON.stringify(session) !== before) sessionChanges.dispatchEvent(new Event("change"));
}

export function logIn() {
  const name = el("input", { name: "name", required: true, autocomplete: "username" });
  name.autocapitalize = "none";
  const password = el("input", { name: "password", type: "password", required: true });
  const submit = async (login) => {
    await send("login", login);
    await refreshSession();
  };
  const advice = el(
    "p.note",
    {},
    t("There are no accounts yet. Add one on this page's computer:"),
    el("code", {}, "pitwatch account add FILE.yaml NAME --role engineer"),
  );
  const fields = [field(t("Name"), name), field(t("Password"), password)];
  return ask(t("Log in"), t("Log in"), submit, !session.has_accounts && advice, fields);
}

export const logOut = reporting(async () => {
  await send("logout");
  await refreshSession();
});

/** A handler that shows its failure. */
export function reporting(work) {
  return async (...given) => {
    try {
      await work(...given);
    } catch (error) {
      toast(error.message, true);
      if (error.status === 401) refreshSession().catch(() => {});
    }
  };
}

/** A handler that asks for a login first, if there is none. */
export const loggedIn = (work) =>
  reporting(async () => (session.name || (await logIn())) && work());
