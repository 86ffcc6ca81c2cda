"""Short ways to write a promptfoo config."""

CONFIG = "promptfooconfig.yaml"
OK = {"type": "contains", "value": "ok"}


def case(*checks, out="ok", **keys):
    return {"vars": {"out": out}, "assert": list(checks or [OK]), **keys}


def write(project, *tests, **keys):
    project.write(CONFIG, {"providers": ["echo"], "prompts": ["{{out}}"], "tests": list(tests or [case()]), **keys})
    return project


def run(project, *tests, **keys):
    return write(project, *tests, **keys).run()


def js(code, **keys):
    return {"type": "javascript", "value": code, **keys}


def said(result):
    return "\n".join([result["message"], *(one["message"] for one in result["assertions"])])


def model(server, name="openai:chat:mock", **config):
    url = server.url if name.startswith("anthropic") else f"{server.url}/v1"
    return {"id": name, "config": {"apiBaseUrl": url, **config}}
