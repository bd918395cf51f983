"""6,373 features in the style of ComParE 2013: statistics of 65 contours and their deltas."""

from edge_agent.audio import SAMPLE_RATE

HOP = SAMPLE_RATE // 100
"""Samples from one frame of a contour to the next."""

HOP_S = HOP / SAMPLE_RATE
