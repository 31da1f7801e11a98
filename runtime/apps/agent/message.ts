/** What a conversation is made of. Chats are stored in this form, so fields are only ever added. */

/** What a provider wants to be sent back with a part of its reply, such as the signature of a thought. */
export type ProviderData = Record<string, Record<string, unknown>>;

export interface UserMessage {
  role: "user";
  content: string;
}

export interface Thought {
  text: string;
  provider_data?: ProviderData;
}

export interface ToolCall {
  id: string;
  name: string;
  /** As the model wrote them, which may not be JSON. */
  arguments: string;
  provider_data?: ProviderData;
}

export interface AssistantMessage {
  role: "assistant";
  content: string;
  reasoning: Thought[];
  tool_calls: ToolCall[];
}

export interface ToolMessage {
  role: "tool";
  tool_call_id: string;
  name: string;
  /** The JSON that the model was shown. */
  content: string;
  failed: boolean;
  /** The script's run, if the call ran one. */
  run_id?: string;
}

export type Message = UserMessage | AssistantMessage | ToolMessage;
