---
minor_changes:
  - extra_config - the error for a command parameter or a key of the notifications names the module that sets it.
