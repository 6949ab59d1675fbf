"""`task=baselines`: the paper's table of baselines and models, on the paper's split."""

from typing import Any

import numpy as np

from semshift.errors import require, require_choice
from semshift.evaluation.gold import load_gold_labels
from semshift.evaluation.protocol import EvaluationProtocol
from semshift.evaluation.result import EvaluationJob, EvaluationResult, aggregate_over_seeds
from semshift.evaluation.settings import TaskCapabilities
from semshift.models.settings import TASK_SPECS
from semshift.registry import DETECTORS, declare_capabilities
from semshift.reporting.plots import charts
from semshift.stats.ranking_metrics import compute_rank_metrics

RANDOM_RUN_COUNT = 1000


@declare_capabilities(TaskCapabilities(options=("path", "methods", "over_i", "epochs")))
def run_evaluation(job: EvaluationJob) -> EvaluationResult:
    """Evaluate each method of `task.methods` on the paper's split, averaged over the seeds."""
    labels = load_gold_labels(job)
    require(set(labels.values()) <= {0, 1}, f"{job.task.path} has graded labels, and task=baselines needs binary ones.")
    changed_words = {word for word, label in labels.items() if label}
    available_methods = ["RAND", *DETECTORS.built_ins, *TASK_SPECS]
    methods = job.task.methods or available_methods
    for method_name in methods:
        if "." not in method_name:
            require_choice("task.methods", method_name, available_methods)

    rows, input_length_rows, plots = [], [], {}
    for seed in job.seeds:
        protocol = EvaluationProtocol.from_job(job, changed_words, seed)
        test_rows, periods = protocol.fold.test, job.run.periods
        changed_mask = protocol.changed_mask[test_rows]
        require(changed_mask.any(), "None of the changed words has a vector in every period.")
        for method_name in methods:
            if method_name == "RAND":
                random_runs = [
                    compute_rank_metrics(random_scores, changed_mask)
                    for random_scores in np.random.default_rng(seed).random((RANDOM_RUN_COUNT, len(test_rows)))
                ]
                metrics = {
                    key: float(np.mean([run_metrics[key] for run_metrics in random_runs])) for key in random_runs[0]
                }
            elif method_name not in TASK_SPECS:
                metrics = compute_rank_metrics(DETECTORS.resolve(method_name)(protocol), changed_mask)
            else:
                errors = protocol.train_model(method_name)(protocol.vectors[test_rows])
                metrics = compute_rank_metrics(np.nanmean(errors, 1), changed_mask)
                words = [protocol.words[row] for row in test_rows[changed_mask][:100]]
                plots["error_heat_map"] = charts.plot_heat_map(
                    words, periods, errors[changed_mask][:100], f"Error of the {method_name} model", "Cosine distance"
                )
                input_length_rows += _evaluate_input_lengths(protocol, method_name) if job.task.over_i else []
            rows.append({"method": method_name, **metrics})

    summary: dict[str, Any] = {"coverage": int(changed_mask.sum()) / len(changed_words), "test_words": len(test_rows)}
    if input_length_rows:
        summary["by_i"] = aggregate_over_seeds(input_length_rows, "method", "i").to_dicts()
        plots["mean_rank_by_i"] = charts.plot_lines(
            summary["by_i"],
            ("i", "Periods read, i"),
            charts.MEAN_RANK_AXIS,
            "method",
            "mu_r by the number of periods read",
        )
        rows += [
            {key: value for key, value in row.items() if key != "i"} | {"method": f"{row['method']}, every i"}
            for row in input_length_rows
        ]
    return EvaluationResult(aggregate_over_seeds(rows, "method"), summary, plots)


def _evaluate_input_lengths(protocol: EvaluationProtocol, method_name: str) -> list[dict[str, Any]]:
    test_rows, offset = protocol.fold.test, int(not TASK_SPECS[method_name].predicts_future)
    rows = []
    for input_period_count in range(1 + offset, protocol.vectors.shape[1] + offset):
        scores = np.nanmean(protocol.train_model(method_name, input_period_count)(protocol.vectors[test_rows]), 1)
        rows.append(
            {
                "method": method_name,
                "i": input_period_count,
                **compute_rank_metrics(scores, protocol.changed_mask[test_rows]),
            }
        )
    return rows
