---
# What differs from production.
git_url: "{{ lookup('env', 'TEST_GIT_URL') }}"
