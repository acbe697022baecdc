/** Puts the page together. */
import { grouped } from "../../figures.ts";
import { detailOf } from "./detail.ts";
import { button, element, fill, runKey, span } from "./dom.ts";
import { Filter } from "./filter.ts";
import { helpDialog } from "./help.ts";
import { counted } from "./labels.ts";
import { SessionList, sessionHeading } from "./session-list.ts";
import { readScopes, readSessions, type Session } from "./sessions.ts";
import { Waterfall } from "./waterfall.ts";

const sessions = readSessions();
const list = new SessionList(sessions, show);
const search = element("input", { type: "search", placeholder: "Search  ( / )", "aria-label": "Search" });
const failures = button("Failures", "f", () => setFailuresOnly(failures.ariaPressed !== "true"));
const heading = element("div", { class: "summary" });
const status = element("span", { class: "status", role: "status" });
const stage = element("div", { class: "stage" });
const detail = element("aside", { class: "detail", "aria-label": "Details", tabindex: 0 });
const help = helpDialog();
let filter = new Filter("", false);
let open: { session: Session; waterfall: Waterfall } | undefined;

function show(session: Session): void {
  const hadFocus = stage.contains(document.activeElement);
  const scopes = readScopes(session);
  const waterfall = new Waterfall(scopes, ({ row }) => {
    fill(detail, detailOf(row));
    detail.scrollTop = 0;
  });
  open = { session, waterfall };
  fill(
    heading,
    sessionHeading(
      session,
      scopes.map(({ row }) => row),
    ),
  );
  fill(stage, [waterfall.element]);
  stage.dataset.tokens = String(session.row.metadata.total_usage !== undefined);
  stage.dataset.cost = String(session.row.metadata.total_cost_usd !== undefined);
  filterScopes();
  if (hadFocus) waterfall.element.focus();
}

function filterScopes(): void {
  if (!open) return;
  open.waterfall.filter(filter);
  const { matches } = open.waterfall.outline;
  const scopes = counted(open.session.summary.scopes, "scope");
  status.textContent = matches ? `${grouped(matches.size)} of ${scopes}` : scopes;
}

function applyFilter(): void {
  filter = new Filter(search.value, failures.ariaPressed === "true");
  filterScopes();
  list.filter(filter);
}

function setFailuresOnly(only: boolean): void {
  failures.ariaPressed = String(only);
  applyFilter();
}

function toggleTheme(): void {
  const { dataset } = document.documentElement;
  const isDark = dataset.theme
    ? dataset.theme === "dark"
    : matchMedia("(prefers-color-scheme: dark)").matches;
  dataset.theme = isDark ? "light" : "dark";
}

function focusScopes(): void {
  open?.waterfall.element.focus();
}

function clearFilters(): void {
  search.value = "";
  setFailuresOnly(false);
  focusScopes();
}

const actions = {
  "/": () => search.focus(),
  f: () => failures.click(),
  n: () => open?.waterfall.jump(1),
  p: () => open?.waterfall.jump(-1),
  z: () => open?.waterfall.toggleZoom(),
  "-": () => open?.waterfall.foldAll(true),
  "+": () => open?.waterfall.foldAll(false),
  "[": () => list.step(-1),
  "]": () => list.step(1),
  t: toggleTheme,
  "?": () => help.showModal(),
  Escape: clearFilters,
};
const actionButton = (label: string, key: keyof typeof actions): HTMLElement =>
  button(label, key, actions[key]);

search.addEventListener("input", applyFilter);
document.addEventListener("keydown", (event) => {
  if (help.open) return;
  const whileTyping = { Enter: focusScopes, ArrowDown: focusScopes, Escape: clearFilters };
  runKey(event, event.target === search ? whileTyping : actions);
});

const tools = [actionButton("Fold all", "-"), actionButton("Unfold all", "+"), actionButton("Zoom", "z")];
document.body.append(
  element(
    "header",
    {},
    span("brand", "Turnscope"),
    search,
    failures,
    span("gap"),
    actionButton("Theme", "t"),
    actionButton("Keys", "?"),
  ),
  list.element,
  element(
    "main",
    {},
    heading,
    sessions.length > 0 && element("div", { class: "tools" }, status, ...tools),
    stage,
  ),
  detail,
  help,
);
if (sessions.length === 0) fill(heading, [element("h1", {}, "No sessions were recorded.")]);
setFailuresOnly(false);
focusScopes();
