"""From files to records in the engine: a pool of workers reads them, and one writer commits them."""
