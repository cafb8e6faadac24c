"""Watch a deployed model's outcomes, and stop once its error is proven to be above 5%."""

import numpy as np

import errbound

rng = np.random.default_rng(0)
monitor = errbound.Monitor(binary=True, require=0.05)
for day in range(1, 31):
    monitor.update(rng.random(100) < 0.08)  # the day's outcomes; the true error is 8%
    print(f"Day {day}: error {monitor.certificate.bounds_in_words}")
    if monitor.alarm:
        print(f"The alarm rang at row {monitor.n:,}.")
        break
