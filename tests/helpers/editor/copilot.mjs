// Runs prompts through the Copilot harness's own runtime and prints each answer: copilot.mjs SDK MODEL_URL PROMPT...

const [sdk, baseUrl, ...prompts] = process.argv.slice(2);
const { CopilotClient } = await import(sdk);

const client = new CopilotClient({ useLoggedInUser: false, baseDirectory: `${process.env.HOME}/.copilot` });
const session = await client.createSession({
  model: "scripted",
  provider: { type: "openai", baseUrl },
  workingDirectory: process.cwd(),
  enableFileHooks: true,
  enableConfigDiscovery: true,
  enableSkills: true,
  onPermissionRequest: () => ({ kind: process.env.ALLOW_TOOLS ? "approve-once" : "reject" }),
});
let last;
session.on((event) => (last = event.type === "user.message" ? event : last));
for (let prompt of prompts) {
  // As VS Code's Retry does.
  if (prompt === "RETRY") {
    prompt = last.data.content;
    await session.rpc.history.truncate({ eventId: last.id });
  }
  console.log(JSON.stringify((await session.sendAndWait({ prompt }))?.data.content ?? ""));
}
await client.stop();
process.exit(0);
