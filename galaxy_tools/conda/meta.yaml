# Generated from setup.cfg by 'python -m galaxy_tools generate'.
package:
  name: epicast
  version: "1.1.0"

source:
  path: ../..

build:
  number: 0
  noarch: python
  script: python -m pip install . --no-deps --no-build-isolation
  entry_points:
    - epicast = epicast.cli.main:main

requirements:
  host:
    - python >=3.11,<3.14
    - pip
    - setuptools >=69
  run:
    - python >=3.11,<3.14
    - anndata >=0.11
    - charset-normalizer >=3.3
    - click >=8.2
    - filelock >=3.13
    - h5py >=3.11
    - hdf5plugin >=4
    - keras >=3.8
    - lightgbm >=4.5
    - loky >=3.4
    - matplotlib-base >=3.9
    - numba >=0.61
    - numpy >=2,<2.6
    - pandas >=2.2
    - platformdirs >=4
    - py2bit >=0.3.3
    - pybigtools >=0.3
    - pybigwig >=0.3.24
    - pyfaidx >=0.8
    - pyjaspar >=4,<5
    - pysam >=0.22
    - requests >=2.32
    - scikit-learn >=1.5
    - scipy >=1.13
    - tensorflow >=2.19
    - threadpoolctl >=3.5
    - tqdm >=4.66
    - macs3 >=3.0.4

test:
  commands:
    - epicast info epitome

about:
  summary: Predict the epigenome tracks that a lab did not measure
  license: MIT
  license_file: LICENSE
