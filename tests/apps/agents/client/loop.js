// Goes once around the loop with an official client, and prints each result as JSON.
// Usage: node loop.js 1|2 COMMAND [ARGUMENT]...

const [major, command, ...args] = process.argv.slice(2);
const modules = {
  1: ["@modelcontextprotocol/sdk/client/index.js", "@modelcontextprotocol/sdk/client/stdio.js"],
  2: ["@modelcontextprotocol/client", "@modelcontextprotocol/client/stdio"],
}[major];
const [{ Client }, { StdioClientTransport }] = await Promise.all(modules.map((m) => import(m)));

const client = new Client({ name: "loop", version: "1" });
await client.connect(new StdioClientTransport({ command, args }));
// Once it has listed the tools, the client checks each result against the tool's output schema.
const results = { tools: (await client.listTools()).tools.map((tool) => tool.name) };

async function call(tool, given = {}) {
  const result = await client.callTool({ name: `buildlog_${tool}`, arguments: given });
  results[tool] = result.isError ? { error: result.content[0].text } : result.structuredContent;
  return results[tool];
}

await call("ingest_seeds");
await call("gauntlet_rules", { compact: false });
const { rules } = await call("experiment_start", { error_class: "lost_order" });
await call("log_mistake", {
  error_class: "lost_order",
  description: "An order vanished",
  corrected_by_rule: rules[0].id,
  resolution_action: "Commit before you acknowledge",
});
await call("learn_from_review", { issues: [{ rule_learned: "Name the unit" }] });
await call("log_reward", { outcome: "revision", revision_distance: 0.3 });
await call("experiment_end");
await call("status");
await call("bandit_status");
await call("import_seed", { source: "missing.yaml" });
await client.close();
console.log(JSON.stringify(results));
