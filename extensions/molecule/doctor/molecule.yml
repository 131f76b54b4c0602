---
scenario:
  name: doctor
