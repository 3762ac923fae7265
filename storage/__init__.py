"""Files: tables in both formats, their readers, writers and folders, proofs, and Syzygy's."""
