"""Table files: the format, its reader and writer, folders of tables, and Syzygy's files."""
