"""Khronos's glTF validator. `npm install --prefix VENV gltf-validator` puts it where this looks."""

import json
import subprocess
import sys
from pathlib import Path

SCRIPT = """
require(process.argv[1])
    .validateBytes(new Uint8Array(require("fs").readFileSync(0)), {maxIssues: 0})
    .then(report => console.log(JSON.stringify(report)));
"""
ERROR = 0


def validate(glb):
    """Fails on any error. Gives the report: `["issues"]["numWarnings"]`, `["info"]["totalVertexCount"]`..."""
    package = Path(sys.prefix) / "node_modules" / "gltf-validator"
    assert package.is_dir(), f"run: npm install --prefix {sys.prefix} gltf-validator"
    result = subprocess.run(["node", "-e", SCRIPT, package], input=glb, capture_output=True, timeout=120)
    assert result.returncode == 0, result.stderr.decode()
    report = json.loads(result.stdout)
    errors = [message for message in report["issues"]["messages"] if message["severity"] == ERROR]
    assert not errors, errors[:10]
    return report
