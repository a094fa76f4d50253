//! Gates, probes and comparisons on the merged tree.
