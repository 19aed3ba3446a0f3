import subprocess
import sys
from pathlib import Path

import pytest
from harness import thorough

LINES_ARE_TEXT = "import schemathesis\nschemathesis.serializer.alias('application/x-ndjson', 'text/plain')"


@pytest.mark.parametrize("phase", ["coverage", thorough("fuzzing")])
@pytest.mark.parametrize("new_database", [thorough("sqlite"), "postgresql"], indirect=True, scope="session")
def test_schemathesis_finds_no_server_error(idle_site, tmp_path, phase):
    site = idle_site
    site.serve()
    user = site.user("admin")
    user.upload("a.csv", "n\n1\n")
    run = user.run("triggers: [{cron: 0 0 1 1 *}]\nnodes: {out: {type: read, path: a.csv}}")
    real = {"/runs/": {"id": run["id"], "name": "out"}, "/workflows/[^/]+/": {"name": "flow"}}
    real |= {"/users/": {"name": site.user().name}, "/tokens/": {"id": "0"}}  # It must not lock itself out.
    settings = "".join(
        f"[[operations]]\ninclude-path-regex = '{path}'\nparameters = {{ {', '.join(f'{k} = {v!r}' for k, v in values.items())} }}\n"
        for path, values in real.items()
    )
    (tmp_path / "lines.py").write_text(LINES_ARE_TEXT)
    (tmp_path / "schemathesis.toml").write_text(f"hooks = 'lines'\n{settings}")
    options = f"--checks not_a_server_error --seed 1 --max-examples 10 --phases {phase} --suppress-health-check all"
    command = [Path(sys.executable).with_name("schemathesis"), "run", f"{site.url}/openapi.json", *options.split()]
    command += ["--header", f"Authorization: Bearer {user.token}"]
    command += ["--exclude-operation-id", "test_connection"]  # It would try to reach the URLs that it makes up.
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, timeout=600)
    assert done.returncode == 0, done.stdout[-6000:]
    assert "Traceback" not in site.log.read_text()
    assert user.look("/me")["role"] == "admin"
