"""A problem loaded for a GPU."""

from __future__ import annotations

from eigencut._eigen.backends.cpu.workspace import CpuWorkspace
from eigencut._eigen.backends.cuda.blocks import CudaBlocks
from eigencut._eigen.backends.cuda.matrices import DeviceOperator
from eigencut._eigen.backends.cuda.multigrid import upload_hierarchy
from eigencut._eigen.backends.protocol import Storage
from eigencut._eigen.backends.workspace import Stage
from eigencut._runtime.lazy import cached_property


class CudaWorkspace(CpuWorkspace):
    """Supplies `CudaBlocks`.

    Coarsening and factorising visit one vertex after another, so they are left to the host. A hierarchy
    is then uploaded, but a factor is applied where it is. There is no coarse start, which would run on
    the host: the filter has come first, and its vectors serve.
    """

    @cached_property
    def device_operator(self) -> DeviceOperator:
        return DeviceOperator(self.operator)

    def blocks(self, stage: Stage, count: int, lanes: int) -> Storage:
        return (
            super().blocks(stage, count, lanes) if stage.method == "factorized" else self.device_blocks(stage)
        )

    def device_blocks(self, stage: Stage) -> Storage:
        """Panels on the device, with the hierarchy if the stage takes it."""
        levels = self.multigrid if stage.method == "multilevel" else None
        preconditioner = None if levels is None else upload_hierarchy(levels, stage.dtype)
        return CudaBlocks(self.device_operator, stage.dtype, preconditioner)
