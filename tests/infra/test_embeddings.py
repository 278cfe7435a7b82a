import numpy as np
import pytest

from monitor.infra.embeddings import EmbeddingTable


@pytest.mark.parametrize("tokens", [[4, 0, 4], [[1, 2], [2, 3]]])
def test_rows_read_from_disk_are_those_of_the_table(tmp_path, tokens):
    table = np.arange(15, dtype=np.float16).reshape(5, 3)
    np.save(tmp_path / "table.npy", table)
    assert np.array_equal(EmbeddingTable(tmp_path / "table.npy")[tokens], table[tokens])


def test_a_token_past_the_end_is_an_error(tmp_path):
    np.save(tmp_path / "table.npy", np.zeros((5, 3), np.float16))
    with pytest.raises(IndexError, match="no row 5"):
        EmbeddingTable(tmp_path / "table.npy")[[5]]
