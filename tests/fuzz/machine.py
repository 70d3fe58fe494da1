"""The state machine. `python -m tests.fuzz.machine 100000` runs that many steps."""

import random
import sys
import warnings
from collections import Counter

from hypothesis import HealthCheck, Phase, seed, settings, strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, rule, run_state_machine_as_test

import forgeax_lab as fx
from forgeax_lab.rhi.base.handle import Handle

from ..mistakes import kit
from ..support.checks import assert_computes
from .calls import SHADERS, Caller, Ref

STEPS_IN_A_RUN = 1000
outcomes = Counter()


def resolve(value, objects):
    if isinstance(value, Ref):
        return objects[value.number]
    if isinstance(value, dict):
        return {key: resolve(item, objects) for key, item in value.items()}
    return type(value)(resolve(item, objects) for item in value) if isinstance(value, (list, tuple)) else value


def stock(device):
    """Valid objects to start from, so that runs reach draws and dispatches early."""
    textures = [kit.texture(device), kit.texture(device), kit.texture(device, format="depth32float")]
    pipelines = [
        kit.compute_pipeline(device, SHADERS[0]),
        kit.render_pipeline(device),
        kit.render_pipeline(device, vertices=True),
    ]
    modules = [device.create_shader_module(code=code) for code in SHADERS]
    return [
        *textures,
        *(texture.create_view() for texture in textures),
        *pipelines,
        *modules,
        kit.buffer(device, 2048, 0x6FC),
    ]


class Twins(RuleBasedStateMachine):
    """Makes each call on both devices. Anything but an RhiError, and any difference in its code, fails."""

    @initialize(start=st.integers(0, 2**32))
    def open(self, start):
        null = fx.request_adapter(backend=fx.Null(max_tlas_instance_count=1000)).request_device()
        self.devices = (
            fx.request_adapter().request_device(required_features=null.features & fx.device().adapter.features),
            null,
        )
        self.sides = [dict(enumerate([device, device.queue, *stock(device)])) for device in self.devices]
        self.random, self.made = random.Random(start), len(self.sides[0])

    @rule(forget=st.integers(0, 11))
    def call(self, forget):
        call = Caller(self.random, self.sides[1]).make()
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", fx.RhiWarning)
            native, null = (
                fx.attempt(
                    getattr(resolve(call.target, side), call.method),
                    *resolve(call.arguments, side),
                    **resolve(call.options, side),
                )
                for side in self.sides
            )
        codes = ["ok" if outcome.ok else outcome.error.code for outcome in (native, null)]
        excused = codes[0] in ("feature-not-enabled", "shader-compile-failed")
        assert codes[0] == codes[1] or excused, f"{call}\nnative: {native.error}\nnull: {null.error}"
        assert "could not be described" not in (native.value if isinstance(native.value, str) else ""), native.value
        outcomes[call.method, codes[0]] += 1
        if isinstance(native.value, Handle):
            for side, outcome in zip(self.sides, (native, null), strict=True):
                side[self.made] = outcome.value
            self.made += 1
        if forget == 7 and len(self.sides[0]) > 30:
            number = self.random.choice(list(self.sides[0])[2:])
            for side in self.sides:
                del side[number]

    def teardown(self):
        if hasattr(self, "devices"):
            assert_computes(self.devices[0])


def run(steps, start=0):
    """Run until at least this many calls were made."""
    options = {
        "database": None,
        "deadline": None,
        "phases": [Phase.generate],
        "suppress_health_check": list(HealthCheck),
    }
    while outcomes.total() < steps:
        machine = seed(start + outcomes.total())(type("Twins", (Twins,), {}))
        run_state_machine_as_test(
            machine, settings=settings(max_examples=3, stateful_step_count=STEPS_IN_A_RUN, derandomize=False, **options)
        )
    return outcomes


if __name__ == "__main__":
    run(*map(int, sys.argv[1:]))
    for method in sorted({method for method, _ in outcomes}):
        print(f"{method:32}", {code: count for (name, code), count in outcomes.items() if name == method})
    print(outcomes.total(), "steps")
