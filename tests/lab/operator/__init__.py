"""The Argo CD operator, real or as a stand-in, and a stand-in for pods and the router."""
