"""Training's tests run on a GPU wherever there is one. These marks are for what only it can do."""

import shutil

import pytest

needs_gpu = pytest.mark.skipif(not shutil.which("nvidia-smi"), reason="there is no NVIDIA GPU")
