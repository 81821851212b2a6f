from fastfair.io.vectors import read_vectors


def ids_and_vectors(source):
    index, vectors, *_ = read_vectors(source)
    return None if index is None else index.keys(), vectors
