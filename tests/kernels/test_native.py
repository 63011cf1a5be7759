import shutil
import subprocess

import pytest

from teecost.hosts import native
from teecost.study import PROJECT

pytestmark = pytest.mark.slow


def without_address_randomisation():
    """Older thread sanitizers need that on recent kernels. A container may not allow it."""
    prefix = ["setarch", "-R"]
    allowed = shutil.which("setarch") and subprocess.run([*prefix, "true"]).returncode == 0
    return prefix if allowed else []


# The first build also has every program, so that none has a warning.
@pytest.mark.parametrize(
    "sanitizers", ["address,undefined", pytest.param("thread", marks=pytest.mark.thorough)]
)
def test_native_tests_pass_under_the_sanitizers_without_a_warning(tmp_path, sanitizers):
    native.compile_tree(tmp_path, "-DTEECOST_TESTS=ON", f"-DTEECOST_SANITIZE={sanitizers}")
    prefix = without_address_randomisation() if sanitizers == "thread" else []
    done = subprocess.run([*prefix, tmp_path / "teecost-tests"], capture_output=True, text=True)
    assert done.returncode == 0 and "[  PASSED  ]" in done.stdout, done.stdout + done.stderr


@pytest.mark.thorough
def test_native_tests_pass_on_aarch64_with_neon(tmp_path):
    libraries = PROJECT / "build/arm-libraries"
    compiler, qemu = map(shutil.which, ("aarch64-linux-gnu-g++", "qemu-aarch64"))
    if not (compiler and qemu and libraries.is_dir()):
        pytest.skip("it needs g++-aarch64-linux-gnu, qemu-user and scripts/fetch-arm-libraries")
    system = ("-DCMAKE_SYSTEM_NAME=Linux", "-DCMAKE_SYSTEM_PROCESSOR=aarch64")
    folders = (
        f"-D{name}_DIR={libraries}/lib/aarch64-linux-gnu/cmake/{name}" for name in ("hwy", "GTest")
    )
    options = (*system, *folders, f"-DCMAKE_CXX_COMPILER={compiler}", "-DTEECOST_TESTS=ON")
    native.compile_tree(tmp_path, *options, target="teecost-tests")
    # Graviton2's core, which has NEON and no SVE.
    command = [qemu, "-cpu", "neoverse-n1", "-L", "/usr/aarch64-linux-gnu"]
    done = subprocess.run([*command, tmp_path / "teecost-tests"], capture_output=True, text=True)
    assert done.returncode == 0 and "[  PASSED  ]" in done.stdout, done.stdout + done.stderr
    assert "[       OK ] Isas.IncludeNeon" in done.stdout
