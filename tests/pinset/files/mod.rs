//! The files that people write, and the commands that edit them.
