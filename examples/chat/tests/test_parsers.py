from chat.parsers import ThinkParser, parser_for


def test_closed():
    assert not ThinkParser().is_thinking("<think>a</think>b")


def test_reopened():
    assert ThinkParser().is_thinking("<think>a</think>b<think>") is True


def test_plain_route():
    assert parser_for("plain").answer("4") == "4"


def test_sage_route():
    assert parser_for("sage").answer("hm</think>4") == "4"
