"""Runs the suite's instructions on the emulator. As a script, prints a digest of each."""

import json
import tempfile
from pathlib import Path

import smemlab
from conformance import instructions, recording
from conformance.forms import THREADS
from conformance.operands import CASES


def run_batch(batch, threads=THREADS, cases=CASES):
    """Pairs each form with its results."""
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "forms.ptx")
        path.write_text(batch.ptx())
        operands, results = batch.arguments()
        smemlab.load(path)["forms"][cases // threads, threads].run(operands, results, workers=1)
    return batch.results(results)


def vectorised_digests():
    batch = instructions.vectorised_batch()
    return {form.name: recording.digest(row) for form, row in run_batch(batch)}


if __name__ == "__main__":
    print(json.dumps(vectorised_digests()))
