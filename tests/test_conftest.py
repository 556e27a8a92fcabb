"""A run without the real data says what it skipped, and fails in CI."""

import os
import subprocess
import sys
from pathlib import Path

import pytest


@pytest.mark.slow
@pytest.mark.parametrize(
    ("ci_value", "expected_exit_code", "expected_message"),
    [("", 0, "tests were skipped because the real data"), ("true", 1, "may not be skipped in CI")],
)
def test_missing_data_is_reported(tmp_path, ci_value, expected_exit_code, expected_message):
    test_path = Path(__file__).with_name("test_product.py")
    process = subprocess.run(
        [sys.executable, "-m", "pytest", test_path, "-m", "real_data", "-p", "no:cacheprovider"],
        env=os.environ | {"CI": ci_value, "STREETLORE_TEST_DATA": str(tmp_path)},
        capture_output=True,
        text=True,
        check=False,
    )
    assert process.returncode == expected_exit_code
    assert expected_message in process.stdout
