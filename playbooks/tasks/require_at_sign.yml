---
# Ansible puts the text of an -e that is neither key=value nor @file into _raw_params. The role would then do nothing.
- name: Refuse a variables file without its @
  ansible.builtin.fail:
    msg: An -e option sets no variable. Put @ before a file's name, as in -e @fleet.yml.
  when: _raw_params is defined
