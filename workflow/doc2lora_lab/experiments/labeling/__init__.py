"""Cluster labeling: the nodes of a topic hierarchy, their labels, and how good those are."""
