---
__install_method: "{{ install_settings.method | default('olm') if install_settings else 'existing' }}"
__install_options: "{{ install_settings | dict2items | rejectattr('key', 'eq', 'method') | items2dict }}"
