"""A composed recording of a training loop under --ops, whose every figure is known."""

from support import compose

US, MIB = 1000, 1 << 20
STEPS, STEP_NS, GAP_NS = 20, 5000 * US, 4000 * US
GEMM, PLAIN = "nvjet_sm90_tst_256x128_64x4_1x2_h_bz_coopA_TNT", "add_kernel"
M, K, N = 1024, 2048, 4096
PRODUCT = 2 * M * K * N
H100 = {"id": 0, "name": "NVIDIA H100 80GB HBM3", "major": 9, "minor": 0, "sms": 132, "clock_khz": 1980000}
LOADER, MODEL, BACKWARD, OPTIMIZER = 10, 11, 12, 13  # Lines of train.py.


class Job:
    def __init__(self, device=H100):
        self.rows = [("device", device), ("context", {"time": 0, "id": 1, "device": 0})]
        self.frames, self.now, self.correlation = {}, 1000 * US, 0

    def frame(self, parent, kind, name, **columns):
        row = {"parent": parent, "kind": kind, **({"name": name} if name else {}), **columns}
        if str(row) not in self.frames:
            self.frames[str(row)] = len(self.frames) + 1
            self.rows.append(("frame", row))
        return self.frames[str(row)]

    def line(self, number):
        return self.frame(0, "python", "<module>", source="/home/me/train.py", line=number)

    def library(self, parent, name, file):
        return self.frame(parent, "python", name, source=f"/venv/site-packages/torch/{file}", line=1)

    def operator(self, parent, name, shapes, dtype="bfloat16", arguments=None):
        values = {"arguments": str(arguments)} if arguments else {}
        return self.frame(parent, "operator", name, shapes=str(shapes), type=dtype, **values)

    def call(self, name, stack, ns=4 * US, **more):
        self.correlation += 1
        times = {"start": self.now, "end": self.now + ns, "correlation": self.correlation}
        self.rows.append(("api", {**times, "thread": 42, "name": name, "result": 0, "stack": stack, **more}))

    def kernel(self, stack, name, start, ns, **more):
        place = {"correlation": self.correlation, "device": 0, "context": 1, "stream": 7, "flags": 0}
        times = {} if start is None else {"start": start, "end": start + ns}
        self.rows.append(("kernel", {**times, **place, "name": name, "stack": stack, **more}))

    def run(self, stack, ns, kernel=PLAIN, timed=None):
        """One call of an operator, which launches one kernel. `timed` is for the light engine."""
        self.call("cudaLaunchKernel", stack)
        sample = {} if timed is None else {"issued": self.now, **({"weight": 2} if timed else {"flags": 32})}
        self.kernel(stack, kernel, None if timed is False else self.now + 5 * US, ns, **sample)
        self.rows.append(
            ("operator", {"start": self.now - US, "end": self.now + 5 * US, "thread": 42, "stack": stack})
        )
        self.now += ns + 5 * US

    def tensor(self, action, address, size, allocated, reserved, stack=0):
        self.now += US
        block = {"time": self.now, "action": action, "address": address, "bytes": size, "device": 0}
        self.rows.append(("tensor", {**block, "stack": stack, "allocated": allocated, "reserved": reserved}))

    def layer(self, number):
        """The stack of a layer's product."""
        model = self.frame(self.line(MODEL), "module", None, type="Net")
        block = self.frame(model, "module", f"layers.{number}", type="Block")
        linear = self.frame(block, "module", f"layers.{number}.up", type="Linear")
        return self.operator(
            self.operator(linear, "aten::linear", [[M, K], [N, K], []]), "aten::mm", [[M, K], [K, N]]
        )

    def write(self, path, status=0):
        return compose(
            path, *self.rows, ("ending", {"time": self.now, "how": "exit", "status": status, "settled": 1})
        )


def training(path, backward_us=100, light=False, samples=True):
    """A step waits for its loader, then runs layers of 50 and 30 us, backward, and an optimizer of 20 us."""
    job = Job()
    job.rows += [("fact", {"key": "engine", "value": "light"})] * light
    for step in range(STEPS):
        start, timed = job.now, (step % 4 < 2 if light else None)
        job.rows.append(
            ("level", {"time": start, "device": 0, "name": "energy_joules", "value": 900 + 1.5 * step})
        )
        waiting = job.library(job.line(LOADER), "__next__", "utils/data/dataloader.py")
        for time in range(start + 500 * US, start + GAP_NS, 1000 * US) if samples else ():
            job.rows.append(
                (
                    "cpu_sample",
                    {"time": time, "thread": 42, "stack": waiting, "weight_ns": 1000 * US, "idle": 1},
                )
            )
        job.now += GAP_NS
        job.run(job.layer(0), 50 * US, GEMM, timed)
        job.run(job.layer(1), 30 * US, GEMM + "2", timed)
        for layer in (1, 0):
            caller = job.library(job.line(BACKWARD), "backward", "autograd/__init__.py")
            node = job.frame(caller, "backward", "MmBackward0", forward=job.layer(layer))
            job.run(job.operator(node, "aten::mm", [[K, M], [M, N]]), backward_us * US, GEMM + "3", timed)
        stepping = job.frame(job.line(OPTIMIZER), "operator", "Optimizer.step#SGD.step")
        job.run(job.operator(stepping, "aten::add_", [[K, N], [K, N], []]), 20 * US, PLAIN, timed)
        job.now = start + STEP_NS
    return job.write(path)


def leaking(path, tensors=True, older=0):
    """Each step keeps 4 MiB from each layer and frees 1 MiB, until 2 MiB cannot be had."""
    job, held = Job(), older
    for step in range(STEPS):
        for layer in (0, 1):
            if tensors:
                held += 4 * MIB
                job.tensor(
                    "allocate", (2 * step + layer + 1) << 24, 4 * MIB, held, 512 * MIB, job.layer(layer)
                )
            job.run(job.layer(layer), 50 * US, GEMM + str(layer))
        if tensors:
            job.tensor("allocate", 4096, MIB, held + MIB, 512 * MIB, job.line(OPTIMIZER))
            job.tensor("release", 4096, MIB, held, 512 * MIB)
        job.now += 30 * US
    job.tensor("failure", 0, 2 * MIB, older + 160 * MIB, 512 * MIB, job.line(BACKWARD))
    return job.write(path, status=1)
