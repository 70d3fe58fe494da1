channels:
  - conda-forge
dependencies:
  - python=3.12
  - pip
  # Lavapipe, a Vulkan driver that runs on the CPU. postBuild installs the Python packages.
  - mesa-lavapipe=26.2.3
  - libvulkan-loader
