"""From losses, and what was paid for, to a Certificate. No other package makes one.

The package can be called: `errbound.certify(losses)` is `errbound.certify.values.certify`.
"""

from errbound.certify.callable_package import make_callable

make_callable(__name__)
