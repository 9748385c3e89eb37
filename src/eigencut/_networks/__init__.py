"""Drawing and ordering a graph, local clusters, and clusters of bipartite, directed and signed graphs."""
