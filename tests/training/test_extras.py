"""What a user without the `train` extra is told."""

import subprocess
import sys


def test_training_without_tensorboard_names_the_extra():
    code = "import sys; sys.modules['tensorboard'] = None; from bodycast.cli import main; "
    code += "sys.exit(main(['train', 'dataset', '-o', 'run']))"
    run = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert run.returncode == 1
    assert run.stderr.startswith("bodycast: Training needs the `train` extra")
