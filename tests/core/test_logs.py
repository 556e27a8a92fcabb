import subprocess
import sys

import pytest

EMIT_MESSAGE = "logging.getLogger('streetlore.module').info('Status.')"


@pytest.mark.parametrize(
    ("setup", "expected_stderr"),
    [
        ("pass", "Status.\n"),
        ("logging.basicConfig(format='[%(name)s] %(message)s')", "[streetlore.module] Status.\n"),
        ("logging.getLogger('streetlore').setLevel('WARNING')", ""),
    ],
)
@pytest.mark.slow
def test_message_reaches_stderr_once_and_follows_the_logging_configuration(setup, expected_stderr):
    script = f"import logging, streetlore\n{setup}\n{EMIT_MESSAGE}"
    process = subprocess.run(
        [sys.executable, "-c", script], capture_output=True, text=True, check=True
    )
    assert (process.stdout, process.stderr) == ("", expected_stderr)
