"""`basketry compile` leaves nothing for a later run to compile."""

import subprocess
import sys

# In a process of its own, so that no other test's calls count.
SCRIPT = """
import gc, importlib, pathlib
import basketry
from basketry.cli import main
from basketry.engine.native.internals import Kernel
from basketry.engine.walk import advance

assert main(["compile"]) == 0
package = pathlib.Path(basketry.__file__).parent
for path in package.rglob("*.py"):
    if b"kernel\\ndef " in path.read_bytes():
        importlib.import_module(".".join(path.relative_to(package.parent).with_suffix("").parts))
for kernel in filter(lambda thing: type(thing) is Kernel, gc.get_objects()):
    if not kernel.signatures:
        print("never called:", kernel.__module__, kernel.__name__)
print(sum(walk.traits["has_masks"] for (walk,) in advance.signatures), "walks")
"""


def test_every_kernel_is_reached():
    done = subprocess.run([sys.executable, "-c", SCRIPT], capture_output=True, text=True)
    assert done.stdout.splitlines() == ["5 walks"], done.stdout + done.stderr
    assert "Everything is compiled" in done.stderr
