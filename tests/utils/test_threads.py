import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest
from sklearn.datasets import load_iris
from threadpoolctl import threadpool_info, threadpool_limits

from dbcascade import DeepBeliefCascadeClassifier
from dbcascade.utils.threads import limit_blas_threads

FORK_SCRIPT = """
import multiprocessing, sys
import numpy as np
from dbcascade import load, save
from dbcascade.models.registry import build_estimator

X = np.random.default_rng(0).random((20_000, 10))
params = {"n_estimators": 3, "n_jobs": 2, "random_state": 0}
model = build_estimator(sys.argv[1], params, "regression")
save(model.fit(X, X[:, 0]), "model.dbc")
for predict in (lambda: model.predict(X), lambda: load("model.dbc").predict(X)):
    child = multiprocessing.get_context("fork").Process(target=predict, daemon=True)
    child.start()
    child.join(20)
    print(child.exitcode)
"""


def get_blas_thread_counts():
    return {pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "blas"}


def test_blas_limit_lasts_until_last_overlapping_caller_exits():
    with threadpool_limits(2):
        first, second = limit_blas_threads(), limit_blas_threads()
        first.__enter__()
        second.__enter__()
        first.__exit__(None, None, None)
        assert get_blas_thread_counts() == {1}
        second.__exit__(None, None, None)
        assert get_blas_thread_counts() == {2}


def test_concurrent_predict_restores_blas_thread_count():
    X, y = load_iris(return_X_y=True)
    model = DeepBeliefCascadeClassifier(width=4, epochs=1, n_layers=1, random_state=0).fit(X, y)
    with threadpool_limits(2), ThreadPoolExecutor(4) as pool:
        predictions = list(pool.map(model.predict, [X] * 40))
        assert get_blas_thread_counts() == {2}
    assert all((y_pred == predictions[0]).all() for y_pred in predictions)


@pytest.mark.skipif(sys.platform != "linux", reason="fork is safe only on Linux")
@pytest.mark.parametrize("model_kind", ["gbdt", "xgboost"])
def test_process_forked_after_threaded_fit_can_predict(model_kind):
    command = [sys.executable, "-c", FORK_SCRIPT, model_kind]
    process = subprocess.run(command, capture_output=True, text=True)
    assert process.stdout.split() == ["0", "0"], process.stderr
