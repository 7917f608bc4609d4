"""Task durations for the plain model, in Python's own integers."""

import math
from itertools import pairwise

import numpy as np

from workloads import Exponential, LogNormal, Profile, Recorded


def microseconds(seconds):
    return round(seconds * 1_000_000)


def split_mix(key, value):
    bits = (key + (value + 1) * 0x9E3779B97F4A7C15) % 2**64
    for shift, factor in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB)):
        bits = (bits ^ bits >> shift) * factor % 2**64
    return (bits ^ bits >> 31) >> 1


def uniforms(seed, *path):
    key = int(np.random.SeedSequence(seed, spawn_key=(0,)).generate_state(1)[0])
    for step in path:
        key = split_mix(key, step)
    return [((split_mix(key, index) >> 11) + 0.5) / 2**52 for index in range(3)]


def drawn_level(levels, held, chance, farther):
    for index, (low, high) in enumerate(pairwise(levels)):
        if low < held < high:
            nearness = (held - low) / (high - low)
            return index + (chance < (1 - nearness if farther else nearness))
    return min(range(len(levels)), key=lambda index: abs(levels[index] - held))


def task_duration(name, stage, wave, held, cluster, kind):
    """`name` is (seed, job, stage, task)."""
    first, second, third = uniforms(*name)
    model = stage.duration
    duration = model.nominal_s * 1e6
    if isinstance(model, Profile):
        level = drawn_level(model.levels, held, second, cluster.farther_level)
        samples = getattr(model, wave)[level]
        duration = microseconds(samples[int(first * len(samples))])
    elif isinstance(model, Recorded):
        duration = microseconds(model.seconds[name[-1]])
    elif isinstance(model, Exponential):
        duration *= -math.log(first)
    elif isinstance(model, LogNormal):
        normal = math.sqrt(-2 * math.log(first)) * math.cos(2 * math.pi * second)
        duration *= math.exp(model.sigma * normal - model.sigma**2 / 2)
    if cluster.stragglers and third < cluster.stragglers.chance:
        duration *= cluster.stragglers.factor
    if (own_s := stage.seconds_by_class.get(cluster.classes[kind].name)) is not None:
        share = duration / (model.nominal_s * 1e6) if model.nominal_s else 1
        return math.floor(microseconds(own_s) * share + 0.5)
    return math.floor(duration / cluster.classes[kind].speed + 0.5)
