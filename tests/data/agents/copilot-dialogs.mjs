// As editor/copilot.mjs, with a user who refuses every command with REASON, and answers every question with ANSWER.

const [sdk, baseUrl, prompt] = process.argv.slice(2);
const { CopilotClient } = await import(sdk);
const { HOME, REASON, ANSWER, WIKI } = process.env;
const [command, ...args] = JSON.parse(WIKI);

const client = new CopilotClient({ useLoggedInUser: false, baseDirectory: `${HOME}/.copilot` });
const session = await client.createSession({
  model: "scripted",
  provider: { type: "openai", baseUrl },
  workingDirectory: process.cwd(),
  enableFileHooks: true,
  enableConfigDiscovery: true,
  mcpServers: { wiki: { type: "local", command, args, tools: ["*"] } },
  onUserInputRequest: () => ({ answer: ANSWER, wasFreeform: true }),
  onPermissionRequest: ({ kind }) => (kind === "shell" ? { kind: "reject", feedback: REASON } : { kind: "approve-once" }),
});
await session.sendAndWait({ prompt });
await client.stop();
process.exit(0);
