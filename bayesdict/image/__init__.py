"""Denoising and inpainting with the dictionary's posterior. :doc:`/images` describes the method."""

from bayesdict.image.canvas import Restoration
from bayesdict.image.restoration import denoise, inpaint

__all__ = ["Restoration", "denoise", "inpaint"]
