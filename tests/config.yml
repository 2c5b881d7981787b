---
# For ansible-test, which would otherwise hold the modules to every Python that Ansible can manage.
modules:
  python_requires: ">=3.11"
