---
apiVersion: v2
name: argo-cd
description: A small chart for the tests, with the names, labels and values of the argo-cd chart.
version: 1.0.0
appVersion: v3.4.0
