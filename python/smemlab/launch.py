"""A kernel with its grid: every way of executing it, and what can be said without doing so.

Each feature is imported when it is first used, which keeps a plain run quick to start.
"""

from __future__ import annotations

import operator
from typing import TYPE_CHECKING, Any

from smemlab.errors import ArgumentError
from smemlab.plan import Execution, Plan, print_output

if TYPE_CHECKING:
    from smemlab.entry import Dim3
    from smemlab.kernel import Kernel


class Launch:
    """What `kernel[grid, block, shared_bytes]` gives. It can be used again, and by any thread.

    A method that takes the kernel's arguments executes it, and leaves the results in the arrays.
    `timeout` is in seconds, and `workers` is the number of CPU threads.
    """

    __slots__ = ("_kernel", "_plan")

    def __init__(self, kernel: Kernel, plan: Plan) -> None:
        self._kernel = kernel
        self._plan = plan

    @property
    def kernel(self) -> Kernel:
        return self._kernel

    @property
    def grid(self) -> Dim3:
        return self._plan.grid

    @property
    def block(self) -> Dim3:
        return self._plan.block

    @property
    def shared_bytes(self) -> int:
        """The size of dynamic shared memory."""
        return self._plan.shared_bytes

    def run(
        self,
        *args: Any,
        backend: str = "cpu",
        build: str = "optimized",
        schedule: int | None = None,
        workers: int | None = None,
        timeout: float | None = None,
    ) -> None:
        """Runs at full speed, unchecked. What would stop a GPU still raises HazardError.

        `schedule` is a seed: warps then run one at a time, in an order that lets a race show.
        """
        plan = self._plan
        if backend != "cpu":
            raise ArgumentError(f"backend must be 'cpu' or 'cuda', not {backend!r}")
        packet = plan.bind(args)
        result = plan.launch(packet, build, workers, timeout, schedule)
        if result is not None:
            from smemlab.checking import raise_if_stopped

            print_output(result)
            raise_if_stopped(Execution(plan, build, packet, result))

    def __repr__(self) -> str:
        sizes = f"{self.grid}, {self.block}, {self.shared_bytes}"
        return f"<smemlab.Launch {self._kernel.name}[{sizes}]>"

    def __reduce__(self) -> tuple[Any, ...]:
        return operator.getitem, (self._kernel, (self.grid, self.block, self.shared_bytes))
