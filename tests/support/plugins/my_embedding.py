from dataclasses import replace

from semshift.embeddings.methods import twec
from semshift.embeddings.trajectories import unit


def train_normalized(training):
    for model in twec.train(training):
        yield replace(model, vectors=unit(model.vectors))
