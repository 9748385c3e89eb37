"""Reading graphs, points, images and labels from files."""
