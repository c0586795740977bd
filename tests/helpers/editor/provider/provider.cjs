// Offers the tests' scripted model to VS Code's chat.

const vscode = require("vscode");

exports.activate = () =>
  vscode.lm.registerLanguageModelChatProvider("scripted", {
    provideLanguageModelChatInformation: () => [
      {
        id: "scripted",
        name: "Scripted",
        family: "scripted",
        version: "1",
        maxInputTokens: 200000,
        maxOutputTokens: 4000,
        isDefault: true,
        isUserSelectable: true,
        capabilities: { toolCalling: true },
      },
    ],
    provideTokenCount: async (_, text) => Math.ceil(JSON.stringify(text).length / 4),
    async provideLanguageModelChatResponse(_, messages, options, progress) {
      const textOf = (part) => part.value ?? part.content?.map(textOf).join("") ?? "";
      const body = JSON.stringify({
        messages: messages.map(textOf),
        tools: (options.tools ?? []).map(({ name }) => ({ function: { name } })),
      });
      const response = await fetch(`${process.env.SCRIPTED_MODEL}/chat/completions`, { method: "POST", body });
      const { content, tool_calls: [call] = [] } = (await response.json()).choices[0].message;
      progress.report(
        call
          ? new vscode.LanguageModelToolCallPart(call.id, call.function.name, JSON.parse(call.function.arguments))
          : new vscode.LanguageModelTextPart(content),
      );
    },
  });
