import re
from pathlib import Path

from setuptools import find_packages, setup

HERE = Path(__file__).parent
VERSION = re.findall(r'__version__ = "(.+)"', (HERE / "tfkge/__init__.py").read_text("utf-8"))[0]
# Exporting needs `tf.lite`, which TensorFlow has deprecated: test a release before allowing it.
TENSORFLOW = ">=2.22,<2.23"

setup(
    name="tfkge",
    version=VERSION,
    description="Small, accurate knowledge-graph embeddings in TensorFlow and Keras 3",
    long_description=(HERE / "README.md").read_text("utf-8"),
    long_description_content_type="text/markdown",
    license="MIT",
    packages=find_packages(include=["tfkge", "tfkge.*"]),
    package_data={"tfkge": ["py.typed"]},
    python_requires=">=3.14",  # TensorFlow has no build for 3.15 yet.
    install_requires=[
        "absl-py>=2.5",
        "filelock>=4.7",
        "h5py>=3.15",
        "importlib_resources",  # TFDS imports it without declaring it.
        # Every earlier release lacks some of the guards against crafted model files.
        "keras>=3.16,<3.17",
        "keras-tuner[bayesian]>=1.4.8",
        "matplotlib>=3.11",
        "numba>=0.68",
        "numpy>=2.5,<2.6",  # TensorFlow 2.22 fails to import with 2.6.
        "psutil>=7.2",
        "pyarrow>=27",
        "pyoxigraph>=0.5",
        "python-calamine>=0.12",
        "rapidfuzz>=4.1",
        "scikit-learn>=1.10",
        "scipy>=1.18",
        "tensorboard",  # Keras Tuner imports it without declaring it.
        f"tensorflow{TENSORFLOW}",
        "tensorflow-datasets>=4.9.10",
        "tqdm>=4.70",
        "wrapt>=2.5",
    ],
    extras_require={
        "gpu": [f"tensorflow[and-cuda]{TENSORFLOW}"],
        "test": ["ai-edge-litert", "hypothesis", "openpyxl", "pandas", "pytest", "pytest-xdist"],
    },
    entry_points={"console_scripts": ["tfkge = tfkge.cli:main"]},
    classifiers=[
        "Programming Language :: Python :: 3.14",
        "Topic :: Scientific/Engineering :: Artificial Intelligence",
    ],
)
