//! A stand-in GitHub, real git repositories and the real binary.
