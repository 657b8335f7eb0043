"""What a new process pays."""

from .common import BACKENDS, use


def timeraw_import():
    return "import lrabstain"


class FirstCall:
    params = BACKENDS
    param_names = ("backend",)

    def setup(self, backend):
        use(backend)

    def timeraw_partial_order(self, backend):
        return f"""
        import lrabstain as lr
        lr.use_backend({backend!r})
        lr.PlackettLuce([5.0, 3.0, 2.9, 0.1]).partial_order(0.75)
        """
