"""The inverse of a layer's damped Hessian, as weight quantizers need it, and the error of rounding by it."""

import numpy as np

import outcore

random = np.random.default_rng(0)
samples, features = 400, 600
activations = random.standard_normal((samples, features)).astype(np.float16)

# With fewer samples than features the Hessian is singular, so 1% of its mean diagonal is added.
hessian = outcore.gram(activations, out=outcore.Matrix())
inverse = outcore.inv(hessian, assume="spd", jitter_relative=0.01, verify=True)
print(f"damping {outcore.last_report()['result']['jitter']:.2f}")

# Each weight's rounding error is passed on to those not yet rounded, along a row of the inverse's factor.
factor = outcore.cholesky(inverse, upper=True)
weights = 4 * random.standard_normal(features)
rounded = weights.copy()
for i in range(features):
    rounded[i:] -= (rounded[i] - round(rounded[i])) / factor[i, i] * factor[i, i:]

plain, informed = (np.linalg.norm(activations @ (w - weights)) for w in (weights.round(), rounded))
print(f"output error, relative to plain rounding: {informed / plain:.2f}")
