/** Both are null for a chat at the config's endpoint. */
export const CHAT_ENDPOINTS = `
  ALTER TABLE chats ADD COLUMN provider TEXT;
  ALTER TABLE chats ADD COLUMN base_url TEXT;
`;
