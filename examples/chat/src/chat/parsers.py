class PlainParser:
    """For models that do not think aloud."""

    def is_thinking(self, text):
        return False

    def answer(self, text):
        return text


class ThinkParser(PlainParser):
    """For models that wrap their reasoning in <think> tags."""

    def is_thinking(self, text):
        opened, closed = text.rfind("<think>"), text.rfind("</think>")
        if opened > closed:
            return True
        return closed < 0  # the prompt has already opened one

    def answer(self, text):
        return text.rpartition("</think>")[2]


PARSERS = {"plain": PlainParser, "sage": ThinkParser}


def parser_for(model):
    return PARSERS[model]()
