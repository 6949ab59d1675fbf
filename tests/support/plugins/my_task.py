from semshift.evaluation.result import EvaluationResult


def count_kinds(job):
    return EvaluationResult(job.run.ranking["kind"].value_counts(), {"term_count": len(job.run.ranking)})
