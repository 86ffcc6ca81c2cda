# These read OPENAI_API_KEY and ANTHROPIC_API_KEY, from the environment or from a .env file in this folder.
targets:
  mini: {type: openai, model: gpt-4o-mini, max_tokens: 300, params: {temperature: 0}}
  haiku: {type: anthropic, model: claude-haiku-4-5, max_tokens: 300}
  # Any compatible server. To use it, put its name in a suite's `target`, or in `judge` below.
  local:
    type: openai
    model: ${env:LOCAL_MODEL}
    base_url: http://127.0.0.1:8080/v1
    api_key: ${env:LOCAL_KEY}
    price: {input: 0, output: 0}
    timeout: 300
    retries: 0

judge: mini
embeddings: {model: text-embedding-3-small}
