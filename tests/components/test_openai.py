"""The `openai` target against a real llama-server."""

import json

from components.programs import EVALENS, run

QUESTION = "What is the capital of France?"


def run_case(folder, target, text, *, status):
    case = {"id": "capital", "input": text, "assert": [{"type": "contains", "value": "Paris"}]}
    (folder / "model.eval.yaml").write_text(json.dumps({"target": target, "cases": [case]}))
    report = run(EVALENS, "run", "--format", "json", cwd=folder, status=status)
    [result] = json.loads(report)["results"]
    return result


def test_a_right_answer_passes(llama_server, tmp_path):
    target = llama_server.target(max_tokens=24, params={"temperature": 0})
    result = run_case(tmp_path, target, QUESTION, status=0)
    assert result["status"] == "passed"
    assert "Paris" in result["output"]


def test_params_reach_the_server(llama_server, tmp_path):
    target = llama_server.target(max_tokens=24, params={"temperature": 0, "stop": ["Paris"]})
    result = run_case(tmp_path, target, QUESTION, status=1)
    assert result["status"] == "failed"
    assert result["output"].strip() == "The capital of France is"


def test_a_wrong_key_is_an_error_that_does_not_show_the_key(llama_server, tmp_path):
    result = run_case(tmp_path, llama_server.target(api_key="sk-not-the-right-key"), QUESTION, status=2)
    assert result["status"] == "error"
    assert "401" in result["message"]
    assert "Invalid API Key" in result["message"]
    assert "sk-not-the-right-key" not in json.dumps(result)


def test_too_long_a_prompt_is_an_error(llama_server, tmp_path):
    result = run_case(tmp_path, llama_server.target(), "word " * 2 * llama_server.context_tokens, status=2)
    assert result["status"] == "error"
    assert "exceeds the available context size" in result["message"]
