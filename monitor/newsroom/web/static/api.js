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

const schemas = { ...api.components?.schemas };
for (const [path, methods] of Object.entries(api.paths)) {
  for (const [method, route] of Object.entries(methods)) {
    const revision = route.requestBody?.content["application/json"].schema.oneOf?.[0];
    if (revision) schemas.Revision = revision;
    $("main").append(panel(`${method.toUpperCase()} ${path}`, route.description, [
      ...(route.parameters ?? []).map(({ name, schema }) => [name, typeOf(schema)]),
      ...(route.requestBody ? [["body", bodyOf(route.requestBody)]] : []),
      ...Object.entries(route.responses).map(([status, response]) => [`→ ${status}`, bodyOf(response)]),
    ]));
  }
}
for (const [name, schema] of Object.entries(schemas)) {
  $("main").append(panel(name, schema.description, Object.entries(schema.properties ?? {}).map(([field, part]) => [field, typeOf(part)])));
}
