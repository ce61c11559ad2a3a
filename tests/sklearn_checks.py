"""Runs scikit-learn's estimator checks, and holds each expected failure to its reason."""

import warnings

from sklearn.utils.estimator_checks import check_estimator


def assert_passes_checks(estimator, expected_failures):
    """`expected_failures` maps a check's name to the reason why it cannot pass.

    A listed check that passes, or that no longer exists, is an error too, so the list stays true.
    """
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        results = check_estimator(
            estimator, expected_failed_checks=expected_failures, on_skip=None, on_fail=None
        )
    failures = [
        f"{result['check_name']}: {result['exception']!r}"
        for result in results
        if result["status"] == "failed"
    ]
    assert not failures, "\n".join(failures)
    still_failing = {result["check_name"] for result in results if result["status"] == "xfail"}
    assert still_failing == set(expected_failures)
    # scikit-learn runs next to nothing on an estimator whose tags rule out a 2D array.
    assert sum(result["status"] == "passed" for result in results) > 2 * len(expected_failures)
