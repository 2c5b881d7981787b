---
version: 3
images:
  base_image:
    # For another image with dnf: ansible-builder build --build-arg EE_BASE_IMAGE=NAME
    name: almalinux:9
dependencies:
  python_interpreter:
    package_system: python3.12
    python_path: /usr/bin/python3.12
  ansible_core:
    package_pip: ansible-core>=2.18
  ansible_runner:
    package_pip: ansible-runner
  # The builder finds the Python libraries in the collection's requirements.txt.
  galaxy: collections/requirements.yml
additional_build_steps:
  prepend_galaxy:
    - RUN $PKGMGR install -y git-core
