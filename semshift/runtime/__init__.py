"""Utilities for every layer: CPU and memory limits, progress reporting, and SIMD kernels."""
