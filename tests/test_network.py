import numpy as np
from scipy.special import expit, softmax

from tswt_sklearn._models.network import Network, fit_network
from tswt_sklearn._models.stacking import estimate_priors, fit_votes

SETTINGS = {"n_units": 16, "n_steps": 600, "weight_decay": 0.0}


def test_log_odds_by_hand():
    network = Network(np.array([[1.0, -1], [-1, 0]]), np.array([[2.0, 5, 1]]))
    np.testing.assert_array_equal(network.log_odds(np.array([[3.0], [-1]])), [[5], [6]])


def test_it_learns_exclusive_or_in_any_units(rng):
    signs = rng.normal(size=(4000, 2))
    rows, y = np.float32(signs * [1, 50] + [100, 0]), np.intp(signs.prod(axis=1) > 0)
    network = fit_network(rows[:2000], y[:2000], 0.0, **SETTINGS)
    assert np.mean(network.log_odds(rows[2000:]).argmax(axis=1) == y[2000:]) > 0.95


def test_its_probabilities_are_the_true_ones(rng):
    x = rng.normal(size=(20_000, 1)).astype(np.float32)
    network = fit_network(x, np.intp(rng.random(len(x)) < expit(2 * x[:, 0])), 0.0, **SETTINGS)
    assert np.abs(softmax(network.log_odds(x), axis=1)[:, 1] - expit(2 * x[:, 0])).mean() < 0.02


def test_of_two_equal_inputs_it_trusts_the_less_noisy(rng):
    x = rng.normal(size=2000).astype(np.float32)
    network = fit_network(np.c_[x, x], np.intp(x > 0), np.array([0.1, 1.0]), **SETTINGS)
    assert network.log_odds(np.array([[1.0, -1], [-1, 1]])).argmax(axis=1).tolist() == [1, 0]


def test_votes_undo_a_temperature_and_ignore_a_useless_model(rng):
    truth = 3 * rng.normal(size=(4000, 3))
    y = (truth + rng.gumbel(size=truth.shape)).argmax(axis=1)
    votes = fit_votes(np.stack([2 * truth, 3 * rng.normal(size=truth.shape)]), y)
    np.testing.assert_allclose(votes, [0.5, 0], atol=0.08)


def test_priors_are_found_among_unlabelled_rows(rng):
    x = rng.normal(size=5000) + 3 * (rng.random(5000) < 0.1)
    log_likelihoods = -((x[:, None] - [0, 3]) ** 2) / 2
    found = estimate_priors(log_likelihoods, np.array([10**6, 50, 50]))
    np.testing.assert_allclose(found, [0.9, 0.1], atol=0.02)
    np.testing.assert_allclose(estimate_priors(np.empty((0, 2)), np.array([0, 3, 1])), [0.75, 0.25])
