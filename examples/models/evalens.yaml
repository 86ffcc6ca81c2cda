# These read OPENAI_API_KEY and ANTHROPIC_API_KEY, from the environment or from a .env file in this folder.
# For a local or other compatible server, add `base_url`.
targets:
  mini: {type: openai, model: gpt-4o-mini, max_tokens: 300, params: {temperature: 0}}
  haiku: {type: anthropic, model: claude-haiku-4-5, max_tokens: 300}

judge: mini
embeddings: {model: text-embedding-3-small}
