// What the engine knows of a model and the machine, in the shapes of this API.
import * as check from "./checks";
import { type FileFacts, native, type SystemFacts, type TemplateFacts } from "./native";
import type { GGUFModelInfo, ModelInfo, TemplateCaps } from "./results";
import type { Session } from "./session";

function asTexts(entries: [string, unknown][]): Record<string, string> {
  return Object.fromEntries(
    entries.map(([key, value]) => [key, typeof value === "string" ? value : JSON.stringify(value)]),
  );
}

function caps(template: TemplateFacts | null): TemplateCaps {
  return {
    tools: template?.tools ?? false,
    toolCalls: template?.tool_calls ?? false,
    toolResponses: template?.tool_results ?? false,
    systemRole: template?.system_role ?? true,
    parallelToolCalls: template?.parallel_tool_calls ?? false,
    // The engine takes ids wherever a template shows results, and converts them if it must.
    toolCallId: template?.tool_results ?? false,
  };
}

export function modelInfo({ facts, file }: Session): ModelInfo {
  const hasTemplate = Boolean(facts.chat_template);
  return {
    desc: facts.description ?? "",
    nEmbd: facts.width ?? 0,
    nParams: facts.parameters || file.parameters,
    size: facts.bytes || file.bytes,
    metadata: asTexts(Object.entries(file.metadata).filter(([, value]) => !Array.isArray(value))),
    isChatTemplateSupported: hasTemplate,
    chatTemplates: {
      llamaChat: hasTemplate,
      minja: {
        default: hasTemplate,
        defaultCaps: caps(facts.chat_template),
        toolUse: Boolean(facts.tool_template),
        ...(facts.tool_template && { toolUseCaps: caps(facts.tool_template) }),
      },
    },
  };
}

export async function fileInfo(path: string, skip: string[] = []): Promise<GGUFModelInfo> {
  const json = await native.fileInfo(check.path(path, "path"));
  const { version, alignment, data_offset, metadata } = JSON.parse(json) as FileFacts;
  return {
    ...(version !== undefined && { version, alignment, data_offset }),
    ...asTexts(Object.entries(metadata).filter(([key]) => !skip.includes(key))),
  };
}

export const system = () => JSON.parse(native.systemInfo()) as SystemFacts;

export function systemInfo(): string {
  const { version, backend, processor, threads } = system();
  return `suri ${version} | ${backend} | ${processor} | ${threads} threads`;
}
