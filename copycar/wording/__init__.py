"""Results as sentences and tables: the layers below return values, and this one words them."""
