"""The judge's protocol against a real llama-server. Its model is too small for its verdicts to mean anything."""

CASE = {"input": "Thank you, and have a nice day!", "assert": [{"type": "judge", "value": "The output is polite."}]}


def judged(project, judge):
    return project.suite({"target": {"type": "echo"}, "judge": judge, "cases": [CASE]}).run().result


def test_the_server_takes_the_schema_and_its_reply_is_read(llama_server, project):
    result = judged(project, llama_server.target(max_tokens=200, params={"temperature": 0}, timeout=300))
    (grade,) = result["assertions"]
    assert result["status"] in ("passed", "failed"), grade["message"]
    assert "The judge gave " in grade["message"]


def test_a_reply_that_is_cut_off_is_an_error_that_says_so(llama_server, project):
    result = judged(project, llama_server.target(max_tokens=3, params={"temperature": 0}, timeout=300))
    assert result["status"] == "error"
    assert "cut off by the token limit" in result["assertions"][0]["message"]
