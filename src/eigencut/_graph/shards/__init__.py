"""A graph whose rows are spread over several processes. It needs a `Communicator`, and nothing of Dask."""
