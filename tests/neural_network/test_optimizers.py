import numpy as np

from dbcascade.neural_network.optimizers import ConjugateGradients


def test_conjugate_gradients_solve_a_quadratic_in_one_line_search_per_dimension():
    rng = np.random.default_rng(0)
    factor = rng.normal(size=(4, 4))
    expected = rng.normal(size=4)
    hessian = factor @ factor.T + 0.1 * np.eye(4)
    optimizer = ConjugateGradients([np.zeros(4)], line_searches=4)
    [parameters] = optimizer.parameters
    [gradient] = optimizer.gradients

    def compute_gradients():
        error = parameters - expected
        gradient[...] = hessian @ error
        return error @ hessian @ error / 2

    optimizer.step(compute_gradients, scalars=())
    np.testing.assert_allclose(optimizer.copy_parameters()[0], expected, atol=0.02)
