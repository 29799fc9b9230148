"""Recovers the costs of the bus engine model from simulated decisions, by maximum likelihood.

The cost of a pair is `features @ parameters`. The derivative of the soft values in a parameter is the value
of its feature under the logit policy, so one `solve` and one `evaluate` give the likelihood and its gradient.
"""

import numpy as np

import certmdp

TRUE_PARAMETERS = np.array([10.0, 2.5])
INCREMENT_PROBABILITIES = (0.35, 0.6, 0.05)
FEATURES = ["replacements", "mileage"]


def solve_model(parameters):
    costs = {"replacement_cost": float(parameters[0]), "maintenance_cost": float(parameters[1])}
    model = certmdp.examples.bus_engine(
        **costs, no_bin=INCREMENT_PROBABILITIES[0], two_bins=INCREMENT_PROBABILITIES[2]
    )
    return certmdp.solve(model, temperature=1.0, tolerance=1e-8)


def simulate_counts(parameters, buses=500, months=400, seed=0):
    """The count of each action at each mileage."""
    rng, probabilities = np.random.default_rng(seed), solve_model(parameters).choice_probabilities
    counts, mileage = np.zeros(probabilities.shape), np.zeros(buses, int)
    for _ in range(months):
        replaced = (rng.random(buses) < probabilities[mileage, 1]).astype(int)
        np.add.at(counts, (mileage, replaced), 1)
        driven = rng.choice(len(INCREMENT_PROBABILITIES), buses, p=INCREMENT_PROBABILITIES)
        mileage = np.minimum(mileage * (1 - replaced) + driven, len(counts) - 1)
    return counts


def compute_scores(solution):
    """The derivatives of the log choice probabilities, by state, action and parameter."""
    model = solution.mdp
    value_derivatives = certmdp.evaluate(model, solution, rewards=FEATURES, tolerance=1e-8).values
    models = [model.with_rewards(costs=model.measures[name]) for name in FEATURES]
    q_derivatives = np.stack(
        [certmdp.q_values(*arguments) for arguments in zip(models, value_derivatives.T, strict=True)], axis=-1
    )
    return value_derivatives[:, None, :] - q_derivatives


def estimate_parameters(counts, parameters=(1.0, 0.0)):
    """Fisher scoring, with its steps halved until the likelihood rises. Also returns the standard errors."""
    parameters, solution = np.array(parameters), solve_model(parameters)
    for _ in range(100):
        score = compute_scores(solution)
        expected = counts.sum(axis=1, keepdims=True) * solution.choice_probabilities
        covariance = np.linalg.inv(np.einsum("sa,sai,saj->ij", expected, score, score))
        step, errors = covariance @ np.einsum("sa,sai->i", counts, score), np.sqrt(covariance.diagonal())
        if (np.abs(step) < 0.01 * errors).all():
            return parameters, errors
        likelihood = np.vdot(counts, solution.log_choice_probabilities)
        while (
            np.vdot(counts, (solution := solve_model(parameters + step)).log_choice_probabilities)
            < likelihood
        ):
            step /= 2
        parameters = parameters + step
    raise RuntimeError("the estimate did not converge")


if __name__ == "__main__":
    for name, *results in zip(
        FEATURES, TRUE_PARAMETERS, *estimate_parameters(simulate_counts(TRUE_PARAMETERS)), strict=True
    ):
        print("cost of {}: true {:.2f}, estimated {:.2f}, standard error {:.2f}".format(name, *results))
