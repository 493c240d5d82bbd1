// Loaded into Pi for each session. Pi has no MCP client, so this gives it the arm's other tools.
// It also keeps Pi's file tools within the session's folders, and sets the arm's request fields.
import { existsSync, readFileSync, realpathSync, writeFileSync } from "node:fs";
import { request } from "node:http";
import { dirname, resolve, sep } from "node:path";

const job = JSON.parse(readFileSync(process.env.ARMLAB_PI_JOB, "utf8"));
const FILE_TOOLS = ["read", "grep", "find", "ls", "edit", "write"];
const HEADERS = { "content-type": "application/json", accept: "application/json" };
const HELLO = { protocolVersion: "2025-06-18", capabilities: {}, clientInfo: { name: "pi", version: "1" } };

function ask(url, method, params, signal) {
  return new Promise((done, fail) => {
    const sent = request(url, { method: "POST", headers: HEADERS, signal }, (response) => {
      const chunks = [];
      response.on("data", (chunk) => chunks.push(chunk)).on("error", fail);
      response.on("end", () => {
        const { result, error } = JSON.parse(Buffer.concat(chunks).toString() || "{}");
        result ? done(result) : fail(new Error(`MCP error ${error?.code}: ${error?.message}`));
      });
    });
    sent.on("error", fail).end(JSON.stringify({ jsonrpc: "2.0", id: 1, method, params }));
  });
}

function isWithinReach(given) {
  let path = resolve(job.corpus, String(given).replace(/^@/, "").replace(/^~(?=\/|$)/, process.env.HOME));
  while (!existsSync(path)) path = dirname(path);
  return (realpathSync(path) + sep).startsWith(job.root + sep);
}

export default async function (pi) {
  const served = [];
  const instructions = [];
  for (const url of job.servers) {
    instructions.push((await ask(url, "initialize", HELLO)).instructions);
    for (const { name, description = "", inputSchema } of (await ask(url, "tools/list", {})).tools) {
      served.push(name);
      pi.registerTool({
        name,
        label: name,
        description,
        promptSnippet: description.split("\n")[0],
        parameters: inputSchema,
        async execute(_id, args, signal) {
          const { content, isError } = await ask(url, "tools/call", { name, arguments: args }, signal);
          if (isError) throw new Error(content.map((block) => block.text).join("\n"));
          return { content, details: {} };
        },
      });
    }
  }

  pi.on("session_start", () => {
    pi.setActiveTools([...new Set([...job.tools, ...served])]);
  });
  pi.on("before_agent_start", (event) => {
    writeFileSync(job.toolsFile, JSON.stringify(pi.getActiveTools()));
    return { systemPrompt: [event.systemPrompt, ...instructions].filter(Boolean).join("\n\n") };
  });
  pi.on("before_provider_request", (event) => ({ ...event.payload, ...job.fields }));
  pi.on("tool_call", ({ toolName, input }) => {
    if (FILE_TOOLS.includes(toolName) && !isWithinReach(input.path ?? ".")) {
      return { block: true, reason: `${input.path} is outside the corpus.` };
    }
  });
}
