//! The pin file and the manifest in the work tree, for the commands that edit them.
