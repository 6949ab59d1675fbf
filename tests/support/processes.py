"""Run the semshift command in a subprocess."""

import os
import subprocess
import sys
from pathlib import Path


def start_command(*arguments, prelude="", cwd, env=None):
    """Start semshift in a subprocess. `prelude` runs first, also in every process that Lightning spawns."""
    script_path = Path(cwd) / f"driver{abs(hash(prelude))}.py"
    if not script_path.exists():
        script_path.write_text(
            f"{prelude}\nif __name__ == '__main__':\n    from semshift.cli.main import main\n    main()\n"
        )
    command = [sys.executable, script_path, *map(str, arguments)]
    pipe_options = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    return subprocess.Popen(command, cwd=cwd, env=os.environ | (env or {}), **pipe_options)


def wait_for_exit(process, status=0, timeout=400):
    try:
        stdout, stderr = process.communicate(timeout=timeout)
    finally:
        process.kill()
    assert process.returncode == status, stdout + stderr
    return stdout + stderr


def run_command(*arguments, status=0, timeout=400, **options):
    return wait_for_exit(start_command(*arguments, **options), status, timeout)


def make_kill_prelude(pattern, skip=0, signal="SIGKILL"):
    """Return a prelude that truncates a partial file and kills the process before its rename to `pattern`."""
    return f"""
import os, re, signal, sys
matching_renames = []
def kill_on_rename(event, args):
    if event == "os.rename" and ".partial" in str(args[0]) and re.search({pattern!r}, str(args[1])):
        matching_renames.append(1)
        if len(matching_renames) == {skip} + 1:
            if os.path.isfile(args[0]) and os.stat(args[0]).st_nlink == 1:
                os.truncate(args[0], os.path.getsize(args[0]) // 2)
            signal.raise_signal(signal.{signal})
sys.addaudithook(kill_on_rename)
"""
