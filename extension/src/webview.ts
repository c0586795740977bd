// The frame of every page of ours. Only our own script runs in it, and it loads nothing from elsewhere.

import { randomUUID } from "node:crypto";
import * as vscode from "vscode";

/** `name` is that of a script in web/. */
export function load(webview: vscode.Webview, extension: vscode.Uri, name: "page" | "panel" | "approval"): void {
  const nonce = randomUUID();
  const roots = ["media", "dist"].map((folder) => vscode.Uri.joinPath(extension, folder));
  const file = (path: string) => webview.asWebviewUri(vscode.Uri.joinPath(extension, path)).toString();
  webview.options = { enableScripts: true, localResourceRoots: roots };
  webview.html = `<!DOCTYPE html><html lang="en"><head><meta charset="utf-8">
    <meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src ${webview.cspSource}; script-src 'nonce-${nonce}'">
    <link rel="stylesheet" href="${file("media/style.css")}"></head>
    <body data-page="${name}"><script nonce="${nonce}" src="${file(`dist/web/${name}.js`)}"></script></body></html>`;
}
