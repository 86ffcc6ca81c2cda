targets:
  - name: default
    provider: cli
    command: python agent.py {PROMPT_FILE} {OUTPUT_FILE}
    cwd: ..
