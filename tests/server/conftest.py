from contextlib import ExitStack

import pytest
from running import running


@pytest.fixture
def serve():
    """Starts servers that end with the test."""
    with ExitStack() as stack:
        yield lambda *flags, **options: stack.enter_context(running(*flags, **options))


@pytest.fixture(scope="session")
def server(tmp_path_factory):
    """One with tools in Hermes' format and with reasoning, for the tests that leave it as it is."""
    template = tmp_path_factory.mktemp("template") / "chat.jinja"
    template.write_text(
        "{# <tool_call></tool_call> <think> #}{% for m in messages %}<|im_start|>{{ m.role }}\n"
        "{{ m.reasoning_content }}{{ m.content }}<|im_end|>{% endfor %}"
        "{% if add_generation_prompt %}<|im_start|>{{ reasoning_effort }}"
        "{% if enable_thinking %}<think>{% endif %}{% endif %}"
    )
    with running("--chat-template-file", template, "--metrics", "-a", "tiny") as started:
        yield started
