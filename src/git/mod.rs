//! Objects, mirrors, fetching and merging.
