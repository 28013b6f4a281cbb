r"""
Denoising and inpainting
========================

The patches of a picture are rows like any others. What does a posterior over their
dictionary give us that one best guess would not? It infers the noise level, it
takes missing pixels in its stride, and it says where it is unsure [Zhou2009]_.
"""

import matplotlib.pyplot as plt
import numpy as np
from scipy.interpolate import griddata
from scipy.ndimage import gaussian_filter
from sklearn.datasets import load_sample_image
from sklearn.feature_extraction import image as patching

from bayesdict import BetaProcessDictionary
from bayesdict.image import denoise, inpaint
from bayesdict.plots import plot_atoms

SEED = 0
plt.style.use("tableau-colorblind10")
rng = np.random.default_rng(SEED)
# A pagoda, photographed by danielbuechele (CC BY 2.0), comes with scikit-learn.
clean = load_sample_image("china.jpg")[40:296, 60:316].mean(axis=2)
clean = clean.reshape(128, 2, 128, 2).mean(axis=(1, 3))
noisy = clean + rng.normal(0, 25, clean.shape)


def psnr(picture):
    return 10 * np.log10(255**2 / np.mean((picture - clean) ** 2))


def show(pictures, std):
    _, (*axes, last) = plt.subplots(1, 4, figsize=(10, 2.7), layout="compressed")
    for ax, (title, picture) in zip(axes, pictures.items(), strict=True):
        ax.imshow(picture, cmap="gray", vmin=0, vmax=255)
        ax.set_title(f"{title}, {psnr(picture):.1f} dB")
        ax.axis("off")
    plt.colorbar(last.imshow(std, vmin=0), label="grey levels")
    last.set_title("standard deviation")
    last.axis("off")
    plt.show()


# %%
# A dictionary of noisy patches
# -----------------------------
# Cut the noisy picture into overlapping 6 × 6 patches, and fit :eq:`jbdc-model`
# without its labels. Nobody tells the model that the noise has a standard deviation
# of 25. An atom is kept only if it explains more than noise would,
# :eq:`jbdc-collapsed-z`, so the busy atoms are edges and bars. The speckled ones
# serve so few patches that they are little more than draws from the prior. What the
# atoms leave over sets :math:`\lambda_y`. Fine texture is left over too, so the
# estimate errs upward.

patches = patching.extract_patches_2d(noisy, (6, 6))
rows = patches.reshape(len(patches), -1)
model = BetaProcessDictionary(36, n_sweeps=60, random_state=SEED).fit(rows)
print(f"noise {model.noise_std_:.1f}, with {model.n_atoms_} atoms in use")
plot_atoms(model.components_[np.argsort(-model.usage_)], shape=(6, 6))
plt.show()

# %%
# Code each patch, and average the patches that cover each pixel: that is a
# denoiser.

coded = model.inverse_transform(model.transform(rows)).reshape(patches.shape)
by_hand = patching.reconstruct_from_patches_2d(coded, noisy.shape)
print(f"noisy {psnr(noisy):.1f} dB, by hand {psnr(by_hand):.1f} dB")

# %%
# The finished tool
# -----------------
# :func:`~bayesdict.image.denoise` averages over draws, :eq:`image-mix`, and then
# refines each patch by Theorem 1 with a prior from similar patches,
# :eq:`image-gaussian`. The control here is a blur, whose width we tune on the clean
# picture. The posterior is surest in the sky, and least sure at the edges.

result = denoise(noisy, random_state=SEED)
blur = max((gaussian_filter(noisy, w) for w in np.arange(0.3, 2, 0.1)), key=psnr)
print(f"noise {result.noise_std:.1f}")
show({"noisy": noisy, "best blur": blur, "denoise": result.image}, result.std)

# %%
# Missing pixels
# --------------
# Now lose 60% of the clean pixels. A missing cell leaves the likelihood,
# :eq:`jbdc-masked-joint`, and the same sweep runs. The control is cubic
# interpolation.

lost = rng.random(clean.shape) < 0.6
lost[[0, 0, -1, -1], [0, -1, 0, -1]] = False  # Interpolation needs the corners.
damaged = np.where(lost, 0, clean)
filled = inpaint(damaged, lost, random_state=SEED)
cubic = griddata(
    np.argwhere(~lost), clean[~lost], tuple(np.indices(lost.shape)), "cubic"
)
show({"damaged": damaged, "cubic": cubic, "inpaint": filled.image}, filled.std)

# %%
# Is the uncertainty honest?
# --------------------------
# Sort the missing pixels by their stated standard deviation, and measure the real
# error in each tenth. The map ranks the pixels well. It is cautious in the sky and
# a little bold at the edges, because the model takes overlapping patches for
# independent, and the last step moves the mean.

errors, stds = (filled.image - clean)[lost], filled.std[lost]
tenths = np.array_split(np.argsort(stds), 10)
stated, real = (
    [np.sqrt(np.mean(values[tenth] ** 2)) for tenth in tenths]
    for values in (stds, errors)
)
ax = plt.subplots(figsize=(4.5, 3.5), layout="constrained")[1]
ax.axline((0, 0), slope=1, color="grey", linestyle=":", label="perfect")
ax.plot(stated, real, "o-", label="inpaint")
ax.set(xlabel="stated standard deviation", ylabel="root mean squared error")
ax.legend()
plt.show()
print(f"90% intervals cover {np.mean(np.abs(errors) < 1.645 * stds):.0%}")

# %%
# Something to try
# ----------------
# - Lose 90% of the pixels in place of 60%. Do the intervals still cover?
# - Cut out one square of 20 × 20 pixels. Why is that harder than as many scattered
#   pixels?
