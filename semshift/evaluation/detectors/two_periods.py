"""The autoencoder and the predictor, on the first and last period only."""

import numpy as np

from semshift.evaluation.protocol import EvaluationProtocol


def _compute_endpoint_error(protocol: EvaluationProtocol, model_name: str) -> np.ndarray:
    endpoint_protocol = protocol.select_endpoint_periods()
    return np.nanmean(
        endpoint_protocol.train_model(model_name)(endpoint_protocol.vectors[endpoint_protocol.fold.test]), 1
    )


METHODS = {
    "LSTM_r": lambda protocol: _compute_endpoint_error(protocol, "autoencoder"),
    "LSTM_f": lambda protocol: _compute_endpoint_error(protocol, "predictor"),
}
