---
__doctor_failing:
  error: [error]
  warning: [error, warning]
  info: [error, warning, info]
  never: []
