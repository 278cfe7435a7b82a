// Draws the OpenAPI description, with no script from another site.

import { $, ask, element } from "./page.js";

const api = await ask("openapi.json");

function typeOf(schema) {
  if (schema.$ref) return schema.$ref.split("/").pop();
  if (schema.enum) return schema.enum.join(" | ");
  if (schema.anyOf ?? schema.oneOf) return (schema.anyOf ?? schema.oneOf).map(typeOf).join(" | ");
  if (schema.type === "object") return schema.title ?? `{ ${Object.entries(schema.properties ?? {}).map(([name, part]) => `${name}: ${typeOf(part)}`).join(", ")} }`;
  return schema.type === "array" ? `${typeOf(schema.items ?? {})}[]` : (schema.format ?? schema.type ?? "any");
}

const bodyOf = (part) => (part.content?.["application/json"]?.schema ? typeOf(part.content["application/json"].schema) : part.description);
const panel = (title, text, rows) =>
  element("section", "panel", element("h2", "", title), element("p", "", text ?? ""),
    element("dl", "", ...rows.flatMap(([name, value]) => [element("dt", "", name), element("dd", "", value)])));

const STORY = { article_id: "made-up-swans", headline: "Two swans rescued", body: "Two swans were rescued from a pond." };
const EXAMPLES = {
  "/v1/revisions": STORY,
  "/v1/check": { old: STORY, new: { body: "Five swans were rescued from a pond." } },
  "/v1/proposals/{proposal_id}/verdict": { action: "dismiss", reason: "The headline still fits" },
  "/v1/flags": { article_id: STORY.article_id },
  "/v1/mutes": { scope: "story", name: STORY.article_id, hours: 1 },
};

function trial(method, path, route) {
  const field = (tag, name, value) => Object.assign(element(tag), { ariaLabel: name, value });
  const needed = (route.parameters ?? []).filter((parameter) => parameter.required && parameter.in === "query");
  const target = field("input", "Address", path + needed.map(({ name }, index) => `${index ? "&" : "?"}${name}=`).join(""));
  const body = route.requestBody && Object.assign(field("textarea", "Body", JSON.stringify(EXAMPLES[path] ?? {}, null, 2)), { rows: 7 });
  const answer = Object.assign(element("pre"), { role: "status" });
  const form = element("form", "", target, body ?? "", element("div", "", element("button", "primary", "Send")), answer);
  form.addEventListener("submit", async (event) => {
    event.preventDefault();
    const headers = { "Content-Type": "application/json", ...($("#token").value && { Authorization: `Bearer ${$("#token").value}` }) };
    answer.textContent = "Sending…";
    answer.textContent = await fetch(`./${target.value.replace(/^\/+/, "")}`, { method, headers, body: body?.value }).then(
      async (response) => `${response.status} ${response.statusText}\n${(await response.text()).slice(0, 20000)}`,
      () => "The server could not be reached.",
    );
  });
  return element("details", "", element("summary", "", "Send a request"), form);
}

const schemas = { ...api.components?.schemas };
for (const [path, methods] of Object.entries(api.paths)) {
  for (const [method, route] of Object.entries(methods)) {
    const revision = route.requestBody?.content["application/json"].schema.oneOf?.[0];
    if (revision) schemas.Revision = revision;
    const section = $("main").appendChild(panel(`${method.toUpperCase()} ${path}`, route.description, [
      ...(route.parameters ?? []).map(({ name, schema }) => [name, typeOf(schema)]),
      ...(route.requestBody ? [["body", bodyOf(route.requestBody)]] : []),
      ...Object.entries(route.responses).map(([status, response]) => [`→ ${status}`, bodyOf(response)]),
    ]));
    section.append(trial(method.toUpperCase(), path, route));
  }
}
for (const [name, schema] of Object.entries(schemas)) {
  $("main").append(panel(name, schema.description, Object.entries(schema.properties ?? {}).map(([field, part]) => [field, typeOf(part)])));
}
