"""Compiles functions with XLA, on the devices that have it."""

import functools
from collections.abc import Callable
from typing import Any

import tensorflow as tf

from tfkge._support import machine

Compiler = Callable[[Callable[..., Any]], Callable[..., Any]]


def uncompiled(function: Callable[..., Any]) -> Callable[..., Any]:
    return function


def xla(function: Callable[..., Any]) -> Callable[..., Any]:
    machine.keep_freed_memory()
    return tf.function(function, jit_compile=has_xla(), autograph=False)


@functools.cache
def has_xla() -> bool:
    """Plug-in devices, such as Apple's GPUs, have none, and nor do some builds of TensorFlow."""
    devices = {device.device_type for device in tf.config.get_visible_devices()}
    has_cuda = tf.test.is_built_with_cuda() or tf.test.is_built_with_rocm()
    return tf.test.is_built_with_xla() and devices <= ({"CPU", "GPU"} if has_cuda else {"CPU"})
