"""Runs the blocks that declare a `BlockState`. Kernels without such a block contain none of this code."""
