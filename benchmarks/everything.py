"""Runs every benchmark beside its peers, one after another: about six hours on two cores."""

import subprocess
import sys
from pathlib import Path

from common import build_parser

SCRIPT_PATH = Path(__file__)

if __name__ == "__main__":
    options = build_parser(__doc__).parse_args()
    scripts = {
        path
        for path in SCRIPT_PATH.parent.glob("*.py")
        if path.stem not in ("common", SCRIPT_PATH.stem)
    }
    failed_names = []
    # assist.py goes last, because it uses the run that roads.py trains.
    for script in sorted(scripts, key=lambda path: (path.stem == "assist", path)):
        print(f"# {script.name}", flush=True)
        command = [sys.executable, script, "--data", options.data, "--work", options.work]
        if subprocess.run(command, check=False).returncode:
            failed_names.append(script.name)
    sys.exit(f"These failed: {', '.join(failed_names)}" if failed_names else 0)
