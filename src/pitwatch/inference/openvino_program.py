"""A compiled OpenVINO graph that any number of threads may run."""

import threading
from collections.abc import Callable, Mapping, Sequence
from queue import Empty, SimpleQueue

import numpy as np
import openvino as ov

from pitwatch.boxes import Floats

Outputs = Mapping[str, Floats]


class Program:
    _first_call = threading.Lock()
    _any_has_run = False

    def __init__(self, compiled: ov.CompiledModel) -> None:
        self._compiled = compiled
        self._names = {name: at for at, out in enumerate(compiled.outputs) for name in out.names}
        self._dtypes = [one.element_type.to_dtype() for one in compiled.inputs]
        self._idle: SimpleQueue[ov.InferRequest] = SimpleQueue()

    def __call__[Result](
        self, inputs: Sequence[np.ndarray], read: Callable[[Outputs], Result]
    ) -> Result:
        """Each input becomes a batch of one. `read` is lent the outputs until it returns."""
        if Program._any_has_run:
            return self._run(inputs, read)
        # If two threads make a process's first call together, OpenVINO's bindings can deadlock:
        # one waits for the GIL inside a static initialiser, which the other, holding it, awaits.
        with Program._first_call:
            result = self._run(inputs, read)
            Program._any_has_run = True
            return result

    def _run[Result](
        self, inputs: Sequence[np.ndarray], read: Callable[[Outputs], Result]
    ) -> Result:
        try:
            request = self._idle.get_nowait()
        except Empty:
            request = self._compiled.create_infer_request()
        # By tensors, since `infer` spends a tenth of a small network's time on sorting out types.
        batches = [
            np.require(one[None], dtype, ["C", "W"])
            for one, dtype in zip(inputs, self._dtypes, strict=True)
        ]
        for at, batch in enumerate(batches):
            request.set_input_tensor(at, ov.Tensor(batch, shared_memory=True))
        request.start_async()
        request.wait()
        outputs = request.output_tensors
        result = read({name: outputs[at].data for name, at in self._names.items()})
        self._idle.put(request)
        return result
