// Checks logged exchanges against GitHub's OpenAPI description.
// Usage: node openapi.js LOG. Prints, for each exchange, its operation and its problems.
const fs = require("node:fs");
const Ajv = require("ajv");
const addFormats = require("ajv-formats");
const description = require("@octokit/openapi/generated/api.github.com.json");

// OpenAPI 3.0 lets `nullable` stand anywhere; JSON Schema needs a union.
function asJsonSchema(node) {
  if (Array.isArray(node)) return node.map(asJsonSchema);
  if (node === null || typeof node !== "object") return node;
  const fields = Object.entries(node).filter(([key]) => key !== "nullable" && key !== "discriminator");
  const plain = Object.fromEntries(fields.map(([key, value]) => [key, asJsonSchema(value)]));
  if (typeof plain.$ref === "string") plain.$ref = plain.$ref.replace("#/components/schemas/", "");
  return node.nullable === true ? { anyOf: [plain, { type: "null" }] } : plain;
}

const ajv = addFormats(new Ajv({ strict: false, logger: false, validateSchema: false }));
for (const [name, schema] of Object.entries(description.components.schemas)) {
  ajv.addSchema(asJsonSchema(schema), name);
}

const resolve = (node) =>
  node?.$ref ? resolve(node.$ref.split("/").slice(1).reduce((at, key) => at[key], description)) : node;

const validators = new Map();
function violations(what, schema, value) {
  if (!validators.has(schema)) validators.set(schema, ajv.compile(asJsonSchema(schema)));
  const validate = validators.get(schema);
  return validate(value) ? [] : [ajv.errorsText(validate.errors, { dataVar: what })];
}

// GitHub ignores a misspelt field, so the description allows any. pinset should send none.
function unknownFields(what, schema, value) {
  if (Array.isArray(value)) return value.flatMap((item) => unknownFields(what, resolve(schema.items), item));
  if (value === null || typeof value !== "object" || !schema.properties) return [];
  return Object.entries(value).flatMap(([key, field]) =>
    key in schema.properties
      ? unknownFields(`${what}/${key}`, resolve(schema.properties[key]), field)
      : [`${what}/${key} is not a field`],
  );
}

// Fixed words win over placeholders: /issues/comments is not issue number "comments".
const placeholders = (template) => template.split("{").length;
const routes = Object.keys(description.paths)
  .sort((a, b) => placeholders(a) - placeholders(b))
  .map((template) => {
    const pattern = template.replace(/(?<=matching-refs\/){ref}|(?<=contents\/){path}|{tree_sha}/, ".+").replace(/{.*?}/g, "[^/]+");
    return [new RegExp(`^${pattern}$`), description.paths[template]];
  });

function check({ method, path, body, status, answer }) {
  const url = new URL(path, "http://stand-in");
  const verb = method.toLowerCase();
  const operation = routes.find(([pattern, item]) => item[verb] && pattern.test(url.pathname))?.[1][verb];
  if (!operation) return { operation: null, problems: ["no such operation"] };
  const problems = operation.deprecated ? ["the operation is deprecated"] : [];

  const parameters = (operation.parameters ?? []).map(resolve);
  for (const [name, text] of url.searchParams) {
    const schema = parameters.find((it) => it.in === "query" && it.name === name)?.schema;
    if (!schema) problems.push(`${name} is not a parameter`);
    else problems.push(...violations(name, schema, schema.type === "integer" ? Number(text) : text));
  }

  const request = operation.requestBody?.content["application/json"].schema;
  if (request) problems.push(...violations("body", request, body), ...unknownFields("body", request, body));
  else if (body !== null) problems.push("the operation takes no body");

  // Any read can be conditional, and the description lists only some refusals.
  const response = resolve(operation.responses[status]);
  const schema = response?.content?.["application/json"]?.schema;
  if (schema) problems.push(...violations("answer", schema, answer));
  else if (!response && status < 300) problems.push(`${status} is not one of its statuses`);
  return { operation: operation.operationId, problems };
}

console.log(JSON.stringify(JSON.parse(fs.readFileSync(process.argv[2])).map(check)));
